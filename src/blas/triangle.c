#include "blas/triangle.h"

#include "blas/launch.h"
#include "blas/product.h"

static Index leaf_order(const Lane *lane, ScalarType type)
{
    return lane_family(lane) == FAMILY_CPU ? CPU_TRIANGLE : GPU_TRIANGLE(type_size(type));
}

static View rows_reversed(View view)
{
    view.offset += (view.rows - 1) * view.row_stride;
    view.row_stride = -view.row_stride;
    return view;
}

static void substitute(Lane *lane, View T, int part, View B)
{
    /* An upper triangle is a lower one read backwards. */
    if (part & PART_ABOVE) {
        T = view_transposed(rows_reversed(view_transposed(rows_reversed(T))));
        B = rows_reversed(B);
    }
    const bool is_cpu = lane_family(lane) == FAMILY_CPU;
    const Grid grid = {{ceil_div(B.columns, is_cpu ? CPU_SOLVE_COLUMNS : GPU_SOLVE_THREADS), 1},
                       is_cpu ? 1 : GPU_SOLVE_THREADS};
    LAUNCH(lane, dense_kernel("substitute", B.type), grid, VIEW(T), INDEX((part & PART_UNIT) != 0), VIEW(B));
}

void blas_trsm(Lane *lane, View T, int part, View B)
{
    const Index leaf = leaf_order(lane, B.type);
    if (view_is_empty(B))
        return;
    if (T.rows <= leaf) {
        substitute(lane, T, part, B);
        return;
    }
    const Range head = range(0, split_point(T.rows, leaf)), tail = range(head.end, T.rows);
    const Range first = part & PART_BELOW ? head : tail, second = part & PART_BELOW ? tail : head;
    blas_trsm(lane, view_sub(T, first, first), part, view_rows(B, first));
    blas_gemm(lane, view_sub(T, second, first), view_rows(B, first), view_rows(B, second));
    blas_trsm(lane, view_sub(T, second, second), part, view_rows(B, second));
}

void blas_cholesky_rows(Lane *lane, View rows, Index first_row, View mark)
{
    const Index leaf = leaf_order(lane, rows.type);
    if (view_is_empty(rows))
        return;
    if (rows.rows <= leaf) {
        const View A11 = view_columns(rows, range(0, rows.rows));
        LAUNCH(lane, dense_kernel("factor_triangle", rows.type), group_grid(lane, 1, 1), VIEW(A11),
               INDEX(first_row), BUFFER(mark.buffer));
        blas_trsm(lane, view_adjoint(A11), PART_LOWER, view_columns(rows, range(rows.rows, rows.columns)));
        return;
    }
    const Range head = range(0, split_point(rows.rows, leaf)), right = range(head.end, rows.columns);
    const View lower_rows = view_sub(rows, range(head.end, rows.rows), right);
    blas_cholesky_rows(lane, view_rows(rows, head), first_row, mark);
    blas_herk(lane, view_sub(rows, head, right), lower_rows, MAP_IDENTITY);
    blas_cholesky_rows(lane, lower_rows, first_row + head.end, mark);
}
