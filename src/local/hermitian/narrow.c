#include "local/hermitian/narrow.h"

#include "local/entrywise/entries.h"
#include "local/householder/batch.h"

/* In reals. On a matrix of equal entries a sum's rounding errors all have one sign, so slices are short. */
enum { LONGEST_SLICE = 4096, SHORTEST_SLICE = 128, PORTABLE_SLICE = 512 };
/* The bits follow from these, so they are not the device's. A tile costs as much as so much more depth. */
enum { MULTIPROCESSORS = 132, TILE_OVERHEAD = 192 };

/* The rows of partial sums. */
static Index partial_rows(ScalarType type, Index order)
{
    const Index depth = order * type_parts(type);
    const Index ample = index_max(ceil_div(depth, LONGEST_SLICE), 8) * index_max(order, 8192);
    return index_min(ample, ceil_div(depth, SHORTEST_SLICE) * order);
}

NarrowEngine narrow_engine_create(Workspace *work, Queue *queue, ScalarType type, Index order)
{
    const bool is_tensor = queue_family(queue) == FAMILY_TENSOR;
    const Index depth = round_up(order * type_parts(type), NARROW_DEPTH), width = band_width(type);
    return (NarrowEngine){queue, workspace_take(work, TYPE_FLOAT64, is_tensor ? depth : 0, BAND_REALS),
                          workspace_take(work, type, partial_rows(type, order), width)};
}

/* The depth of slices whose tiles fill the last round of multiprocessors best. */
static Index choose_slice(const NarrowEngine *engine, Index rows, Index depth)
{
    const Index most = index_min(engine->partial.rows / rows, ceil_div(depth, SHORTEST_SLICE));
    Index best = round_up(depth, NARROW_DEPTH), least_cost = INT64_MAX;
    for (Index slices = ceil_div(depth, LONGEST_SLICE); slices <= most; slices++) {
        const Index slice = round_up(ceil_div(depth, slices), NARROW_DEPTH);
        const Index rounds = ceil_div(ceil_div(rows, NARROW_ROWS) * slices, MULTIPROCESSORS);
        if (rounds * (slice + TILE_OVERHEAD) < least_cost) {
            least_cost = rounds * (slice + TILE_OVERHEAD);
            best = slice;
        }
    }
    return best;
}

/* Its kernel copies 16 aligned bytes at a time. */
static bool suits_tensor_kernel(const Queue *queue, View A)
{
    return queue_family(queue) == FAMILY_TENSOR &&
           (A.offset | A.row_stride) * (Index)type_size(A.type) % 16 == 0;
}

static void multiply_on_tensor_cores(const NarrowEngine *engine, View A, Index all_rows, View B, View C,
                                     bool subtracts)
{
    Queue *queue = engine->queue;
    const Index depth = B.rows * type_parts(B.type), slice = choose_slice(engine, all_rows, depth);
    const Index slices = ceil_div(depth, slice);
    LAUNCH(queue, hermitian_kernel("pack_narrow", B.type),
           group_grid(queue, ceil_div(depth, NARROW_DEPTH), 1), VIEW(B), BUFFER(engine->packed.buffer));
    LAUNCH(queue, hermitian_kernel("multiply_narrow", B.type),
           group_grid(queue, ceil_div(A.rows, NARROW_ROWS), slices), VIEW(A), BUFFER(engine->packed.buffer),
           INDEX(slice), BUFFER(engine->partial.buffer));
    LAUNCH(queue, hermitian_kernel("add_narrow", B.type),
           group_grid(queue, ceil_div(C.rows * BAND_REALS, GROUP_THREADS), 1), BUFFER(engine->partial.buffer),
           INDEX(slices), VIEW(C), INDEX(subtracts));
}

static void subtract_by_slices(Queue *queue, View A, View B, View C)
{
    const Index depth = PORTABLE_SLICE / type_parts(B.type);
    for (Index first = 0; first < B.rows; first += depth) {
        const Range slice = range(first, index_min(first + depth, B.rows));
        batch_subtract(queue, batch_of_one(view_columns(A, slice)), batch_of_one(view_rows(B, slice)),
                       batch_of_one(C));
    }
}

void local_narrow_subtract(const NarrowEngine *engine, View A, Index all_rows, View B, View C)
{
    if (view_is_empty(C) || B.rows == 0)
        return;
    if (suits_tensor_kernel(engine->queue, A))
        multiply_on_tensor_cores(engine, A, all_rows, B, C, true);
    else
        subtract_by_slices(engine->queue, A, B, C);
}

void local_narrow_multiply(const NarrowEngine *engine, View A, Index all_rows, View B, View C)
{
    if (view_is_empty(C))
        return;
    if (suits_tensor_kernel(engine->queue, A)) {
        multiply_on_tensor_cores(engine, A, all_rows, B, C, false);
        return;
    }
    local_fill(engine->queue, C, MASK_ALL, 0);
    subtract_by_slices(engine->queue, A, B, C);
    local_scale_and_shift(engine->queue, C, MAP_IDENTITY, -1, 0);
}

void local_narrow_multiply_wide(const NarrowEngine *engine, View A, View B, View C)
{
    if (view_is_empty(C))
        return;
    if (suits_tensor_kernel(engine->queue, A))
        multiply_on_tensor_cores(engine, A, A.rows, B, C, false);
    else
        batch_inner_products(engine->queue, batch_of_one(view_adjoint(A)), batch_of_one(B), batch_of_one(C),
                             engine->partial);
}
