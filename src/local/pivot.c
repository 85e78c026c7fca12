#include "local/pivot.h"

#include "local/launch.h"
#include "local/product.h"
#include "local/triangle.h"

typedef struct {
    Lane *lane;
    PivotPanel panel;
    double threshold;
    View labels, mail; /* mail carries the groups' candidates */
    Index resident_groups, leaf;
} Elimination;

#define PANEL(e)                                                                                             \
    VIEW((e)->panel.transposed), VIEW((e)->panel.top), VIEW((e)->panel.plan), BUFFER((e)->labels.buffer),    \
        BUFFER((e)->mail.buffer)

static Kernel kernel_of(const Elimination *e, const char *name)
{
    return dense_kernel(name, e->panel.top.type);
}

/* Groups that wait for each other are outside OpenCL's guarantees. They are used on the tensor family's
 * cards only, and only when each can have a multiprocessor. */
Index local_pivot_units(const Lane *lane, Index rows)
{
    const Index groups = ceil_div(rows, (Index)GROUP_THREADS * TENSOR_PIVOT_ROWS);
    const Index limit = index_min(lane_info(lane)->compute_units, TENSOR_PIVOT_GROUPS);
    return lane_family(lane) == FAMILY_TENSOR && groups <= limit ? groups : 0;
}

static void eliminate_leaf(const Elimination *e, Range columns)
{
    if (e->resident_groups > 0 || lane_family(e->lane) == FAMILY_CPU) {
        LAUNCH(e->lane, kernel_of(e, "pivot_leaf"), group_grid(e->lane, index_max(e->resident_groups, 1), 1),
               PANEL(e), INDEX(columns.begin), INDEX(columns.end), REAL(e->threshold));
        return;
    }
    const Grid grid = group_grid(e->lane, ceil_div(e->panel.transposed.columns, GROUP_THREADS), 1);
    for (Index column = columns.begin; column <= columns.end; column++)
        LAUNCH(e->lane, kernel_of(e, "pivot_column"), grid, PANEL(e), INDEX(columns.begin),
               INDEX(columns.end), REAL(e->threshold), INDEX(column));
}

/* Copies into these rows of `top` their multipliers, and their entries from rows.end to `end`. */
static void collect_pivot_rows(const Elimination *e, Range rows, Index end)
{
    LAUNCH(e->lane, kernel_of(e, "collect_pivot_rows"), group_grid(e->lane, range_size(rows), 1), PANEL(e),
           INDEX(rows.begin), INDEX(rows.end), INDEX(end));
}

static void eliminate(const Elimination *e, Range columns)
{
    if (range_size(columns) <= e->leaf) {
        eliminate_leaf(e, columns);
        return;
    }
    const Range left = range(columns.begin, columns.begin + split_point(range_size(columns), e->leaf));
    const Range right = range(left.end, columns.end);
    const View transposed = e->panel.transposed, U12 = view_sub(e->panel.top, left, right);
    eliminate(e, left);
    collect_pivot_rows(e, left, right.end);
    local_trsm((Engine[]){engine_scratch(e->lane, false, transposed.type, transposed.rows, transposed.columns,
                                         left.end - left.begin)},
               view_sub(e->panel.top, left, left), PART_UNIT_LOWER, U12);
    local_gemm((Engine[]){engine_scratch(e->lane, false, transposed.type, transposed.rows, transposed.columns,
                                         left.end - left.begin)},
               view_transposed(U12), view_rows(transposed, left), view_rows(transposed, right));
    eliminate(e, right);
}

void local_pivot_panel(Lane *lane, PivotPanel panel, double threshold)
{
    const Index width = panel.transposed.rows, rows = panel.transposed.columns;
    const Index resident_words = (Index)4 * (TENSOR_PIVOT_GROUPS + GROUP_THREADS / 32) * TENSOR_PIVOT_REALS;
    Elimination e = {lane,
                     panel,
                     threshold,
                     lane_scratch(lane, "labels", TYPE_FLOAT32, 1, rows),
                     lane_scratch(lane, "mail", TYPE_INDEX, 1, resident_words + ceil_div(rows, 32)),
                     local_pivot_units(lane, rows),
                     GPU_PIVOT_COLUMNS};
    if (lane_family(lane) == FAMILY_CPU)
        e.leaf = CPU_PIVOT_COLUMNS;
    if (e.resident_groups > 0)
        e.leaf = TENSOR_PIVOT_REALS / type_parts(panel.top.type);

    const Grid grid = group_grid(lane, lane_family(lane) == FAMILY_CPU ? 1 : 16, 1);
    LAUNCH(lane, kernel_of(&e, "begin_plan"), grid, PANEL(&e), INDEX(e.resident_groups ? resident_words : 0));
    eliminate(&e, range(0, width));
    collect_pivot_rows(&e, range(0, width), width);
    LAUNCH(lane, kernel_of(&e, "finish_plan"), grid, PANEL(&e));
}
