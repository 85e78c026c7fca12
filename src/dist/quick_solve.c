#include "dist/quick_solve.h"

#include "blas/entries.h"
#include "blas/triangle.h"
#include "dist/transfer.h"

QuickTriangle quick_triangle(Context *cx, Matrix T, int part)
{
    const View inverses = lane_scratch(cx->bulk, part & PART_BELOW ? "lower inverses" : "upper inverses",
                                       matrix_type(T), T.local.rows, index_min(T.layout.block, T.rows));
    lane_after(cx->fast, cx->bulk);
    for (Index k = T.layout.rank; k < matrix_block_count(T, T.rows); k += T.layout.ranks) {
        /* Each is a chain of tiny kernels, so two lanes do them twice as fast. */
        Lane *lane = k / T.layout.ranks % 2 ? cx->fast : cx->bulk;
        const Range block = block_range(T, k, T.rows);
        const View diagonal = matrix_sub(T, block, block);
        const View inverse = view_sub(inverses, layout_local_range(T.layout, block), range(0, diagonal.rows));
        blas_copy_part(lane, diagonal, MASK_OF(PART_UNIT), inverse);
        blas_trsm(lane, diagonal, part, inverse);
    }
    lane_after(cx->bulk, cx->fast);
    return (QuickTriangle){T, part, inverses};
}

/* x is the right-hand side that is left and y the solution so far, each with the vectors as columns. */
static void solve_block(Lane *lane, const QuickTriangle *triangle, bool is_adjoint, Range block, Range side,
                        View x, View y)
{
    const View beside = matrix_sub(triangle->T, block, side);
    const View inverse = view_sub(triangle->inverses, layout_local_range(triangle->T.layout, block),
                                  range(0, range_size(block)));
    const View x_block = view_transposed(view_rows(x, block)), y_block = view_transposed(view_rows(y, block));
    if (is_adjoint) {
        blas_apply(lane, view_conjugated(inverse), MASK_ALL, FOR_COLUMNS, x_block, y_block);
        blas_subtract_applied(lane, view_conjugated(beside), MASK_ALL, FOR_COLUMNS, y_block,
                              view_transposed(view_rows(x, side)));
    } else {
        blas_subtract_applied(lane, beside, MASK_ALL, FOR_ROWS, view_transposed(view_rows(y, side)), x_block);
        blas_apply(lane, inverse, MASK_ALL, FOR_ROWS, x_block, y_block);
    }
}

void quick_solve(Context *cx, const QuickTriangle *triangle, bool is_adjoint, Scalar *vectors)
{
    const Matrix T = triangle->T;
    const Index n = T.rows, blocks = matrix_block_count(T, n);
    const bool is_lower = triangle->part & PART_BELOW;
    const View given = lane_scratch(cx->bulk, "thin in", matrix_type(T), THIN_VECTORS, n);
    const View x = lane_scratch(cx->link, "quick x", matrix_type(T), n, THIN_VECTORS);
    const View y = lane_scratch(cx->link, "quick y", matrix_type(T), n, THIN_VECTORS);
    values_upload(cx, vectors, given);
    blas_copy(cx->bulk, view_transposed(given), x);

    for (Index step = 0; step < blocks; step++) {
        const Range block = block_range(T, is_lower != is_adjoint ? step : blocks - 1 - step, n);
        const Range side = is_lower ? range(0, block.begin) : range(block.end, n);
        const int owner = layout_owner(T.layout, block.begin);
        if (owner == T.layout.rank)
            solve_block(cx->bulk, triangle, is_adjoint, block, side, x, y);
        if (T.layout.ranks == 1)
            continue;
        lane_after(cx->link, cx->bulk);
        transfer_broadcast(cx, view_rows(y, block), owner);
        if (is_adjoint)
            transfer_broadcast(cx, view_rows(x, side), owner);
    }
    blas_copy(cx->bulk, view_transposed(y), given);
    values_download(cx, given, vectors);
}
