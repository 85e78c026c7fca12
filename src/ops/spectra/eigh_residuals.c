/*   A V - B V diag(values)      I - V^H B V      in native products */
#include "ops/spectra/eigenproblem.h"

#include "matrix/mirror.h"
#include "matrix/transpose.h"
#include "pblas/product.h"
#include "pblas/squares.h"

#include <stdlib.h>

/* All are distributed by rows. M holds B, then the second residual, and then A. */
typedef struct {
    Eigenproblem *problem;
    Matrix M, V, W;
    double *weights; /* one for each column of V */
} Full;

static double one_norm(const Full *full, Matrix M)
{
    const Norms norms = full->problem->norms;
    matrix_norms(full->problem->task->cx, M, MASK_ALL, FOR_COLUMNS, NULL, norms);
    return largest_of(norms.sums, M.columns);
}

static Status longest_column(const Full *full, Matrix M, double *length)
{
    double *squares = full->problem->norms.sums;
    TRY(pblas_column_squares(full->problem->task->cx, M, squares));
    *length = sqrt(largest_of(squares, M.columns));
    return STATUS_OK;
}

static Status multiply(const Full *full, Scalar alpha, Matrix A, Matrix B, Scalar beta, Matrix C)
{
    return pblas_gemm(full->problem->task->cx, PRODUCT_NATIVE, alpha, submatrix_whole(A), submatrix_whole(B),
                      beta, submatrix_whole(C));
}

/* W = B V. Of a stored factor, it goes by way of a further matrix. */
static Status apply_metric(const Full *full, double *norm)
{
    Eigenproblem *problem = full->problem;
    Context *cx = problem->task->cx;
    TRY(metric_load(&problem->metric, full->M, problem->norms));
    if (!task_operand(problem->task, 1)->factor) {
        *norm = one_norm(full, full->M);
        return multiply(full, 1, full->M, full->V, 0, full->W);
    }
    *norm = problem->metric.B_norm;
    Matrix half =
        matrix_create(cx, matrix_type(full->V), full->V.rows, full->V.columns, full->V.layout.block);
    if (agree(cx) == STATUS_OK && multiply(full, 1, full->M, full->V, 0, half) == STATUS_OK)
        multiply(full, 1, matrix_conjugated(matrix_transposed(full->M)), half, 0, full->W);
    matrix_destroy(&half);
    return agree(cx);
}

static Status measure(const Full *full, Matrix V, const double *values, Residuals *found)
{
    Eigenproblem *problem = full->problem;
    Context *cx = problem->task->cx;
    const Index n = V.rows, k = V.columns;
    const double unit = (double)n * type_epsilon(matrix_type(V));
    double B_norm = 1, condition = 1;
    TRY(matrix_copy(cx, V, full->V));
    if (is_generalized(problem)) {
        matrix_scale(cx, full->V, PART_ALL, problem->metric.inverse_scales, NULL);
        TRY(apply_metric(full, &B_norm));
        condition = metric_condition(&problem->metric);
    } else {
        TRY(matrix_copy(cx, full->V, full->W));
    }

    const Matrix gram = matrix_leading(full->M, k, k);
    matrix_fill(cx, gram, PART_ALL, 0);
    matrix_fill(cx, gram, PART_DIAGONAL, 1);
    TRY(multiply(full, -1, matrix_conjugated(matrix_transposed(full->V)), full->W, 1, gram));
    found->ratio = one_norm(full, gram) / (unit * condition);
    TRY(longest_column(full, gram, &found->orthogonality));

    for (Index j = 0; j < k; j++)
        full->weights[j] = ldexp(values[j], -problem->reduced_exponent);
    matrix_scale(cx, full->W, PART_ALL, NULL, full->weights);
    TRY(eigenproblem_load_A(problem, full->M));
    TRY(multiply(full, -1, full->M, full->V, 1, full->W));
    const double largest = ldexp(spectral_norm(problem->values, n), -problem->reduced_exponent),
                 A_norm = one_norm(full, full->M), V_norm = one_norm(full, full->V);
    found->ratio = larger(found->ratio,
                          check_ratio(one_norm(full, full->W), unit * V_norm * (A_norm + B_norm * largest)));
    found->deviation = largest_of(problem->norms.largest, k);
    return longest_column(full, full->W, &found->residual);
}

Status eigenproblem_residuals(Eigenproblem *problem, Matrix V, const double *values, Residuals *found)
{
    Task *task = problem->task;
    Context *cx = task->cx;
    matrix_destroy(&problem->A);
    matrix_destroy(&problem->metric.U);
    Full full = {problem, .weights = allocate(cx->fault, V.columns, sizeof(double))};
    Matrix *const matrices[] = {&full.M, &full.V, &full.W};
    for (size_t at = 0; at < COUNT_OF(matrices); at++)
        *matrices[at] = matrix_create(cx, task->type, V.rows, at == 0 ? V.rows : V.columns, task->plan.block);
    if (agree(cx) == STATUS_OK && full.weights)
        measure(&full, V, values, found);
    for (size_t at = 0; at < COUNT_OF(matrices); at++)
        matrix_destroy(matrices[at]);
    free(full.weights);
    return agree(cx);
}

double eigenproblem_residual_bytes(const Eigenproblem *problem, Context *cx, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const Index most = layout_rows_before(layout_of_rank(A.layout, 0), A.rows);
    const double column = (double)most * (double)type_size(type),
                 share = column * (double)matrix_padded_stride(type, A.columns),
                 vectors = column * (double)matrix_padded_stride(type, range_size(problem->wanted));
    const bool is_stored = is_generalized(problem) && task_operand(problem->task, 1)->factor;
    return share + (is_stored ? 3 : 2) * vectors +
           fmax(fmax(pblas_triangular_bytes(cx, A), matrix_mirror_bytes(A)),
                share * matrix_transpose_share(cx, A.rows, A.layout.block));
}
