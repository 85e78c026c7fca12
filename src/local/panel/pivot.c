#include "local/panel/pivot.h"

#include "dense/geometry.h"
#include "local/launch.h"
#include "local/panel/triangle.h"
#include "pivot/geometry.h"

typedef struct {
    const char *kernel; /* NULL where each column takes a launch */
    Index columns, resident_groups;
} Leaf;

typedef struct {
    Queue *queue;
    PivotPanel panel;
    double threshold;
    const PivotWork *work;
    Leaf leaf;
} Elimination;

#define PANEL(e)                                                                                             \
    VIEW((e)->panel.transposed), VIEW((e)->panel.top), VIEW((e)->panel.plan),                                \
        BUFFER((e)->work->labels.buffer), BUFFER((e)->work->mail.buffer)

static Kernel kernel_of(const Elimination *e, const char *name)
{
    return dense_kernel(name, e->panel.top.type);
}

/* A work-item of the tensor family's leaf holds so many rows, and the more it holds, the fewer columns. */
static const struct {
    Index rows;
    const char *kernel;
} resident_leaves[] = {{2, "pivot_leaf_2"}, {4, "pivot_leaf_4"}, {8, "pivot_leaf_8"}, {16, "pivot_leaf_16"}};

/* Groups that wait for each other are outside OpenCL's guarantees. They are used on the tensor family's
 * cards only, and only when each can have a multiprocessor and leave the update its half. */
static Leaf choose_leaf(const Queue *queue, ScalarType type, Index rows)
{
    if (queue_family(queue) == FAMILY_CPU)
        return (Leaf){"pivot_leaf", CPU_PIVOT_COLUMNS, 0};
    const Index limit = index_min(queue_info(queue)->compute_units / 2, PIVOT_MOST_GROUPS);
    for (size_t i = 0; i < COUNT_OF(resident_leaves) && queue_family(queue) == FAMILY_TENSOR; i++) {
        const Index held = resident_leaves[i].rows, groups = ceil_div(rows, GROUP_THREADS * held);
        if (groups <= limit)
            return (Leaf){resident_leaves[i].kernel,
                          (Index)TENSOR_PIVOT_ROWS * TENSOR_PIVOT_REALS / type_parts(type) / held, groups};
    }
    return (Leaf){NULL, GPU_PIVOT_COLUMNS, 0};
}

Index local_pivot_units(const Queue *queue, Index rows)
{
    return choose_leaf(queue, TYPE_FLOAT64, rows).resident_groups;
}

static void eliminate_leaf(const Elimination *e, Range columns)
{
    if (e->leaf.kernel) {
        const Kernel kernel = {e->leaf.resident_groups ? "pivot" : "dense", e->leaf.kernel,
                               e->panel.top.type};
        LAUNCH(e->queue, kernel, group_grid(e->queue, index_max(e->leaf.resident_groups, 1), 1), PANEL(e),
               INDEX(columns.begin), INDEX(columns.end), REAL(e->threshold));
        return;
    }
    const Grid grid = group_grid(e->queue, ceil_div(e->panel.transposed.columns, GROUP_THREADS), 1);
    for (Index column = columns.begin; column <= columns.end; column++)
        LAUNCH(e->queue, kernel_of(e, "pivot_column"), grid, PANEL(e), INDEX(columns.begin),
               INDEX(columns.end), REAL(e->threshold), INDEX(column));
}

/* Copies into these rows of `top` their multipliers, and their entries from rows.end to `end`. */
static void collect_pivot_rows(const Elimination *e, Range rows, Index end)
{
    LAUNCH(e->queue, kernel_of(e, "collect_pivot_rows"), group_grid(e->queue, range_size(rows), 1), PANEL(e),
           INDEX(rows.begin), INDEX(rows.end), INDEX(end));
}

/* The groups fill the compute units a whole number of times, and stride over strips of 16 rows. */
static void apply_leaf(const Elimination *e, Range leaf, Index end)
{
    enum { FEWEST_STRIPS = 4, MOST_STRIPS = 128 };
    const Index reserved = queue_reservation(e->queue)->units;
    const Index units = reserved > 0 ? reserved : queue_info(e->queue)->compute_units;
    const Index across = ceil_div((end - leaf.end) * type_parts(e->panel.top.type), TENSOR_PIVOT_REALS);
    if (across == 0)
        return;
    const Index strips = ceil_div(e->panel.transposed.columns, 16);
    const Index waves = ceil_div(strips * across, units * MOST_STRIPS);
    const Index down = index_min(index_max(waves * units / across, 1), ceil_div(strips, FEWEST_STRIPS));
    LAUNCH(e->queue, ((Kernel){"pivot", "apply_leaf", e->panel.top.type}),
           ((Grid){{across, down}, PIVOT_UPDATE_THREADS}), PANEL(e), INDEX(leaf.begin), INDEX(leaf.end),
           INDEX(end));
}

/* Whether each leaf is to update all columns after it. That takes a launch where the recursion takes three,
 * but passes over the entries more often. */
static bool goes_leaf_by_leaf(const Elimination *e, Index width)
{
    enum { FEW_LEAVES = 4, SMALL_AREA = 128 };
    const Index leaves = ceil_div(width, e->leaf.columns);
    return e->leaf.resident_groups > 0 &&
           (leaves <= FEW_LEAVES || leaves * e->leaf.resident_groups <= SMALL_AREA);
}

/* A CPU's kernel can recurse itself, with the same bits. That pays unless more cores would share the
 * products. */
static bool recurses_in_kernel(const Elimination *e, Index width)
{
    enum { FEW_OPERATIONS = 1 << 24 };
    return queue_family(e->queue) == FAMILY_CPU && !type_is_complex(e->panel.top.type) &&
           width <= CPU_FUSED_COLUMNS && width < e->work->engine.integer_depth &&
           (e->panel.transposed.columns * width * width <= FEW_OPERATIONS ||
            queue_info(e->queue)->compute_units == 1);
}

static void eliminate(const Elimination *e, Range columns)
{
    if (goes_leaf_by_leaf(e, range_size(columns))) {
        for (Index first = columns.begin; first < columns.end; first += e->leaf.columns) {
            const Range leaf = range(first, index_min(first + e->leaf.columns, columns.end));
            eliminate_leaf(e, leaf);
            apply_leaf(e, leaf, columns.end);
        }
        return;
    }
    if (range_size(columns) <= e->leaf.columns || recurses_in_kernel(e, range_size(columns))) {
        eliminate_leaf(e, columns);
        return;
    }
    const Range left =
        range(columns.begin, columns.begin + split_point(range_size(columns), e->leaf.columns));
    const Range right = range(left.end, columns.end);
    const View transposed = e->panel.transposed, U12 = view_sub(e->panel.top, left, right);
    eliminate(e, left);
    collect_pivot_rows(e, left, right.end);
    local_trsm(&e->work->engine, view_sub(e->panel.top, left, left), PART_UNIT_LOWER, U12);
    local_gemm(&e->work->engine, view_transposed(U12), view_rows(transposed, left),
               view_rows(transposed, right));
    eliminate(e, right);
}

/* For two columns' letters, of two words each. */
static Index resident_words(Index groups, Index parts)
{
    return 4 * PIVOT_LETTERS(groups, parts);
}

Index pivot_depth(const Queue *queue, ScalarType type, Index width)
{
    return index_max(triangle_depth(queue, type, width),
                     index_min(width, split_point(width, TENSOR_PIVOT_REALS)));
}

PivotWork pivot_work_create(Workspace *work, Engine engine, Index rows)
{
    return (PivotWork){
        engine, workspace_take(work, TYPE_FLOAT32, 1, rows),
        workspace_take(work, TYPE_INDEX, 1,
                       (queue_family(engine.queue) == FAMILY_TENSOR ? resident_words(PIVOT_MOST_GROUPS, 2)
                                                                    : GROUP_THREADS) +
                           ceil_div(rows, 32))};
}

void local_keep_pivots(Queue *queue, PivotPanel panel, View plan, View candidates)
{
    LAUNCH(queue, dense_kernel("keep_pivots", panel.top.type),
           item_grid(queue, plan.columns, plan.columns, 16), VIEW(panel.top), VIEW(panel.plan),
           VIEW(candidates), VIEW(plan));
}

void local_pivot_panel(const PivotWork *work, PivotPanel panel, double threshold)
{
    Queue *queue = work->engine.queue;
    const Index width = panel.transposed.rows, rows = panel.transposed.columns;
    Elimination e = {queue, panel, threshold, work, choose_leaf(queue, panel.top.type, rows)};
    const Grid grid = group_grid(queue, queue_family(queue) == FAMILY_CPU ? 1 : 16, 1);
    LAUNCH(queue, kernel_of(&e, "begin_plan"), grid, PANEL(&e),
           INDEX(e.leaf.resident_groups ? resident_words(e.leaf.resident_groups, type_parts(panel.top.type))
                                        : 0));
    eliminate(&e, range(0, width));
    collect_pivot_rows(&e, range(0, width), width);
    LAUNCH(queue, kernel_of(&e, "finish_plan"),
           group_grid(queue, queue_family(queue) == FAMILY_CPU ? ceil_div(width, 32) : width, 1), PANEL(&e),
           VIEW(panel.count));
}
