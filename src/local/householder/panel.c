#include "local/householder/panel.h"

#include "local/entrywise/entries.h"
#include "local/launch.h"
#include "local/stall.h"

enum { DEEP_UPDATE = 256, GRID_HEIGHT_LIMIT = 1 << 15 };

typedef struct {
    int shift;        /* see householder/geometry.h */
    bool is_resident; /* one launch takes all its columns */
} Leaf;

static Index group_rows(const Queue *queue, int shift)
{
    return (Index)(GROUP_THREADS >> shift) * LEAF_HELD_ROWS(queue_family(queue) == FAMILY_TENSOR);
}

/* Groups that wait for each other are outside OpenCL's guarantees. They are used on the tensor family's cards
 * only, and only when each can have a multiprocessor and leave the update its half. */
static Index most_groups(const Queue *queue)
{
    return queue_family(queue) == FAMILY_TENSOR
               ? index_min(queue_info(queue)->compute_units / 2, LEAF_MOST_GROUPS)
               : 1;
}

/* The taller the panel, the more rows and the fewer columns a group holds. */
static Leaf choose_leaf(const Queue *queue, Index rows, Index limit)
{
    const bool is_tensor = queue_family(queue) == FAMILY_TENSOR;
    for (int shift = LEAF_WIDEST_SHIFT(is_tensor); shift >= LEAF_NARROWEST_SHIFT(is_tensor); shift--)
        if (ceil_div(rows, group_rows(queue, shift)) <= limit)
            return (Leaf){shift, true};
    return (Leaf){LEAF_WIDEST_SHIFT(is_tensor), false};
}

static Index leaf_columns(const Queue *queue, ScalarType type, Leaf leaf)
{
    return queue_family(queue) == FAMILY_CPU ? CPU_LEAF_BYTES / (Index)type_size(type)
                                             : (LEAF_HELD_REALS << leaf.shift) / type_parts(type);
}

Index householder_units(const Queue *queue, Index rows)
{
    const Leaf leaf = choose_leaf(queue, rows, most_groups(queue));
    return queue_family(queue) == FAMILY_TENSOR && leaf.is_resident
               ? ceil_div(rows, group_rows(queue, leaf.shift))
               : 0;
}

typedef struct {
    HouseholderWork *work;
    Queue *queue;
    Batch V, R, T;
    Leaf leaf;
} Factoring;

#define LEAF(f, members, columns)                                                                            \
    BATCH(batch_members((f)->V, members)), BATCH(batch_members((f)->R, members)),                            \
        BATCH(batch_members((f)->T, members)), INDEX((columns).begin), INDEX((columns).end)

static void launch_leaf(const Factoring *f, Range members, Range columns, Index groups)
{
    HouseholderWork *work = f->work;
    const ScalarType type = f->V.view.type;
    const Grid grid = group_grid(f->queue, groups, range_size(members));
    if (queue_family(f->queue) == FAMILY_CPU) {
        LAUNCH(f->queue, householder_kernel("reflect_leaf", type), grid, LEAF(f, members, columns),
               BUFFER(work->mail.buffer));
    } else if (f->leaf.is_resident) {
        LAUNCH(f->queue, householder_kernel("reflect_leaf", type), grid, LEAF(f, members, columns),
               INDEX(f->leaf.shift), BUFFER(work->mail.buffer), INDEX(work->columns + 1),
               BUFFER(work->has_stalled.buffer));
        work->columns += range_size(columns);
    } else {
        LAUNCH(f->queue, householder_kernel("begin_columns", type), grid, LEAF(f, members, columns),
               INDEX(f->leaf.shift), BUFFER(work->mail.buffer));
        for (Index j = 0; j < range_size(columns); j++)
            LAUNCH(f->queue, householder_kernel("reflect_column", type), grid, LEAF(f, members, columns),
                   INDEX(f->leaf.shift), BUFFER(work->mail.buffer), INDEX(j));
        LAUNCH(f->queue, householder_kernel("finish_columns", type), grid, LEAF(f, members, columns),
               INDEX(f->leaf.shift));
    }
}

/* Groups that wait go no more to a launch than the device holds at once. */
static void factor_leaf(const Factoring *f, Range columns)
{
    const bool is_cpu = queue_family(f->queue) == FAMILY_CPU;
    const Index groups =
        is_cpu ? 1 : ceil_div(f->V.view.rows - columns.begin, group_rows(f->queue, f->leaf.shift));
    const Index most =
        f->leaf.is_resident && groups > 1 ? queue_info(f->queue)->compute_units / groups : GRID_HEIGHT_LIMIT;
    for (Index first = 0; first < f->V.count; first += most)
        launch_leaf(f, range(first, index_min(first + most, f->V.count)), columns, groups);
}

/* C -= V W. Packing pays where that is deep. */
static void subtract(const HouseholderWork *work, Batch V, Batch W, Batch C)
{
    if (W.view.rows < DEEP_UPDATE || C.view.rows < 32 * DEEP_UPDATE)
        batch_subtract(work->engine.queue, V, W, C);
    else
        for (Index i = 0; i < C.count; i++)
            local_gemm(&work->engine, batch_member(V, i), batch_member(W, i), batch_member(C, i));
}

/*   C -= V1 T1^H V1^H C,   for the reflectors of these columns   */
static void reflect(const Factoring *f, Range columns, Batch C)
{
    const HouseholderWork *work = f->work;
    const Range rows = range(columns.begin, f->V.view.rows);
    const Batch V1 = batch_sub(f->V, rows, columns), T1 = batch_sub(f->T, columns, columns);
    const Index width = range_size(columns);
    const Index most = index_min(work->small[0].columns / width,
                                 work->partial.columns / batch_partial_entries(range_size(rows), width, 1));
    for (Index first = 0; first < C.view.columns; first += most) {
        const Batch piece = batch_sub(C, rows, range(first, index_min(first + most, C.view.columns)));
        const Batch W = batch_in(work->small[0], C.count, width, piece.view.columns);
        const Batch X = batch_in(work->small[1], C.count, width, piece.view.columns);
        batch_inner_products(f->queue, V1, piece, W, work->partial);
        batch_multiply(f->queue, batch_adjoint(T1), W, X);
        subtract(work, V1, X, piece);
    }
}

/*   [A1 A2]:   A1 = (I - V1 T1 V1^H) R1      A2 -= V1 T1^H V1^H A2      T12 = -T1 (V1^H V2) T2   */
static void factor(const Factoring *f, Range columns, bool wants_T, Batch carried)
{
    const Index leaf = leaf_columns(f->queue, f->V.view.type, f->leaf);
    if (range_size(columns) <= leaf) {
        factor_leaf(f, columns);
        reflect(f, columns, carried);
        return;
    }
    const Range left = range(columns.begin, columns.begin + split_point(range_size(columns), leaf));
    const Range right = range(left.end, columns.end);
    const Range lower = range(right.begin, f->V.view.rows);
    const Batch T1 = batch_sub(f->T, left, left), T2 = batch_sub(f->T, right, right);
    const Batch W = batch_in(f->work->small[0], f->V.count, range_size(left), range_size(right));
    const Batch X = batch_in(f->work->small[1], f->V.count, range_size(left), range_size(right));

    factor(f, left, true, (Batch){0});
    reflect(f, left, batch_sub(f->V, range(0, lower.end), right));
    reflect(f, left, carried);
    factor(f, right, wants_T, carried);
    if (!wants_T)
        return;
    batch_inner_products(f->queue, batch_sub(f->V, lower, left), batch_sub(f->V, lower, right), W,
                         f->work->partial);
    batch_multiply(f->queue, W, T2, X);
    batch_multiply_negated(f->queue, T1, X, batch_sub(f->T, left, right));
}

static void factor_panels(HouseholderWork *work, Reflectors H, Batch R, bool wants_T, Batch carried)
{
    Queue *queue = work->engine.queue;
    const Factoring f = {work, queue, H.V, R, H.T, choose_leaf(queue, H.V.view.rows, work->most_groups)};
    factor(&f, range(0, H.V.view.columns), wants_T, carried);
}

void local_householder(HouseholderWork *work, Reflectors H, Batch R, bool wants_T)
{
    factor_panels(work, H, R, wants_T, (Batch){0});
}

void local_householder_carrying(HouseholderWork *work, Reflectors H, Batch R, Batch C)
{
    factor_panels(work, H, R, false, C);
}

void local_reflect_leading(const HouseholderWork *work, Reflectors H, Batch X, Batch C)
{
    Queue *queue = work->engine.queue;
    const Range all = range(0, X.view.rows);
    const Batch W = batch_in(work->small[0], C.count, all.end, all.end);
    const Batch Y = batch_in(work->small[1], C.count, all.end, all.end);
    batch_multiply(queue, batch_adjoint(batch_sub(H.V, all, all)), X, W);
    batch_multiply(queue, H.T, W, Y);
    batch_copy(queue, X, batch_sub(C, all, all));
    subtract(work, H.V, Y, C);
}

Index householder_depth(Index width)
{
    return width >= DEEP_UPDATE ? width : 0;
}

/* Two boxes of letters for each group and for the head, in the reals of two words each. */
static Index mail_bytes(const Queue *queue, Index rows)
{
    if (queue_family(queue) == FAMILY_CPU)
        return rows * CPU_LEAF_BYTES;
    const Index groups =
        ceil_div(rows, group_rows(queue, LEAF_WIDEST_SHIFT(queue_family(queue) == FAMILY_TENSOR)));
    return 2 * (groups + 1) * LEAF_LETTER * 2 * (Index)sizeof(uint64_t);
}

HouseholderWork householder_work_create(Workspace *work, Engine engine, ScalarType type, Index count,
                                        Index rows, Index width)
{
    /* No half of the recursion is wider than the first. One of 256 columns has the shortest slices. */
    const Index half = index_min(width, width / 2 + LEAF_LETTER), small = index_min(half, 256);
    const Index partial =
        index_max(batch_partial_entries(rows, half, half), batch_partial_entries(rows, small, small));
    const Index mail = ceil_div(mail_bytes(engine.queue, rows), (Index)type_size(type));
    const HouseholderWork made = {.engine = engine,
                                  .small = {workspace_take(work, type, count, width * width),
                                            workspace_take(work, type, count, width * width)},
                                  .partial = workspace_take(work, type, count, partial),
                                  .mail = workspace_take(work, type, count, mail),
                                  .has_stalled = workspace_take(work, type, 1, 1),
                                  .most_groups = most_groups(engine.queue)};
    if (work->device && queue_family(engine.queue) == FAMILY_TENSOR) {
        Queue *bulk = device_queue(work->device, TRACK_BULK);
        local_fill(bulk, made.mail, MASK_ALL, 0);
        local_fill(bulk, made.has_stalled, MASK_ALL, 0);
    }
    return made;
}

void householder_finish(const HouseholderWork *work)
{
    local_require_no_stall(work->engine.queue, work->has_stalled);
}
