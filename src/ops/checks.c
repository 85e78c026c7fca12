#include "ops/checks.h"

#include "blas/entries.h"
#include "dist/hermitian.h"
#include "dist/reorder.h"

double probe_noise(const System *system)
{
    const Index longer = index_max(system->A.rows, system->A.columns);
    return sqrt((double)longer) * type_epsilon(system->precision) * system->norm;
}

double solution_noise(const System *system)
{
    return probe_noise(system) * fmin(1, 0.125 + 16 / sqrt((double)system->A.rows));
}

double check_ratio(double error, double allowance)
{
    return error == 0 ? 0 : isinf(allowance) ? NAN : error / allowance;
}

Status check_factors(System *system)
{
    Context *cx = system->task->cx;
    const Matrix A = system->A;
    const Index m = A.rows, depth = index_min(m, A.columns);
    Scalar *half = system->work[0], *whole = system->work[1];
    if (system->task->request->verify == VERIFY_OFF)
        return STATUS_OK;

    const Matrix U = {matrix_sub(A, range(0, depth), range(0, A.columns)), depth, A.columns, A.layout};
    matrix_apply(cx, U, matrix_mask(A, PART_UPPER, 0, 0), FOR_ROWS, system->z, half);
    if (system->form == FORM_HERMITIAN)
        matrix_apply(cx, (Matrix){view_conjugated(A.local), m, m, A.layout}, matrix_mask(A, PART_UPPER, 0, 0),
                     FOR_COLUMNS, half, whole);
    else
        matrix_apply(cx, matrix_columns(A, range(0, depth)), matrix_mask(A, PART_UNIT_LOWER, 0, 0), FOR_ROWS,
                     half, whole);

    double error = 0;
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < m; i++) {
            const Index row = system->form == FORM_HERMITIAN ? i : system->pivots.permutation[i];
            error = larger(error, scalar_modulus(whole[v * m + i] - system->right[v * m + row]));
        }
    return task_judge(system->task, check_ratio(error, probe_noise(system)), CHECK_LIMIT);
}

/* Row i of the inverse solves x^T A = e_i^T, and is held to its own length. */
Status check_inverse(System *system)
{
    Context *cx = system->task->cx;
    const Index n = system->A.rows;
    Scalar *found = system->work[0];
    if (system->task->request->verify == VERIFY_OFF)
        return STATUS_OK;
    matrix_apply(cx, system->A, MASK_ALL, FOR_ROWS, system->right, found);
    matrix_measure(cx, system->A, MASK_ALL, FOR_ROWS, NULL, system->measures);
    double ratio = 0;
    for (Index i = 0; i < n; i++) {
        const double allowance = solution_noise(system) * measures_length(system->measures, i);
        for (int v = 0; v < THIN_VECTORS; v++)
            ratio = larger(ratio,
                           check_ratio(scalar_modulus(found[v * n + i] - system->z[v * n + i]), allowance));
    }
    return task_judge(system->task, ratio, CHECK_LIMIT);
}

double matrix_one_norm(System *system, Matrix A)
{
    matrix_measure(system->task->cx, A, MASK_ALL, FOR_COLUMNS, NULL, system->measures);
    return largest_of(system->measures.sums, A.columns);
}

double residual_norm(System *system, Matrix residual)
{
    const double norm = matrix_one_norm(system, residual);
    Check *check = &system->task->outcome->check;
    check->has_max_deviation = true;
    check->max_deviation = largest_of(system->measures.largest, residual.columns);
    return norm;
}

static double relative_to(double error, double norm)
{
    return error == 0 ? 0 : error / norm;
}

static double lapack_unit(const System *system)
{
    return (double)index_max(system->A.rows, system->A.columns) * type_epsilon(system->precision);
}

Status check_factors_fully(System *system)
{
    Task *task = system->task;
    Context *cx = task->cx;
    const Matrix A = system->A;
    const bool is_cholesky = system->form == FORM_HERMITIAN;
    if (task->request->verify != VERIFY_FULL)
        return STATUS_OK;
    const Matrix residual = task_matrix(task, task->type, A.rows, A.columns);
    TRY(system_load(system, residual));
    const double norm = matrix_one_norm(system, residual);
    if (is_cholesky)
        matrix_mirror(cx, A, NULL);
    else
        TRY(matrix_gather_rows(cx, residual, system->pivots.permutation));

    Matrix U = A;
    U.rows = index_min(A.rows, A.columns);
    TRY(subtract_product(cx, (Factor){A, is_cholesky ? PART_LOWER : PART_UNIT_LOWER, NO_VIEW},
                         (Factor){U, PART_UPPER, NO_VIEW}, residual));
    if (is_cholesky)
        blas_fill(cx->bulk, A.local, matrix_mask(A, PART_BELOW, 0, 0), 0);
    return task_judge(task, relative_to(residual_norm(system, residual), norm) / lapack_unit(system),
                      CHECK_LIMIT);
}

Status check_inverse_fully(System *system)
{
    Task *task = system->task;
    const Matrix X = system->A;
    if (task->request->verify != VERIFY_FULL)
        return STATUS_OK;
    const Matrix A = task_matrix(task, task->type, X.rows, X.rows);
    const Matrix residual = task_matrix(task, task->type, X.rows, X.rows);
    TRY(system_load(system, A));
    blas_copy_part(task->cx->bulk, A.local, matrix_mask(A, PART_UNIT, 0, 0), residual.local);
    TRY(subtract_product(task->cx, (Factor){X, PART_ALL, NO_VIEW}, (Factor){A, PART_ALL, NO_VIEW}, residual));
    const double norm = matrix_one_norm(system, A), inverse_norm = matrix_one_norm(system, X);
    return task_judge(task, residual_norm(system, residual) / (norm * inverse_norm) / lapack_unit(system),
                      CHECK_LIMIT);
}
