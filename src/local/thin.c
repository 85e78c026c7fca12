#include "local/thin.h"

#include "local/launch.h"

static void launch_pass(Lane *lane, const char *const names[2], View A, Mask mask, Direction direction,
                        View x, View y, bool subtracts)
{
    if (turn_row_major(&A, &mask))
        direction = direction == FOR_ROWS ? FOR_COLUMNS : FOR_ROWS;
    const bool is_cpu = lane_family(lane) == FAMILY_CPU;
    const Index groups = direction == FOR_ROWS
                             ? ceil_div(A.rows, is_cpu ? THIN_CPU_ROWS : THIN_ROWS)
                             : ceil_div(A.columns, is_cpu ? THIN_CPU_COLUMNS : THIN_GPU_COLUMNS);
    LAUNCH(lane, support_kernel(names[direction], A.type), group_grid(lane, groups, 1), VIEW(A), MASK(mask),
           VIEW(x), VIEW(y), INDEX(subtracts));
}

static const char *const multiplying[] = {"multiply_rows", "multiply_columns"};
static const char *const measuring[] = {"row_norms", "column_norms"};

void local_apply(Lane *lane, View A, Mask mask, Direction direction, View x, View y)
{
    launch_pass(lane, multiplying, A, mask, direction, x, y, false);
}

void local_subtract_applied(Lane *lane, View A, Mask mask, Direction direction, View x, View y)
{
    if (!view_is_empty(A))
        launch_pass(lane, multiplying, A, mask, direction, x, y, true);
}

void local_norms(Lane *lane, View A, Mask mask, Direction direction, View weights, View y)
{
    launch_pass(lane, measuring, A, mask, direction, weights, y, false);
}
