#include "linalg/factored.h"

#include "matrix/permute.h"
#include "matrix/vectors.h"

#include <stdlib.h>

Factored factored_by_cholesky(Matrix triangle, int part)
{
    const Factor held = factor_of(triangle, part), adjoint = factor_conjugated(factor_transposed(held));
    return (Factored){.lower = part == PART_LOWER ? held : adjoint,
                      .upper = part == PART_LOWER ? adjoint : held};
}

Factored factored_by_elimination(Matrix LU, const Index *permutation)
{
    const Index depth = index_min(LU.rows, LU.columns);
    return (Factored){.lower = factor_of(matrix_leading(LU, LU.rows, depth), PART_UNIT_LOWER),
                      .upper = factor_of(matrix_leading(LU, depth, LU.columns), PART_UPPER),
                      .row_order = permutation};
}

Factored factored_transposed(Factored F)
{
    return (Factored){factor_transposed(F.upper), factor_transposed(F.lower), F.column_order, F.row_order};
}

Factored factored_conjugated(Factored F)
{
    return (Factored){factor_conjugated(F.lower), factor_conjugated(F.upper), F.row_order, F.column_order};
}

static Status substitute(Context *cx, Factored F, Matrix B)
{
    TRY(triangular_solve(cx, F.lower, B, PART_ALL));
    return triangular_solve(cx, F.upper, B, PART_ALL);
}

Status factored_solve(Context *cx, Factored F, Matrix B)
{
    if (F.row_order)
        TRY(matrix_permute_rows(cx, B, F.row_order));
    TRY(substitute(cx, F, B));
    return F.column_order ? matrix_unpermute_rows(cx, B, F.column_order) : STATUS_OK;
}

/* `rows` has room for the vectors, one beside the other. */
static Status solve_through(Context *cx, Factored F, Scalar *vectors, Matrix B, Scalar *rows)
{
    const Index n = B.rows;
    for (Index i = 0; i < B.local.rows; i++) {
        const Index row = layout_global_row(B.layout, i), from = F.row_order ? F.row_order[row] : row;
        for (int v = 0; v < THIN_VECTORS; v++)
            rows[i * THIN_VECTORS + v] = vectors[v * n + from];
    }
    values_upload(cx, rows, B.local);
    TRY(substitute(cx, F, B));
    matrix_fetch(cx, B, range(0, n), range(0, THIN_VECTORS), rows);
    for (Index i = 0; i < n; i++)
        for (int v = 0; v < THIN_VECTORS; v++)
            vectors[v * n + (F.column_order ? F.column_order[i] : i)] = rows[i * THIN_VECTORS + v];
    return STATUS_OK;
}

Status factored_solve_vectors(Context *cx, Factored F, Scalar *vectors)
{
    const Matrix T = F.lower.matrix;
    Workspace work = workspace_on(cx->device);
    const Matrix B = {
        workspace_take(&work, matrix_type(T), layout_rows_before(T.layout, T.rows), THIN_VECTORS), T.rows,
        THIN_VECTORS, T.layout, false};
    Scalar *rows = allocate(cx->fault, T.rows * THIN_VECTORS, sizeof *rows);
    if (agree(cx) == STATUS_OK && rows)
        solve_through(cx, F, vectors, B, rows);
    free(rows);
    workspace_release(&work);
    return agree(cx);
}
