#include "local/reduction/thin.h"

#include "local/launch.h"

static void launch_pass(Queue *queue, const char *const names[2], View A, Mask mask, Direction direction,
                        View x, View y, bool subtracts)
{
    if (turn_row_major(&A, &mask))
        direction = direction == FOR_ROWS ? FOR_COLUMNS : FOR_ROWS;
    const bool is_cpu = queue_family(queue) == FAMILY_CPU;
    const Index groups = direction == FOR_ROWS
                             ? ceil_div(A.rows, is_cpu ? THIN_CPU_ROWS : THIN_ROWS)
                             : ceil_div(A.columns, is_cpu ? THIN_CPU_COLUMNS : THIN_GPU_COLUMNS);
    LAUNCH(queue, support_kernel(names[direction], A.type), group_grid(queue, groups, 1), VIEW(A), MASK(mask),
           VIEW(x), VIEW(y), INDEX(subtracts));
}

static const char *const multiplying[] = {"multiply_rows", "multiply_columns"};
static const char *const measuring[] = {"row_norms", "column_norms"};

void local_apply(Queue *queue, View A, Mask mask, Direction direction, View x, View y)
{
    launch_pass(queue, multiplying, A, mask, direction, x, y, false);
}

void local_subtract_applied(Queue *queue, View A, Mask mask, Direction direction, View x, View y)
{
    if (!view_is_empty(A))
        launch_pass(queue, multiplying, A, mask, direction, x, y, true);
}

void local_norms(Queue *queue, View A, Mask mask, Direction direction, View weights, View y)
{
    launch_pass(queue, measuring, A, mask, direction, weights, y, false);
}
