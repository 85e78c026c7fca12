#include "linalg/triangular.h"

#include "local/entries.h"
#include "local/moves.h"
#include "local/product.h"
#include "local/thin.h"
#include "local/triangle.h"

/* This rank's rows of one block column, at their local indices. Only `rows` need be valid. */
static View block_column(Context *cx, Factor T, Range rows, Range block)
{
    if (view_is_empty(T.columns))
        return view_columns(T.matrix.local, block);
    const Range own = layout_local_range(T.matrix.layout, rows);
    const View column =
        lane_scratch(cx->bulk, "block column", matrix_type(T.matrix), T.matrix.local.rows, range_size(block));
    local_gather_columns(cx->bulk, view_rows(T.matrix.local, own), view_columns(T.columns, block),
                         view_rows(column, own));
    return column;
}

/* C -= A X. A few columns are not worth packing A for. */
static void subtract(Lane *lane, View A, View X, View C)
{
    lane_phase(lane, PHASE_UPDATE);
    if (X.columns <= THIN_VECTORS)
        local_subtract_applied(lane, A, MASK_ALL, FOR_ROWS, view_transposed(X), view_transposed(C));
    else
        local_gemm((Engine[]){engine_scratch(lane, false, C.type, C.rows, C.columns, X.rows)}, A, X, C);
}

Status triangular_solve(Context *cx, Factor T, Matrix B, int B_part)
{
    const Index n = B.rows, blocks = matrix_block_count(B, n);
    const bool is_lower = T.part & PART_BELOW;
    const double unit = type_operations(matrix_type(B)) * (double)B.columns;
    for (Index step = 0; step < blocks; step++) {
        const Range block = block_range(B, is_lower ? step : blocks - 1 - step, n);
        const Range rest = is_lower ? range(block.end, n) : range(0, block.begin);
        const Range columns = range(B_part == PART_UPPER ? block.begin : 0, B.columns);
        const View column =
            block_column(cx, T, is_lower ? range(block.begin, n) : range(0, block.end), block);

        lane_phase(cx->bulk, PHASE_SOLVE);
        local_trsm((Engine[]){engine_scratch(cx->bulk, false, column.type, column.columns, B.columns,
                                             column.columns)},
                   view_rows(column, layout_local_range(B.layout, block)), T.part,
                   matrix_sub(B, block, columns));
        if (range_size(rest) > 0)
            subtract(cx->bulk, view_rows(column, layout_local_range(B.layout, rest)),
                     block_row_broadcast(cx, B, block, columns), matrix_sub(B, rest, columns));

        const double whole = (double)n * (double)n,
                     left = (double)range_size(rest) * (double)range_size(rest);
        TRY(context_step(cx, "substitution", unit * (whole - left), unit * whole));
    }
    lane_phase(cx->bulk, PHASE_OTHER);
    return STATUS_OK;
}

static View masked(Context *cx, const char *name, View view, Mask mask)
{
    if (mask.part == PART_ALL)
        return view;
    const View copy = lane_scratch(cx->bulk, name, view.type, view.rows, view.columns);
    local_copy_part(cx->bulk, view, mask, copy);
    return copy;
}

Status subtract_product(Context *cx, Factor A, Factor B, Matrix C)
{
    const Index depth = B.matrix.rows;
    const double unit = 2 * type_operations(matrix_type(C)) * (double)C.rows * (double)C.columns;
    for (Index k = 0; k < matrix_block_count(C, depth); k++) {
        const Range block = block_range(C, k, depth);
        const Range rows = range(A.part & PART_ABOVE ? 0 : block.begin, C.rows);
        const Range columns = range(B.part & PART_BELOW ? 0 : block.begin, C.columns);
        const View column = view_rows(block_column(cx, A, rows, block), layout_local_range(C.layout, rows));
        const View left = masked(cx, "masked left", column, matrix_mask(C, A.part, rows.begin, block.begin));
        const View right = masked(cx, "masked right", block_row_broadcast(cx, B.matrix, block, columns),
                                  (Mask){B.part, {LAYOUT_WHOLE, block.begin, columns.begin}, NO_VIEW});
        subtract(cx->bulk, left, right, matrix_sub(C, rows, columns));
        TRY(context_step(cx, "product", unit * (double)block.end, unit * (double)depth));
    }
    lane_phase(cx->bulk, PHASE_OTHER);
    return STATUS_OK;
}
