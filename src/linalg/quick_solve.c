#include "linalg/quick_solve.h"

#include "local/entries.h"
#include "local/triangle.h"
#include "matrix/transfer.h"

QuickTriangle quick_triangle(Context *cx, Matrix T, int part)
{
    const View inverses = lane_scratch(cx->bulk, part & PART_BELOW ? "lower inverses" : "upper inverses",
                                       matrix_type(T), T.local.rows, index_min(T.layout.block, T.rows));
    local_invert_diagonal_blocks((Engine[]){engine_scratch(cx->bulk, false, inverses.type, inverses.columns,
                                                           inverses.columns, inverses.columns)},
                                 T.local, T.layout, part, inverses);
    return (QuickTriangle){T, part, inverses};
}

/* y[block] = D^-1 x[block] or D^-H x[block], for the diagonal block D. */
static void solve_diagonal(Lane *lane, const QuickTriangle *triangle, bool is_adjoint, Range block, View x,
                           View y)
{
    const View given = view_rows(x, block), found = view_rows(y, block),
               D = matrix_sub(triangle->T, block, block);
    if (!view_is_empty(triangle->inverses)) {
        const View inverse = view_sub(triangle->inverses, layout_local_range(triangle->T.layout, block),
                                      range(0, range_size(block)));
        local_apply(lane, is_adjoint ? view_conjugated(inverse) : inverse, MASK_ALL,
                    is_adjoint ? FOR_COLUMNS : FOR_ROWS, view_transposed(given), view_transposed(found));
    } else if (is_adjoint) {
        local_copy(lane, view_conjugated(given), found);
        local_trsm((Engine[]){engine_scratch(lane, false, D.type, D.rows, THIN_VECTORS, D.rows)},
                   view_transposed(D), triangle->part ^ (PART_ABOVE | PART_BELOW), found);
        local_copy(lane, view_conjugated(found), found);
    } else {
        local_copy(lane, given, found);
        local_trsm((Engine[]){engine_scratch(lane, false, D.type, D.rows, THIN_VECTORS, D.rows)}, D,
                   triangle->part, found);
    }
}

/* x is the right-hand side that is left and y the solution so far, each with the vectors as columns. */
static void solve_block(Lane *lane, const QuickTriangle *triangle, bool is_adjoint, Range block, Range side,
                        View x, View y)
{
    const View beside = matrix_sub(triangle->T, block, side);
    const View x_block = view_transposed(view_rows(x, block)), y_block = view_transposed(view_rows(y, block));
    if (is_adjoint) {
        solve_diagonal(lane, triangle, true, block, x, y);
        local_subtract_applied(lane, view_conjugated(beside), MASK_ALL, FOR_COLUMNS, y_block,
                               view_transposed(view_rows(x, side)));
    } else {
        local_subtract_applied(lane, beside, MASK_ALL, FOR_ROWS, view_transposed(view_rows(y, side)),
                               x_block);
        solve_diagonal(lane, triangle, false, block, x, y);
    }
}

static void solve_triangle(Context *cx, QuickStep solve, View x, View y)
{
    const Matrix T = solve.triangle->T;
    const Index n = T.rows, blocks = matrix_block_count(T, n);
    const bool is_lower = solve.triangle->part & PART_BELOW;
    for (Index step = 0; step < blocks; step++) {
        const Range block = block_range(T, is_lower != solve.is_adjoint ? step : blocks - 1 - step, n);
        const Range side = is_lower ? range(0, block.begin) : range(block.end, n);
        const int owner = layout_owner(T.layout, block.begin);
        if (owner == T.layout.rank)
            solve_block(cx->bulk, solve.triangle, solve.is_adjoint, block, side, x, y);
        if (T.layout.ranks == 1)
            continue;
        lane_after(cx->link, cx->bulk);
        transfer_broadcast(cx, view_rows(y, block), owner);
        if (solve.is_adjoint)
            transfer_broadcast(cx, view_rows(x, side), owner);
    }
}

void quick_solve(Context *cx, QuickStep first, QuickStep second, Scalar *vectors)
{
    const Matrix T = first.triangle->T;
    const View given = lane_scratch(cx->bulk, "thin in", matrix_type(T), THIN_VECTORS, T.rows);
    const View x = lane_scratch(cx->link, "quick x", matrix_type(T), T.rows, THIN_VECTORS);
    const View y = lane_scratch(cx->link, "quick y", matrix_type(T), T.rows, THIN_VECTORS);
    values_upload(cx, vectors, given);
    local_copy(cx->bulk, view_transposed(given), x);
    solve_triangle(cx, first, x, y);
    solve_triangle(cx, second, y, x);
    local_copy(cx->bulk, view_transposed(x), given);
    values_download(cx, given, vectors);
}
