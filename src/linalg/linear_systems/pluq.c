#include "linalg/linear_systems/pluq.h"

#include "matrix/permute.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "pblas/product.h"

#include <stdlib.h>

PLUQ pluq_of_cholesky(Matrix triangle, int part)
{
    const Triangular held = triangular_of(triangle, part),
                     adjoint = triangular_conjugated(triangular_transposed(held));
    return (PLUQ){.lower = part == PART_LOWER ? held : adjoint, .upper = part == PART_LOWER ? adjoint : held};
}

PLUQ pluq_of_elimination(Matrix LU, const Index *permutation)
{
    const Index depth = index_min(LU.rows, LU.columns);
    return (PLUQ){.lower = triangular_of(matrix_leading(LU, LU.rows, depth), PART_UNIT_LOWER),
                  .upper = triangular_of(matrix_leading(LU, depth, LU.columns), PART_UPPER),
                  .row_order = permutation};
}

static int triangle_count(PLUQ F)
{
    return F.upper.part ? 2 : 1;
}

PLUQ pluq_transposed(PLUQ F)
{
    if (triangle_count(F) == 1)
        return (PLUQ){triangular_transposed(F.lower), F.upper, F.column_order, F.row_order};
    return (PLUQ){triangular_transposed(F.upper), triangular_transposed(F.lower), F.column_order,
                  F.row_order};
}

PLUQ pluq_conjugated(PLUQ F)
{
    return (PLUQ){triangular_conjugated(F.lower), triangular_conjugated(F.upper), F.row_order,
                  F.column_order};
}

PLUQ pluq_lower_half(PLUQ F)
{
    return (PLUQ){.lower = F.lower, .row_order = F.row_order};
}

static Status substitute(Context *cx, PLUQ F, Matrix B)
{
    const Triangular triangles[] = {F.lower, F.upper};
    Status status = STATUS_OK;
    for (int k = 0; k < triangle_count(F) && status == STATUS_OK; k++) {
        ProgressSpan half = {0};
        if (progress_is_spanned(cx))
            progress_open(cx, &half, (Stretch){"substitution", k, k + 1, triangle_count(F)});
        status = pblas_trsm(cx, triangles[k], B, PART_ALL);
        progress_close(cx, &half);
    }
    return status;
}

static Status solve_on_devices(Context *cx, PLUQ F, Matrix B)
{
    if (F.row_order)
        TRY(matrix_permute_rows(cx, B, F.row_order));
    TRY(substitute(cx, F, B));
    return F.column_order ? matrix_unpermute_rows(cx, B, F.column_order) : STATUS_OK;
}

static void solve_slab(Context *cx, PLUQ F, Slab slab)
{
    Matrix B;
    if (slab_to_rows(cx, slab, slab.matrix.layout.block, &B) == STATUS_OK &&
        solve_on_devices(cx, F, B) == STATUS_OK)
        slab_from_rows(cx, B, slab);
    matrix_destroy(&B);
}

/* What is over goes to the factors' slabs. */
SlabPass pluq_slab_pass(Context *cx, Matrix B)
{
    const Matrix by_rows = matrix_shape(cx, matrix_type(B), B.rows, B.columns, B.layout.block, false);
    const double reserve = pblas_triangular_bytes(cx, by_rows) +
                           slab_least_bytes(matrix_type(B), B.rows, B.rows, B.layout.block);
    return (SlabPass){B, reserve, 1 / fmax(slab_by_rows_copies(B), 1.25), .group = B.layout.ranks};
}

double pluq_bytes_in_slabs(Context *cx, Matrix B)
{
    const double least = slab_least_bytes(matrix_type(B), B.columns, B.rows, B.layout.block);
    return pluq_slab_pass(cx, B).reserve + (slab_by_rows_copies(B) + 2) / 3 * least;
}

Status pluq_solve(Context *cx, PLUQ F, Matrix B)
{
    if (!B.slabs)
        return solve_on_devices(cx, F, B);
    F.lower.rhs = F.upper.rhs = B.columns; /* so that no bit depends on where a slab ends */
    SlabIterator iterator = slab_iterator(cx, B);
    iterator.kind = SLAB_UPDATE;
    iterator.task = "substitution";
    iterator.salt = out_of_core_key(F.lower.matrix);
    iterator.all_operations = triangle_count(F) * (double)B.rows * (double)B.rows * (double)B.columns *
                              type_operations(matrix_type(B));
    slab_size_as(&iterator, pluq_slab_pass(cx, B));
    while (slab_next(&iterator))
        solve_slab(cx, F, iterator.slab);
    return agree(cx);
}

/* `rows` is workspace for the vectors, one beside the other. */
static Status solve_through(Context *cx, PLUQ F, Scalar *vectors, Matrix B, Scalar *rows)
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

Status pluq_solve_vectors(Context *cx, PLUQ F, Scalar *vectors)
{
    const Matrix T = F.lower.matrix;
    Workspace work = workspace_on(cx->device);
    const Matrix B = {
        workspace_take(&work, matrix_type(T), layout_rows_before(T.layout, T.rows), THIN_VECTORS),
        T.rows,
        THIN_VECTORS,
        T.layout,
        false,
        NULL};
    Scalar *rows = allocate(cx->fault, T.rows * THIN_VECTORS, sizeof *rows);
    if (agree(cx) == STATUS_OK && rows)
        solve_through(cx, F, vectors, B, rows);
    free(rows);
    workspace_release(&work);
    return agree(cx);
}
