#include "linalg/least_squares/reflect.h"

#include "local/entrywise/entries.h"
#include "local/householder/batch.h"
#include "runtime/engines.h"

#include <math.h>

enum { CPU_SLICE = 256, DEEPEST_SLICE = 4096, NARROWEST_PIECE = 4096 };
enum { NARROW_ENTRIES = 1 << 21, NARROW_PIECE = 512 };

/* A CPU's slice must stay in its cache, and a GPU's products like depth. But on a matrix of equal entries a
 * native sum's error grows with its length, and a panel's adds up as the root of its width. This length keeps
 * the total to a few times sqrt(rows) roundings. */
static Index slice_of(const Context *cx, Index rows, Index width)
{
    if (device_info(cx->device)->family == FAMILY_CPU)
        return CPU_SLICE;
    const Index native = 128 * (Index)fmax(ceil(sqrt((double)rows / (double)width)), 2);
    return cx->products.arithmetic == ARITHMETIC_NATIVE ? index_min(native, DEEPEST_SLICE) : DEEPEST_SLICE;
}

/* Up to so many columns, W has too few of the tuned product's tiles to fill a GPU. On a CPU, packing C never
 * pays. */
static Index narrow_columns(const Context *cx, Index width)
{
    if (cx->products.arithmetic == ARITHMETIC_INTEGER)
        return 0;
    return device_info(cx->device)->family == FAMILY_CPU ? INT64_MAX : NARROW_ENTRIES / width;
}

Reflecting reflecting_create(Context *cx, Workspace *work, ScalarType type, Index rows, Index width,
                             Index columns)
{
    const Index slice = index_min(rows, slice_of(cx, rows, width));
    const Index piece = index_max(index_min(context_piece(cx, columns), index_max(rows, NARROWEST_PIECE)), 1);
    const Index stride = matrix_padded_stride(type, piece);
    const Index narrow = narrow_columns(cx, width);
    const Index partial =
        batch_partial_entries(rows, width, index_min(index_min(narrow, width), NARROW_PIECE));
    return (Reflecting){.inner =
                            context_engine(cx, work, cx->bulk, type, width, piece, index_max(slice, width)),
                        .update = context_tall_engine(cx, work, cx->bulk, type, rows, piece, width),
                        .slice = slice,
                        .narrow = narrow,
                        .W = view_columns(workspace_take(work, type, width, stride), range(0, piece)),
                        .X = view_columns(workspace_take(work, type, width, stride), range(0, piece)),
                        .partial = workspace_take(work, type, 1, partial)};
}

void tall_inner_products(Queue *queue, View V, View C, View W, View partial)
{
    const Index most = partial.columns / batch_partial_entries(V.rows, V.columns, 1);
    for (Index first = 0; first < C.columns; first += most) {
        const Range some = range(first, index_min(first + most, C.columns));
        batch_inner_products(queue, batch_of_one(V), batch_of_one(view_columns(C, some)),
                             batch_of_one(view_columns(W, some)), partial);
    }
}

/*   W = V^H C      X = T W   */
static void weigh_narrow(const Reflecting *work, View V, View T, View C, View W, View X)
{
    Queue *queue = work->update.queue;
    tall_inner_products(queue, V, C, W, work->partial);
    batch_multiply(queue, batch_of_one(T), batch_of_one(W), batch_of_one(X));
}

/*   W = -V^H C      X = -T W   */
static void weigh_wide(const Reflecting *work, View V, View T, View C, View W, View X)
{
    local_fill(work->inner.queue, W, MASK_ALL, 0);
    local_fill(work->inner.queue, X, MASK_ALL, 0);
    for (Index first = 0; first < C.rows; first += work->slice) {
        const Range rows = range(first, index_min(first + work->slice, C.rows));
        local_gemm(&work->inner, view_adjoint(view_rows(V, rows)), view_rows(C, rows), W);
    }
    local_gemm(&work->inner, T, W, X);
}

/*   X = T V^H C      C -= V X   */
void reflect(const Reflecting *work, LeftOperand *V, View T, View C, Index all_columns)
{
    for (Index first = 0; first < C.columns; first += work->W.columns) {
        const View piece = view_columns(C, range(first, index_min(first + work->W.columns, C.columns)));
        const View W = view_sub(work->W, range(0, T.rows), range(0, piece.columns));
        const View X = view_sub(work->X, range(0, T.rows), range(0, piece.columns));
        queue_phase(work->update.queue, PHASE_SOLVE);
        (all_columns <= work->narrow ? weigh_narrow : weigh_wide)(work, V->A, T, piece, W, X);
        queue_phase(work->update.queue, PHASE_UPDATE);
        local_gemm_with(&work->update, V, X, piece);
    }
}
