#include "ops/spectra/metric.h"

#include "linalg/linear_systems/cholesky.h"
#include "linalg/linear_systems/pluq.h"
#include "linalg/spectra/pencil.h"
#include "ops/matching.h"
#include "ops/spectra/eigh_check.h"
#include "ops/spectra/hermitian_operand.h"
#include "runtime/progress_span.h"

#include <inttypes.h>
#include <string.h>

enum { POWER_STEPS = 3 };

static const SourceInfo *info_of(const Task *task)
{
    return task_operand(task, 1);
}

/* An axis without labels comes first: it is refused if the other's labels stand in another order. */
static Status match_labels(Task *task)
{
    const Source *given = task->sources[1];
    const bool has_columns = given->info.labels.columns;
    const Along first = has_columns ? ALONG_ROWS : ALONG_COLUMNS,
                second = has_columns ? ALONG_COLUMNS : ALONG_ROWS;
    TRY(task_match(task, &task->sources[1], first, first));
    TRY(task_match(task, &task->sources[1], second, second));
    if (task->sources[1] == given || (!given->info.factor && task->settings->triangle == TRIANGLE_BOTH))
        return STATUS_OK;
    return fault_set(task->cx->fault, STATUS_INPUT,
                     "%s has the labels of %s in another order, and %s; sort both alike", given->info.name,
                     task_operand(task, 0)->name,
                     given->info.factor ? "is factored already" : "only one triangle is read");
}

Status metric_accept(Task *task)
{
    const SourceInfo *info = info_of(task);
    if (info->factor && info->factor->is_permuted)
        return fault_set(
            task->cx->fault, STATUS_INPUT,
            "%s holds an LU factorization; give the matrix B itself, or what `cholesky` makes of it",
            info->name);
    if (info->rows != task->rows || info->columns != task->rows)
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "%s is %" PRId64 " x %" PRId64 ", but must be square and of order %" PRId64
                         ", as %s is%s",
                         info->name, info->rows, info->columns, task->rows, task_operand(task, 0)->name,
                         info->advice.square);
    if (info->factor && type_is_double(task->type) && !type_is_double(info->type))
        notes_add(task->cx->warnings,
                  "%s was factored in single precision, so the result has no more than that", info->name);
    return match_labels(task);
}

Status metric_create(Metric *metric, Task *task)
{
    const Index n = task->rows, set = THIN_VECTORS * n;
    double *scales = task_array(task, 2 * n, sizeof *scales);
    Scalar *sets = task_array(task, 5 * set, sizeof *sets);
    TRY(agree(task->cx));
    *metric =
        (Metric){task,      .scales = scales,      .inverse_scales = scales + n,
                 .z = sets, .B_image = sets + set, .work = {sets + 2 * set, sets + 3 * set, sets + 4 * set}};
    for (Index at = 0; at < set; at++)
        sets[at] = probe_entry((int)(at / n), at % n);
    return info_of(task)->factor ? source_require_intact(task->cx, task->sources[1]) : STATUS_OK;
}

/* `roots` are those of B's diagonal, roughly. */
static void choose_scales(const Metric *metric, const double *roots)
{
    for (Index i = 0; i < metric->task->rows; i++) {
        metric->scales[i] = scale_to_one(roots[i] / sqrt(2), metric->task->type);
        metric->inverse_scales[i] = 1 / metric->scales[i];
    }
}

static Status load_factor(Metric *metric, Matrix U, Norms columns)
{
    Task *task = metric->task;
    const bool is_lower = info_of(task)->factor->is_lower;
    TRY(task_load_plain(task, 1, is_lower, U));
    if (is_lower)
        matrix_conjugate(task->cx, U);
    matrix_norms(task->cx, U, MASK_ALL, FOR_COLUMNS, NULL, columns);
    choose_scales(metric, columns.largest);
    matrix_scale(task->cx, U, PART_ALL, NULL, metric->scales);
    return agree(task->cx);
}

Status metric_load(Metric *metric, Matrix into, Norms rows)
{
    Task *task = metric->task;
    if (info_of(task)->factor)
        return load_factor(metric, into, rows);
    TRY(task_load_hermitian(task, 1, into, rows));
    matrix_diagonal(task->cx, into, metric->work[0]);
    for (Index i = 0; i < task->rows; i++)
        rows.largest[i] = sqrt(fabs(creal(metric->work[0][i])));
    choose_scales(metric, rows.largest);
    matrix_scale(task->cx, into, PART_ALL, metric->scales, metric->scales);
    return agree(task->cx);
}

/* Each overwrites THIN_VECTORS vectors with their products, and may use the first set of workspace. */
typedef void Operator(const Metric *metric, Matrix M, Scalar *x);

static void copy_set(const Metric *metric, const Scalar *from, Scalar *to)
{
    memcpy(to, from, (size_t)(THIN_VECTORS * metric->task->rows) * sizeof *to);
}

static void times_matrix(const Metric *metric, Matrix M, Scalar *x)
{
    copy_set(metric, x, metric->work[0]);
    matrix_apply(metric->task->cx, M, MASK_ALL, FOR_ROWS, metric->work[0], x);
}

static void times_adjoint(const Metric *metric, Matrix M, Scalar *x)
{
    times_matrix(metric, matrix_conjugated(matrix_transposed(M)), x);
}

static void times_factors(const Metric *metric, Matrix U, Scalar *x)
{
    times_matrix(metric, U, x);
    times_adjoint(metric, U, x);
}

static void times_inverse(const Metric *metric, Matrix U, Scalar *x)
{
    ProgressSpan span;
    progress_open(metric->task->cx, &span, SILENCE);
    pluq_solve_vectors(metric->task->cx, pluq_of_cholesky(U, PART_UPPER), x);
    progress_close(metric->task->cx, &span);
}

/* Scales each vector to length 1, and returns the longest that there was. */
static double normalize(Scalar *x, Index length)
{
    double longest = 0;
    for (int v = 0; v < THIN_VECTORS; v++, x += length) {
        const double size = probe_length(x, length);
        for (Index i = 0; size > 0 && i < length; i++)
            x[i] /= size;
        longest = larger(longest, size);
    }
    return longest;
}

/* From below, by the power method. `image` may be NULL, or gets the first product, which is with z. */
static double estimate_norm(const Metric *metric, Operator *apply, Matrix M, Scalar *image)
{
    Scalar *x = metric->work[1];
    double norm = 0;
    copy_set(metric, metric->z, x);
    for (int step = 0; step < POWER_STEPS; step++) {
        apply(metric, M, x);
        if (image && step == 0)
            copy_set(metric, x, image);
        norm = normalize(x, M.rows);
    }
    return norm;
}

static Status factor(Metric *metric)
{
    Task *task = metric->task;
    Index minor = 0;
    TRY(cholesky(task->cx, metric->U, PART_UPPER, &minor));
    if (minor == 0)
        return STATUS_OK;
    facts_set_integer(&task->outcome->result, "failed_minor", minor);
    return fault_set(task->cx->fault, STATUS_NO_RESULT,
                     "%s is not positive definite: its leading minor of order %" PRId64
                     " is not positive. If %s is, exchange the two: the eigenvalues are then the reciprocals",
                     info_of(task)->name, minor, task_operand(task, 0)->name);
}

Status metric_factor(Metric *metric)
{
    Task *task = metric->task;
    const bool is_stored = info_of(task)->factor;
    metric->B_norm =
        estimate_norm(metric, is_stored ? times_factors : times_matrix, metric->U, metric->B_image);
    if (!is_stored)
        TRY(factor(metric));
    metric->inverse_norm = estimate_norm(metric, times_inverse, metric->U, NULL);
    TRY(agree(task->cx));
    const double rcond = isfinite(metric->inverse_norm) ? 1 / metric_condition(metric) : 0;
    facts_set_real(&task->outcome->result, "rcond", rcond);
    if (!comm_any(task->cx->comm, rcond < type_epsilon(task->type)))
        return STATUS_OK;
    return fault_set(
        task->cx->fault, STATUS_NO_RESULT,
        "%s is singular to working precision (rcond %.2g), so no eigenvalue would have a sure digit. "
        "If %s is positive definite, exchange the two: the eigenvalues are then the reciprocals",
        info_of(task)->name, rcond, task_operand(task, 0)->name);
}

static void probe_reduction(Metric *metric, Matrix C, const Scalar *A_image)
{
    Scalar *x = metric->work[1];
    copy_set(metric, metric->z, x);
    times_factors(metric, metric->U, x);
    metric->factor_error = largest_difference(x, metric->B_image, C.rows);
    copy_set(metric, metric->z, x);
    times_matrix(metric, metric->U, x);
    times_matrix(metric, C, x);
    times_adjoint(metric, metric->U, x);
    metric->reduction_error = largest_difference(x, A_image, C.rows);
}

Status metric_reduce(Metric *metric, Matrix *A, Damage damage)
{
    Task *task = metric->task;
    metric->A_norm = estimate_norm(metric, times_matrix, *A, metric->work[2]);
    TRY(pencil_reduce(task->cx, metric->U, A));
    if (damage == DAMAGE_REDUCTION)
        matrix_damage(task->cx, *A);
    if (task->settings->verify != VERIFY_OFF)
        probe_reduction(metric, *A, metric->work[2]);
    matrix_scale(task->cx, metric->U, PART_UPPER, NULL, metric->inverse_scales);
    return agree(task->cx);
}

double metric_ratio(const Metric *metric, double reduced_norm)
{
    const double allowance = eigh_noise(metric->task->type, metric->task->rows) * metric->B_norm;
    return larger(
        check_ratio(metric->factor_error, allowance),
        check_ratio(metric->reduction_error, allowance * reduced_norm * sqrt(metric_condition(metric))));
}

/* LAPACK's bound: an eigenvalue w errs by eps (|A| |B^-1| + cond(B) |w|). A diagonal B in mixed units has a
 * large first term only if A's units are others. */
bool metric_warn(const Metric *metric, double least, int exponent)
{
    Task *task = metric->task;
    const double epsilon = type_epsilon(task->type), most = 1 / sqrt(epsilon),
                 condition = metric_condition(metric),
                 doubt = ldexp(epsilon * metric->A_norm * metric->inverse_norm, -exponent);
    const double spread =
        pow(largest_of(metric->scales, task->rows) * largest_of(metric->inverse_scales, task->rows), 2);
    if (condition <= most && (condition * spread <= most || doubt * most <= least))
        return false;
    if (condition > fmin(most, spread))
        notes_add(
            task->cx->warnings,
            "%s is ill-conditioned (rcond %.2g): an eigenvalue may be off by %.1g, and by %.1g of itself",
            info_of(task)->name, 1 / condition, doubt, epsilon * condition);
    else
        notes_add(
            task->cx->warnings,
            "%s is ill-conditioned, as its diagonal spans a factor of %.1g: even the small eigenvalues may "
            "be "
            "off by %.1g. If %s is positive definite, exchange the two: the highest eigenvalues are then "
            "the reciprocals of the lowest, whatever that span",
            info_of(task)->name, spread, doubt, task_operand(task, 0)->name);
    return true;
}
