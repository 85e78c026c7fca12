/* Holding a reduction, and a solution, against the design. */
#include "linalg/least_squares/reduced.h"

#include "linalg/least_squares/chunks.h"
#include "local/householder/batch.h"
#include "matrix/vectors.h"
#include "runtime/admission.h"
#include "runtime/progress_span.h"

#include <stdlib.h>
#include <string.h>

#define RESIDUAL_SHARE 0.125 /* of the free memory, for a slab of residuals */

/* `adjoint` holds D^H. */
static double part_discrepancy(Context *cx, const Reduced *reduced, Matrix part, Index first,
                               const Scalar *adjoint, Scalar *products)
{
    double worst = 0;
    matrix_apply(cx, part, MASK_ALL, FOR_COLUMNS, adjoint, products);
    for (Index j = 0; j < part.columns; j++) {
        double error = 0;
        for (int v = 0; v < THIN_VECTORS; v++)
            error = hypot(error, scalar_modulus(products[v * part.columns + j] -
                                                reduced->sketch[v * reduced_columns(reduced) + first + j]));
        const double norm = sqrt(THIN_VECTORS * reduced->squares[first + j]);
        worst = larger(worst, error == 0 ? 0 : isinf(norm) ? NAN : error / norm);
    }
    return worst;
}

double reduced_discrepancy(Context *cx, const Reduced *reduced)
{
    const Index n = reduced->unknowns;
    Scalar *adjoint = allocate(cx->fault, THIN_VECTORS * (n + reduced_columns(reduced)), sizeof *adjoint);
    double worst = NAN;
    if (agree(cx) == STATUS_OK && adjoint) {
        Scalar *products = adjoint + THIN_VECTORS * n;
        matrix_fetch(cx, matrix_conjugated(matrix_transposed(reduced->D)), range(0, THIN_VECTORS),
                     range(0, n), adjoint);
        worst = part_discrepancy(cx, reduced, reduced->R, 0, adjoint, products);
        if (reduced->sides > 0)
            worst = larger(worst, part_discrepancy(cx, reduced, reduced->C, n, adjoint, products));
    }
    free(adjoint);
    return worst;
}

/* `values` holds X. */
static Status add_residuals(Context *cx, const Design *design, const Reduced *reduced, Workspace *work,
                            Scalar *values, Scalar *normal, double *squares)
{
    const ScalarType type = matrix_type(design->A);
    const Layout layout = design->A.layout;
    const Index m = reduced->rows, n = reduced->unknowns, k = reduced->sides;
    const View X = workspace_take(work, type, n, k);
    const double bytes = fmin(RESIDUAL_SHARE * context_free_bytes(cx), context_largest_buffer(cx));
    const double fitting = bytes / (double)(layout.block * (n + k) * (Index)type_size(type));
    const Index height = index_max((Index)fitting, 1) * layout.block;
    const View held = workspace_take(work, type, index_min(height, design->A.local.rows), n + k);
    values_upload(cx, values, X);
    const ColumnSizes found = {(double *)values, (double *)values + k};
    for (Index first = 0; first < m; first += height * layout.ranks) {
        const Slab slab = {matrix_window(held, m, layout, first),
                           range(first, index_min(first + height * layout.ranks, m))};
        const Matrix rows = slab_matrix(slab), E = matrix_of_columns(rows, range(n, n + k));
        const View A = view_columns(rows.local, range(0, n));
        TRY(agree_to_go_on(cx));
        TRY(design_read(cx, design, slab));
        matrix_scale_by_powers(cx, rows, NULL, reduced->exponents, 1);
        if (A.rows > 0)
            batch_subtract(cx->bulk, batch_of_one(A), batch_of_one(X), batch_of_one(E.local));
        add_inner_products(cx, 1, A, E.local, normal, k);
        TRY(measure_columns(cx, E, found));
        for (Index j = 0; j < k; j++)
            squares[j] += found.squares[j];
    }
    comm_reduce_all(cx->comm, (double *)normal, 2 * n * k, REDUCE_SUM);
    return STATUS_OK;
}

Status reduced_residuals(Context *cx, const Design *design, const Reduced *reduced, Matrix X, Scalar *normal,
                         double *squares)
{
    Scalar *values = allocate(cx->fault, X.rows * X.columns, sizeof *values);
    Workspace work = workspace_on(cx->device);
    ProgressSpan span = {0};
    progress_open(cx, &span, SILENCE);
    if (agree(cx) == STATUS_OK && values) {
        memset(normal, 0, (size_t)(X.rows * X.columns) * sizeof *normal);
        memset(squares, 0, (size_t)X.columns * sizeof *squares);
        matrix_fetch(cx, X, range(0, X.rows), range(0, X.columns), values);
        add_residuals(cx, design, reduced, &work, values, normal, squares);
    }
    progress_close(cx, &span);
    workspace_release(&work);
    free(values);
    return agree(cx);
}
