/* The checks of `predict`, all on the scaled problem. y stands for the system's probes here. */
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/prediction/prediction.h"

#include <float.h>
#include <stdlib.h>

static void record(Prediction *prediction, double error, double allowance)
{
    prediction->ratio = larger(prediction->ratio, check_ratio(error, allowance));
}

static Scalar dot(const Scalar *a, const Scalar *b, Index count)
{
    Scalar sum = 0;
    for (Index i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* A combination x of the columns of B, for which K Z R x = B x and Z^H B x = R x. */
typedef struct {
    Scalar *x, *R_x, *B_x, *Z_R_x;
    double size;      /* of L^-1 B x, were nothing to cancel */
    double allowance; /* for an entry of K Z R x - B x, or a probe of it */
} Combination;

static void combine(const Prediction *prediction, Combination *c)
{
    const Fit *fit = &prediction->fit;
    const System *system = &prediction->system;
    double of_Z = c->size = 0;
    for (Index j = 0; j < fit->columns; j++)
        c->size += cabs(c->x[j]) * fit->R_lengths[j];
    for (Index j = 0; j < fit->depth; j++)
        of_Z += cabs(c->R_x[j]) * fit->Z_lengths[j];
    for (Index i = 0; i < prediction->task->rows; i++) {
        c->B_x[i] = dot(fit->B + i * fit->columns, c->x, fit->columns);
        c->Z_R_x[i] = dot(fit->Z + i * fit->depth, c->R_x, fit->depth);
    }
    c->allowance = solution_noise(system) * (of_Z + c->size / sqrt(system->sizes.norm));
}

/* Then B x is the residual of the trend, and Z R x the weights. */
static void combine_as_fitted(const Prediction *prediction, Combination *c)
{
    const Index p = prediction->terms;
    for (Index j = 0; j <= p; j++) {
        c->x[j] = j < p ? -prediction->fit.beta[j] : 1;
        c->R_x[j] = j < p ? 0 : fit_residual(prediction);
    }
    combine(prediction, c);
}

static void combine_at_random(const Prediction *prediction, Combination *c)
{
    const Fit *fit = &prediction->fit;
    for (Index j = 0; j < fit->columns; j++)
        c->x[j] = fit->R_lengths[j] > 0 ? probe_entry(0, j) / fit->R_lengths[j] : 0;
    for (Index i = 0; i < fit->depth; i++)
        c->R_x[i] = dot(fit->R + i * fit->columns, c->x, fit->columns);
    combine(prediction, c);
}

static void check_combination(Prediction *prediction, const Combination *c)
{
    const Fit *fit = &prediction->fit;
    const System *system = &prediction->system;
    const Index n = prediction->task->rows;
    for (int v = 0; v < THIN_VECTORS; v++)
        record(prediction,
               cabs(dot(system->probes.left + v * n, c->Z_R_x, n) - dot(system->probes.y + v * n, c->B_x, n)),
               c->allowance);
    for (Index j = 0; j < fit->depth; j++) {
        Wide gap = -c->R_x[j];
        for (Index i = 0; i < n; i++)
            gap += conj(fit->Z[i * fit->depth + j]) * c->B_x[i];
        record(prediction, (double)cabsl(gap),
               solution_noise(system) / sqrt(system->sizes.norm) * fit->Z_lengths[j] * c->size);
    }
}

/* Of 2 N + 2 (p + 1) entries. */
static Combination combination_in(const Prediction *prediction, Scalar *space)
{
    const Index columns = prediction->fit.columns, n = prediction->task->rows;
    return (Combination){space, space + columns, space + 2 * columns, .Z_R_x = space + 2 * columns + n};
}

Status check_fit(Prediction *prediction)
{
    Context *cx = prediction->task->cx;
    const System *system = &prediction->system;
    Scalar *space =
        allocate(cx->fault, THIN_VECTORS * system->A.rows + 2 * prediction->fit.columns, sizeof *space);
    if (agree(cx) == STATUS_OK && space) {
        prediction->ratio = cholesky_ratio(system, false, prediction->probed_L, space);
        Combination c = combination_in(prediction, space);
        combine_as_fitted(prediction, &c);
        check_combination(prediction, &c);
        combine_at_random(prediction, &c);
        check_combination(prediction, &c);
    }
    free(space);
    return agree(cx);
}

TargetProbes target_probes_create(const Prediction *prediction, Index count)
{
    const Fit *fit = &prediction->fit;
    const Index n = prediction->task->rows;
    Fault *fault = prediction->task->cx->fault;
    const TargetProbes probes = {
        allocate(fault, THIN_VECTORS * count, sizeof(Scalar)),
        allocate(fault, THIN_VECTORS * count, sizeof(Scalar)),
        allocate(fault, THIN_VECTORS * fit->depth, sizeof(Scalar)),
        allocate(fault, THIN_VECTORS * n, sizeof(Scalar)),
        {allocate(fault, count, sizeof(double)), allocate(fault, count, sizeof(double))},
        {allocate(fault, count, sizeof(double)), allocate(fault, count, sizeof(double))}};
    for (int v = 0; v < THIN_VECTORS && !faulted(fault); v++) {
        Scalar *x = probes.x + v * fit->depth;
        for (Index j = 0; j < fit->depth; j++)
            x[j] = probe_entry(v, j) / fit->Z_lengths[j];
        for (Index i = 0; i < n; i++)
            probes.Z_x[v * n + i] = conj(dot(fit->Z + i * fit->depth, x, fit->depth));
    }
    return probes;
}

void target_probes_destroy(TargetProbes *probes)
{
    void *const arrays[] = {probes->probed_C,     probes->probed,       probes->x,
                            probes->Z_x,          probes->of_C.largest, probes->of_C.sums,
                            probes->of_W.largest, probes->of_W.sums};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

/* A far target's covariances may underflow, and no rounding error is smaller than that. */
static double covariance_length(const Prediction *prediction, TargetProbes probes, Index t)
{
    const double least = type_is_double(prediction->task->type) ? DBL_MIN : FLT_MIN;
    return norms_length(probes.of_C, t) + least / type_epsilon(prediction->task->type);
}

void check_products(Prediction *prediction, TargetProbes probes, Matrix C, const Scalar *P)
{
    const Task *task = prediction->task;
    const Index depth = prediction->fit.depth;
    matrix_norms(task->cx, C, MASK_ALL, FOR_COLUMNS, NULL, probes.of_C);
    if (prediction->own->has_variance)
        matrix_apply(task->cx, C, MASK_ALL, FOR_COLUMNS, prediction->system.probes.y, probes.probed_C);
    matrix_apply(task->cx, C, MASK_ALL, FOR_COLUMNS, probes.Z_x, probes.probed);
    const double noise = sqrt((double)C.rows * (double)depth) * type_epsilon(task->type);
    for (Index t = 0; t < C.columns; t++)
        for (int v = 0; v < THIN_VECTORS; v++)
            record(prediction,
                   cabs(dot(P + t * depth, probes.x + v * depth, depth) -
                        conj(probes.probed[v * C.columns + t])),
                   noise * covariance_length(prediction, probes, t));
}

void check_whitened(Prediction *prediction, TargetProbes probes, Matrix W)
{
    const System *system = &prediction->system;
    const double norm = system->sizes.norm;
    matrix_apply(system->task->cx, W, MASK_ALL, FOR_COLUMNS, prediction->probed_L, probes.probed);
    matrix_norms(system->task->cx, W, MASK_ALL, FOR_COLUMNS, NULL, probes.of_W);
    for (Index at = 0; at < THIN_VECTORS * W.columns; at++) {
        const Index t = at % W.columns;
        record(prediction, cabs(probes.probed[at] - probes.probed_C[at]),
               solution_noise(system) * (norms_length(probes.of_W, t) / sqrt(norm) +
                                         covariance_length(prediction, probes, t) / norm));
    }
}

/* K w + F beta - y, entry by entry. */
static Status check_fully(Prediction *prediction)
{
    Task *task = prediction->task;
    System *system = &prediction->system;
    const Index n = task->rows;
    Scalar *space = task_array(task, 2 * n + 2 * prediction->fit.columns, sizeof *space);
    TRY(system_load_scaled(system, system->A));
    Combination c = combination_in(prediction, space);
    combine_as_fitted(prediction, &c);
    for (Index at = 0; at < THIN_VECTORS * n; at++)
        system->work[0][at] = at < n ? c.Z_R_x[at] : 0;
    matrix_apply(task->cx, system->A, MASK_ALL, FOR_ROWS, system->work[0], system->work[1]);
    Check *check = &task->outcome->check;
    check->has_max_deviation = true;
    for (Index i = 0; i < n; i++) {
        const double error = cabs(system->work[1][i] - c.B_x[i]);
        record(prediction, error, c.allowance);
        check->max_deviation =
            larger(check->max_deviation, (double)(error * system->scaling.rows.back[i] /
                                                  prediction->fit.scales[prediction->terms]));
    }
    return STATUS_OK;
}

Status prediction_judge(Prediction *prediction)
{
    if (system_is_checked_in_full(&prediction->system))
        TRY(check_fully(prediction));
    const Status status = task_judge(prediction->task, prediction->ratio, CHECK_LIMIT);
    if (system_is_stored(&prediction->system))
        factors_excuse_full_check(prediction->task);
    return status;
}
