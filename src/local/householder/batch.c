#include "local/householder/batch.h"

#include "local/launch.h"
#include "local/reduction/thin.h"

enum { SHORTEST_SLICE = 256 };

/* So many tiles, for a kernel that takes them in pairs. */
static Index paired(Index tiles)
{
    return tiles > 1 ? round_up(tiles, 2) : tiles;
}

/* C has a member for each slice of each product. */
static void multiply_slices(Queue *queue, Batch A, Batch B, Batch C, Index slice_depth, int mode)
{
    const ScalarType type = C.view.type;
    const Index rows = C.view.rows, columns = C.view.columns;
    Index down = ceil_div(rows, BATCH_GPU_TILE), across = ceil_div(columns, BATCH_GPU_TILE);
    Index tiles_in_group = GROUP_THREADS;
    int threads = GROUP_THREADS;
    if (queue_family(queue) == FAMILY_TENSOR) {
        down = paired(ceil_div(rows, BATCH_TENSOR_TILE));
        across = paired(ceil_div(columns * type_parts(type), BATCH_TENSOR_TILE));
        threads = BATCH_TENSOR_THREADS;
        tiles_in_group = threads / 32;
    } else if (queue_family(queue) == FAMILY_CPU) {
        down = ceil_div(rows, BATCH_CPU_ROWS);
        across = ceil_div(columns, CPU_TILE_COLUMNS);
        tiles_in_group = threads = 1;
    }
    LAUNCH(queue, householder_kernel("multiply_batch", type),
           ((Grid){{ceil_div(C.count * down * across, tiles_in_group), 1}, threads}), BATCH(A), BATCH(B),
           BATCH(C), INDEX(C.count), INDEX(C.count / B.count), INDEX(slice_depth), INDEX(mode), INDEX(down),
           INDEX(across));
}

void batch_multiply(Queue *queue, Batch A, Batch B, Batch C)
{
    multiply_slices(queue, A, B, C, B.view.rows, BATCH_SET);
}

void batch_multiply_negated(Queue *queue, Batch A, Batch B, Batch C)
{
    multiply_slices(queue, A, B, C, B.view.rows, BATCH_SET_NEGATED);
}

void batch_subtract(Queue *queue, Batch A, Batch B, Batch C)
{
    multiply_slices(queue, A, B, C, B.view.rows, BATCH_SUBTRACT);
}

static void add_slices(Queue *queue, Batch partial, Batch C)
{
    LAUNCH(queue, householder_kernel("add_slices", C.view.type),
           entry_grid(queue, C.count * C.view.rows, C.view.columns), BATCH(partial), BATCH(C), INDEX(C.count),
           INDEX(partial.count / C.count));
}

void batch_copy(Queue *queue, Batch from, Batch to)
{
    add_slices(queue, from, to);
}

/* Rounding errors that all pull one way, as a matrix of equal entries gives them, grow with a slice's length.
 * So it is only longer where the partial sums would take much more memory than X. */
static Index slice_depth(Index x_columns)
{
    return x_columns <= SHORTEST_SLICE ? SHORTEST_SLICE : index_max(2 * SHORTEST_SLICE, x_columns / 2);
}

Index batch_partial_entries(Index rows, Index x_columns, Index y_columns)
{
    return ceil_div(rows, slice_depth(x_columns)) * x_columns * y_columns;
}

void batch_inner_products(Queue *queue, Batch X, Batch Y, Batch C, View partial)
{
    const Index depth = slice_depth(C.view.rows), slices = ceil_div(Y.view.rows, depth);
    if (slices <= 1) {
        batch_multiply(queue, batch_adjoint(X), Y, C);
        return;
    }
    const Batch sums = batch_in(partial, C.count * slices, C.view.rows, C.view.columns);
    multiply_slices(queue, batch_adjoint(X), Y, sums, depth, BATCH_SET);
    add_slices(queue, sums, C);
}

void local_measure_columns(Queue *queue, View A, View sizes)
{
    Workspace work = workspace_on(queue_device(queue));
    const Index runs = ceil_div(A.rows, SHORTEST_SLICE);
    const View largest = workspace_take(&work, A.type, runs, A.columns);
    const View squares = workspace_take(&work, A.type, runs, A.columns);
    const View norms = workspace_take(&work, A.type, 2, A.columns);
    const Grid grid =
        queue_family(queue) == FAMILY_CPU ? group_grid(queue, 1, runs) : entry_grid(queue, runs, A.columns);
    LAUNCH(queue, householder_kernel("measure_columns", A.type), grid, VIEW(A), INDEX(SHORTEST_SLICE),
           VIEW(largest), VIEW(squares));
    local_norms(queue, squares, MASK_ALL, FOR_COLUMNS, NO_VIEW, sizes);
    local_norms(queue, largest, MASK_ALL, FOR_COLUMNS, NO_VIEW, norms);
    batch_copy(queue, batch_of_one(view_rows(norms, range(0, 1))),
               batch_of_one(view_rows(sizes, range(0, 1))));
    workspace_release(&work);
}
