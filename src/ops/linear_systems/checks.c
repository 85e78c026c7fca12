#include "ops/linear_systems/checks.h"

#include "matrix/mirror.h"
#include "matrix/permute.h"
#include "matrix/slabs/iterator.h"
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/retries.h"
#include "pblas/product.h"

#include <float.h>

double probe_noise(const System *system)
{
    const Index longer = index_max(system->A.rows, system->A.columns);
    return sqrt((double)longer) * type_epsilon(system->precision) * system->sizes.norm;
}

double solution_noise(const System *system)
{
    return probe_noise(system) * fmin(1, 0.125 + 16 / sqrt((double)system->A.rows));
}

static double smallest_of(const double *values, Index count)
{
    double smallest = INFINITY;
    for (Index i = 0; i < count; i++)
        smallest = fmin(smallest, values[i]);
    return smallest;
}

static Status blame_range(Task *task)
{
    fault_clear(task->cx->fault);
    return fault_set(
        task->cx->fault, STATUS_CHECK_FAILED,
        "the result lies below the number range of %s, where underflow takes its digits, and was not "
        "written; rescale the input with --scale%s",
        type_name(task->type),
        type_is_double(task->type) ? "" : MARKED(", or use double precision with --type"));
}

static void rescale(const ScaledResult *result, const double *rows, const double *columns)
{
    if (result->is_scaled)
        matrix_scale(result->system->task->cx, result->X, PART_ALL, rows, columns);
}

Status check_and_unscale(const ScaledResult *result)
{
    Task *task = result->system->task;
    Context *cx = task->cx;
    const Matrix X = result->X;
    const bool is_checked = task->settings->verify != VERIFY_OFF;
    const bool may_underflow =
        smallest_of(result->rows.by, X.rows) * smallest_of(result->columns.by, X.columns) <
        sqrt(type_is_double(task->type) ? DBL_MIN : FLT_MIN);
    bool was_right = false;
    if (is_checked ? may_underflow : system_may_retry(result->system)) {
        was_right = task_worst_ratio(task, result->measure(result->state)) < CHECK_LIMIT;
        TRY(agree(cx));
        if (!was_right && !is_checked)
            return fault_set(cx->fault, STATUS_CHECK_FAILED, "the result would fail its check");
    }
    TRY(context_enter(cx, STAGE_COMPUTE));
    rescale(result, result->rows.by, result->columns.by);
    TRY(context_enter(cx, STAGE_VERIFY));
    task_expose_to_damage(task, X);
    if (result->is_scaled || result->may_overflow)
        TRY(task_require_finite_result(task, X));
    if (!is_checked)
        return STATUS_OK;
    rescale(result, result->rows.back, result->columns.back);
    const Status status = task_judge(task, result->measure(result->state), CHECK_LIMIT);
    if (status == STATUS_CHECK_FAILED && was_right)
        return blame_range(task);
    rescale(result, result->rows.by, result->columns.by);
    return status;
}

/* y^T T */
static void probe_factor(Context *cx, Triangular T, const Scalar *y, Scalar *product)
{
    matrix_apply(cx, T.matrix, matrix_mask(T.matrix, T.part, 0, 0), FOR_COLUMNS, y, product);
}

/* Borrowed factors lack the scales that the probes have. */
static double probe_scale(const System *system, Index at)
{
    return system->factors.is_unscaled ? system->scaling.rows.by[at % system->A.rows] : 1;
}

double cholesky_ratio(const System *system, bool is_transposed, Scalar *half, Scalar *other)
{
    const Index count = THIN_VECTORS * system->A.rows;
    const PLUQ held = factors_triangles(&system->factors), F = is_transposed ? pluq_transposed(held) : held;
    const Scalar *whole = is_transposed ? system->probes.right : system->probes.left;
    for (Index at = 0; at < count; at++)
        other[at] = system->probes.y[at] * probe_scale(system, at);
    probe_factor(system->task->cx, F.lower, other, half);
    probe_factor(system->task->cx, F.upper, half, other);
    double ratio = 0;
    for (Index at = 0; at < count; at++)
        ratio = larger(ratio, check_ratio(scalar_modulus(other[at] * probe_scale(system, at) - whole[at]),
                                          probe_noise(system)));
    return ratio;
}

double quadratic_rounding(const System *system, ScalarType precision)
{
    return fmin(CHECK_LIMIT * type_epsilon(precision) / system->diagnostics.rcond, 1e-3);
}

static bool growth_explains(System *system, double ratio)
{
    const Matrix A = system->A;
    if (ratio < CHECK_LIMIT || !system->factors.method->exchanges || system->scaling.is_applied)
        return false;
    matrix_norms(system->task->cx, A, matrix_mask(A, PART_UPPER, 0, 0), FOR_ROWS, NULL, system->norms);
    return ratio < largest_of(system->norms.sums, A.rows) / system->sizes.norm;
}

Status check_and_diagnose_factors(System *system, bool *is_undecided)
{
    Task *task = system->task;
    const Probes *probes = &system->probes;
    const bool is_checked = task->settings->verify != VERIFY_OFF;
    ProbeTest test = {probes->z, probes->right, probes->are_held ? probes->held : NO_VIEW,
                      .work = system->work[1]};
    if (task->rows == task->columns)
        TRY(diagnose_factors_testing(system, is_checked ? &test : NULL));
    else if (is_checked)
        pluq_test_probes(task->cx, factors_triangles(&system->factors), &test, system->work[0]);
    if (!is_checked)
        return STATUS_OK;

    const double ratio = task_worst_ratio(task, check_ratio(test.error, probe_noise(system)));
    /* Whatever overflowed in the user's units has spoilt the product. */
    if (system->scaling.is_applied && !(ratio < CHECK_LIMIT))
        TRY(task_require_finite_result(task, system->A));
    *is_undecided = growth_explains(system, ratio);
    return *is_undecided ? agree(task->cx) : task_judge(task, ratio, CHECK_LIMIT);
}

/* Norms A's rows or columns with one weight on every entry, and gives the largest sum. */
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

double lapack_unit(const System *system)
{
    return (double)index_max(system->A.rows, system->A.columns) * type_epsilon(system->precision);
}

/* In the probe's place the residual must be as strict as the probe. */
static double probe_unit(const System *system)
{
    return probe_noise(system) / system->sizes.norm;
}

static Status judge_factors(System *system, Matrix residual, double unit)
{
    Context *cx = system->task->cx;
    const PLUQ F = factors_triangles(&system->factors);
    TRY(system_load(system, residual));
    const long double norm = matrix_norm(system, residual, FOR_COLUMNS);
    if (F.row_order)
        TRY(matrix_permute_rows(cx, residual, F.row_order));
    /* The product needs an upper factor that is distributed by rows, which L^H is only once it is written
     * out. */
    const bool is_lower = system->factors.triangle == PART_LOWER;
    if (is_lower)
        matrix_mirror(cx, matrix_transposed(system->A), NULL);
    TRY(pblas_subtract_lu(cx, F.lower, is_lower ? triangular_of(system->A, PART_UPPER) : F.upper,
                          submatrix_whole(residual)));
    if (is_lower)
        matrix_fill(cx, system->A, PART_ABOVE, 0);
    return task_judge(system->task, relative_ratio(residual_norm(system, residual), norm, unit), CHECK_LIMIT);
}

/* Of an LU that no memory was set aside for: each slab of the residual is measured and dropped. */
static Status judge_factors_in_slabs(System *system, Matrix residual)
{
    Context *cx = system->task->cx;
    Check *check = &system->task->outcome->check;
    const PLUQ F = factors_triangles(&system->factors);
    TRY(agree(cx));
    TRY(system_load(system, residual));
    TRY(matrix_permute_rows(cx, residual, F.row_order));
    long double norm = 0;
    double error = 0, deviation = 0;
    SlabIterator iterator = slab_iterator(cx, residual);
    iterator.group = residual.layout.ranks; /* so that a slab is a matrix of its own */
    iterator.reserve = pblas_triangular_bytes(cx, residual);
    iterator.share = system_is_out_of_core(system) ? 1.0 / 3 : 1;
    while (slab_next(&iterator)) {
        const Matrix part = slab_matrix(iterator.slab);
        norm = fmaxl(norm, matrix_norm(system, part, FOR_COLUMNS));
        pblas_subtract_lu(cx, F.lower, F.upper, submatrix_of_slab(iterator.slab));
        error = larger(error, residual_norm(system, part));
        deviation = larger(deviation, check->max_deviation);
    }
    TRY(agree(cx));
    check->max_deviation = deviation;
    return task_judge(system->task, relative_ratio(error, norm, probe_unit(system)), CHECK_LIMIT);
}

Status check_factors_fully(System *system, bool is_undecided)
{
    Task *task = system->task;
    const bool is_full = task->settings->verify == VERIFY_FULL;
    if (!is_full && !is_undecided)
        return STATUS_OK;
    const Matrix A = system->A;
    Matrix residual =
        is_full ? system_twin(system, task->type)
                : matrix_create_out_of_core(task->cx, task->type, A.rows, A.columns, A.layout.block, true);
    const Status status =
        is_full ? judge_factors(system, residual, is_undecided ? probe_unit(system) : lapack_unit(system))
                : judge_factors_in_slabs(system, residual);
    matrix_destroy(&residual);
    return status;
}
