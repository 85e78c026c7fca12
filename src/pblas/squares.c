#include "pblas/squares.h"

#include "local/reduction/squares.h"
#include "matrix/slabs/iterator.h"
#include "matrix/vectors.h"
#include "pblas/collectives.h"
#include "runtime/admission.h"

#include <stdlib.h>
#include <string.h>

/* Collective. For each of the view's blocks of rows; free() them. NULL after a fault. */
static Scalar *block_sums(Context *cx, View A, Index block)
{
    const Index count = ceil_div(A.rows, block);
    const Index at_once = index_max(context_tile_entries(cx, type_size(A.type)) / index_max(A.columns, 1), 1);
    Workspace work = workspace_on(cx->device);
    const View workspace = workspace_take(&work, A.type, index_min(count, at_once), A.columns);
    Scalar *values = allocate(cx->fault, count * A.columns, sizeof *values);
    for (Index first = 0; values && first < count; first += at_once) {
        const View sums = view_rows(workspace, range(0, index_min(at_once, count - first)));
        local_sum_squares(cx->bulk, view_rows(A, range(first * block, A.rows)), block, sums);
        values_download(cx, sums, values + first * A.columns);
    }
    workspace_release(&work);
    return values;
}

static void add_whole_columns(Context *cx, Slab slab, double *squares)
{
    const Layout layout = slab.matrix.layout;
    const View mine = slab_view(slab);
    const Index first = layout_rows_before(layout, slab.indices.begin);
    Scalar *sums = block_sums(cx, mine, layout.block);
    for (Index k = 0; sums && k < ceil_div(mine.rows, layout.block); k++)
        for (Index j = 0; j < mine.columns; j++)
            squares[layout_global_row(layout, first + j)] += creal(sums[k * mine.columns + j]);
    free(sums);
}

/* `state` is block_sums of this rank's rows. */
static void take_block_sum(void *state, Submatrix block, Scalar *terms)
{
    const Layout layout = block.matrix.layout;
    const Index own = layout_rows_before(layout, block.rows.begin) / layout.block,
                width = block.matrix.columns;
    memcpy(terms, (const Scalar *)state + own * width, (size_t)width * sizeof *terms);
}

static void add_blocks_of_rows(Context *cx, Matrix A, double *squares)
{
    Scalar *own = block_sums(cx, A.local, A.layout.block),
           *sums = allocate(cx->fault, A.columns, sizeof *sums);
    pblas_ordered_sum(cx, A, take_block_sum, own, A.columns, sums);
    for (Index j = 0; sums && j < A.columns; j++)
        squares[j] = creal(sums[j]);
    free(own);
    free(sums);
}

/* However A is distributed, the sums of its blocks of rows are added in their order. */
Status pblas_column_squares(Context *cx, Matrix A, double *squares)
{
    memset(squares, 0, (size_t)A.columns * sizeof *squares);
    if (!A.is_distributed_by_columns) {
        add_blocks_of_rows(cx, A, squares);
        return agree(cx);
    }
    for (SlabIterator iterator = slab_iterator(cx, A); slab_next(&iterator);)
        add_whole_columns(cx, iterator.slab, squares);
    comm_reduce_all(cx->comm, squares, A.columns, REDUCE_SUM);
    return agree(cx);
}
