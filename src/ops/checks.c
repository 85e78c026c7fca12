#include "ops/checks.h"

#include "linalg/hermitian.h"
#include "local/entries.h"
#include "matrix/permute.h"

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

static bool growth_explains(System *system, double ratio)
{
    const Matrix A = system->A;
    if (ratio < CHECK_LIMIT || system->form == FORM_HERMITIAN || system->is_scaled)
        return false;
    matrix_norms(system->task->cx, A, matrix_mask(A, PART_UPPER, 0, 0), FOR_ROWS, NULL, system->norms);
    return ratio < largest_of(system->norms.sums, A.rows) / system->norm;
}

Status check_factors(System *system, bool *is_undecided)
{
    Context *cx = system->task->cx;
    const Matrix A = system->A;
    const Index m = A.rows, depth = index_min(m, A.columns);
    Scalar *half = system->work[0], *whole = system->work[1];
    if (system->task->settings->verify == VERIFY_OFF)
        return STATUS_OK;

    const Matrix U = matrix_leading(A, depth, A.columns);
    matrix_apply(cx, U, matrix_mask(A, PART_UPPER, 0, 0), FOR_ROWS, system->z, half);
    if (system->form == FORM_HERMITIAN)
        matrix_apply(cx, matrix_conjugated(A), matrix_mask(A, PART_UPPER, 0, 0), FOR_COLUMNS, half, whole);
    else
        matrix_apply(cx, matrix_leading(A, m, depth), matrix_mask(A, PART_UNIT_LOWER, 0, 0), FOR_ROWS, half,
                     whole);

    double error = 0;
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < m; i++) {
            const Index row = system->form == FORM_HERMITIAN ? i : system->pivots.permutation[i];
            error = larger(error, scalar_modulus(whole[v * m + i] - system->right[v * m + row]));
        }
    double ratio = isnan(error) ? INFINITY : check_ratio(error, probe_noise(system));
    comm_reduce_all(cx->comm, &ratio, 1, REDUCE_MAX);
    *is_undecided = growth_explains(system, ratio);
    return *is_undecided ? agree(cx) : task_judge(system->task, ratio, CHECK_LIMIT);
}

/* Row i of the inverse solves x^T A = e_i^T, and is held to its own length. */
Status check_inverse(System *system)
{
    Context *cx = system->task->cx;
    const Index n = system->A.rows;
    Scalar *found = system->work[0];
    if (system->task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    matrix_apply(cx, system->A, MASK_ALL, FOR_ROWS, system->right, found);
    matrix_norms(cx, system->A, MASK_ALL, FOR_ROWS, NULL, system->norms);
    double ratio = 0;
    for (Index i = 0; i < n; i++) {
        const double allowance = solution_noise(system) * norms_length(system->norms, i);
        for (int v = 0; v < THIN_VECTORS; v++)
            ratio = larger(ratio,
                           check_ratio(scalar_modulus(found[v * n + i] - system->z[v * n + i]), allowance));
    }
    return task_judge(system->task, ratio, CHECK_LIMIT);
}

/* Norms A's lines with one weight on every entry, and gives the largest sum. */
static double weighted_norm(System *system, Matrix A, Direction direction, double weight)
{
    double *weights = (double *)system->work[1];
    for (Index i = 0; i < index_max(A.rows, A.columns); i++)
        weights[i] = weight;
    matrix_norms(system->task->cx, A, MASK_ALL, direction, weights, system->norms);
    return largest_of(system->norms.sums, direction == FOR_ROWS ? A.rows : A.columns);
}

long double matrix_norm(System *system, Matrix A, Direction direction)
{
    const double norm = weighted_norm(system, A, direction, 1);
    const double shrunken = weighted_norm(system, A, direction, 0x1p-40);
    return isinf(norm) ? shrunken * 0x1p40L : norm;
}

double residual_norm(System *system, Matrix residual)
{
    const double norm = weighted_norm(system, residual, FOR_COLUMNS, 1);
    Check *check = &system->task->outcome->check;
    check->has_max_deviation = true;
    check->max_deviation = largest_of(system->norms.largest, residual.columns);
    return norm;
}

double relative_ratio(double error, long double norm, double unit)
{
    return error == 0 ? 0 : (double)(error / norm / unit);
}

static double lapack_unit(const System *system)
{
    return (double)index_max(system->A.rows, system->A.columns) * type_epsilon(system->precision);
}

Status check_factors_fully(System *system, bool is_undecided)
{
    Task *task = system->task;
    Context *cx = task->cx;
    const Matrix A = system->A;
    const bool is_cholesky = system->form == FORM_HERMITIAN;
    if (task->settings->verify != VERIFY_FULL && !is_undecided)
        return STATUS_OK;
    const Matrix residual = task_matrix(task, task->type, A.rows, A.columns);
    TRY(system_load(system, residual));
    const long double norm = matrix_norm(system, residual, FOR_COLUMNS);
    if (is_cholesky)
        matrix_mirror(cx, A, NULL);
    else
        TRY(matrix_permute_rows(cx, residual, system->pivots.permutation));

    Matrix U = A;
    U.rows = index_min(A.rows, A.columns);
    TRY(subtract_product(cx, (Factor){A, is_cholesky ? PART_LOWER : PART_UNIT_LOWER, NO_VIEW},
                         (Factor){U, PART_UPPER, NO_VIEW}, residual));
    if (is_cholesky)
        local_fill(cx->bulk, A.local, matrix_mask(A, PART_BELOW, 0, 0), 0);
    /* In the probe's place it must be as strict as the probe. */
    const double unit = is_undecided ? probe_noise(system) / system->norm : lapack_unit(system);
    return task_judge(task, relative_ratio(residual_norm(system, residual), norm, unit), CHECK_LIMIT);
}

Status check_inverse_fully(System *system)
{
    Task *task = system->task;
    const Matrix X = system->A;
    if (task->settings->verify != VERIFY_FULL)
        return STATUS_OK;
    const Matrix A = task_matrix(task, task->type, X.rows, X.rows);
    const Matrix residual = task_matrix(task, task->type, X.rows, X.rows);
    TRY(system_load(system, A));
    local_copy_part(task->cx->bulk, A.local, matrix_mask(A, PART_UNIT, 0, 0), residual.local);
    TRY(subtract_product(task->cx, (Factor){X, PART_ALL, NO_VIEW}, (Factor){A, PART_ALL, NO_VIEW}, residual));
    const long double norm = matrix_norm(system, A, FOR_COLUMNS);
    const long double inverse_norm = matrix_norm(system, X, FOR_COLUMNS);
    return task_judge(
        task, relative_ratio(residual_norm(system, residual), norm * inverse_norm, lapack_unit(system)),
        CHECK_LIMIT);
}
