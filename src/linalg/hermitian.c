#include "linalg/hermitian.h"

#include "linalg/triangular.h"
#include "local/entries.h"
#include "local/product.h"
#include "local/room.h"
#include "local/triangle.h"
#include "matrix/vectors.h"

/* The first global row that any rank marked, or -1. */
static Index first_marked(Context *cx, View mark, Layout layout)
{
    const Index row = mark_read(cx->bulk, mark);
    double first = row < 0 || faulted(cx->fault) ? INFINITY : (double)layout_global_row(layout, row);
    comm_reduce_all(cx->comm, &first, 1, REDUCE_MIN);
    return isinf(first) ? -1 : (Index)first;
}

/* A[rows] -= U^H U from the diagonal on, where U's last column is A's. */
static void update(Lane *lane, View U, Matrix A, Range rows)
{
    const Range columns = range(rows.begin, A.columns);
    lane_phase(lane, PHASE_UPDATE);
    local_herk((Engine[]){engine_scratch(lane, false, U.type, A.local.rows, A.columns, U.rows)},
               view_columns(U, range(U.columns - range_size(columns), U.columns)),
               matrix_sub(A, rows, columns), row_map(A.layout, rows.begin, rows.begin));
}

static double cube(Index n)
{
    return (double)n * (double)n * (double)n;
}

/* Block row k is factored and sent while the rows below it take the update of block row k - 1. */
Status cholesky(Context *cx, Matrix A, Index *failed_minor)
{
    Lane *bulk = cx->bulk, *fast = cx->fast;
    const Index n = A.rows;
    const View mark = mark_create(bulk);
    const double unit = type_operations(matrix_type(A)) / 3;
    View done = view_rows(A.local, range(0, 0));

    for (Index k = 0; k < matrix_block_count(A, n); k++) {
        const Range block = block_range(A, k, n), right = range(block.begin, n), below = range(block.end, n);
        const View A1 = matrix_sub(A, block, right);
        const double rows_below = (double)matrix_sub(A, below, below).rows;

        update(bulk, done, A, block);
        room_make(bulk, fast, A1.rows ? room_fair_share(bulk, (double)A1.rows, rows_below) : 0);
        lane_phase(fast, PHASE_PANEL);
        local_cholesky_rows((Engine[]){engine_scratch(fast, false, A1.type, A1.rows, n, A1.rows)}, A1,
                            block.begin, mark);
        const BlockRow next = block_row_begin(cx, fast, A, block, right, k);
        room_release(fast, matrix_type(A));

        update(bulk, done, A, below);
        done = block_row_finish(cx, next);
        room_close(bulk, fast);
        TRY(context_step(cx, "cholesky", unit * (cube(n) - cube(n - block.begin)), unit * cube(n)));
    }
    lane_phase(bulk, PHASE_OTHER);
    local_fill(bulk, A.local, matrix_mask(A, PART_BELOW, 0, 0), 0);
    *failed_minor = first_marked(cx, mark, LAYOUT_WHOLE) + 1;
    return agree(cx);
}

/* With Y = U^-H the inverse is Y^H Y, which is Hermitian however Y was rounded. Y^H must come from solving
 * U Y^H = I: solving U^H Y = I multiplies the inverse's residual by up to U's condition number. */
Status cholesky_invert(Context *cx, Matrix U, Matrix work)
{
    const Matrix Y = work, X = U;
    local_fill(cx->bulk, Y.local, MASK_ALL, 0);
    local_fill(cx->bulk, Y.local, matrix_mask(Y, PART_DIAGONAL, 0, 0), 1);
    TRY(triangular_solve(cx, (Factor){U, PART_UPPER, NO_VIEW}, Y, PART_UPPER));
    matrix_mirror(cx, Y, NULL);
    local_fill(cx->bulk, Y.local, matrix_mask(Y, PART_ABOVE, 0, 0), 0);

    local_fill(cx->bulk, X.local, MASK_ALL, 0);
    for (Index k = 0; k < matrix_block_count(Y, Y.rows); k++) {
        const Range block = block_range(Y, k, Y.rows), filled = range(0, block.end);
        update(cx->bulk, block_row_broadcast(cx, Y, block, filled), matrix_leading(X, X.rows, filled.end),
               filled);
        TRY(context_step(cx, "inverse", cube(block.end) / 3, cube(Y.rows) / 3));
    }
    lane_phase(cx->bulk, PHASE_OTHER);
    local_scale_and_shift(cx->bulk, X.local, MAP_IDENTITY, -1, 0);
    matrix_mirror(cx, X, NULL);
    return agree(cx);
}
