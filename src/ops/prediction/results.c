/* The results of `predict`, in the user's units. */
#include "ops/linear_systems/checks.h"
#include "ops/prediction/prediction.h"

#include <float.h>
#include <string.h>

static ScalarType type_of_output(const Task *task, PredictOutput output)
{
    return output == OUTPUT_VARIANCE || output == OUTPUT_STANDARD_ERRORS ? type_real(task->type) : task->type;
}

static PredictOutput main_output(const PredictSettings *own)
{
    return own->has_main ? own->main : own->has_targets ? OUTPUT_MEAN : OUTPUT_WEIGHTS;
}

void prediction_foresee(const Prediction *prediction)
{
    Task *task = prediction->task;
    const Index T = prediction->targets, p = prediction->terms;
    const Index lengths[OUTPUT_COUNT] = {T, prediction->own->has_variance ? T : 0, T, task->rows, p, p};
    int count = 1;
    for (PredictOutput output = 0; output < OUTPUT_COUNT; output++)
        task_foresee(task, output == main_output(prediction->own) ? 0 : count++,
                     (DatasetShape){lengths[output] > 0 ? task->operation->datasets[output].name : NULL,
                                    type_of_output(task, output), lengths[output], 1});
}

static Dataset vector_of(const Prediction *prediction, PredictOutput output, Index count,
                         const Labels *labels)
{
    Task *task = prediction->task;
    const ScalarType type = type_of_output(task, output);
    return (Dataset){.name = task->operation->datasets[output].name,
                     .dimensions = 1,
                     .values = task_array(task, count, type_size(type)),
                     .type = type,
                     .rows = count,
                     .columns = 1,
                     .labels = {.rows = labels}};
}

static void put(const Task *task, const Dataset *vector, Index at, Wide value)
{
    const WideReal most = type_is_double(vector->type) ? DBL_MAX : FLT_MAX;
    if (fabsl(creall(value)) <= most && fabsl(cimagl(value)) <= most)
        scalar_put(vector->type, (void *)vector->values, at, (Scalar)value + 0);
    else
        fault_set(task->cx->fault, STATUS_NO_RESULT,
                  "the result overflows %s at entry %s of %s; rescale the input%s", type_name(vector->type),
                  name_or_number(vector->labels.rows, at).text, vector->name,
                  type_is_double(vector->type) ? "" : MARKED(", or use double precision with --type"));
}

static void put_weights(const Prediction *prediction, const Dataset *weights)
{
    const Fit *fit = &prediction->fit;
    const WideReal residual = fit_residual(prediction) / fit->scales[prediction->terms];
    for (Index i = 0; i < weights->rows; i++)
        put(prediction->task, weights, i,
            residual * prediction->system.scaling.rows.by[i] * fit->Z[(i + 1) * fit->depth - 1]);
}

static WideReal length_of(const Scalar *values, Index count)
{
    WideReal square = 0;
    for (Index i = 0; i < count; i++)
        square += wide_square(values[i]);
    return sqrtl(square);
}

/* The first coefficient is the trend where all regressors are 0. `space` has 2 p entries. */
static void put_coefficients(const Prediction *prediction, const Dataset *coefficients, const Dataset *errors,
                             Scalar *space)
{
    const Task *task = prediction->task;
    const Fit *fit = &prediction->fit;
    const Index p = prediction->terms;
    Scalar *f = space, *a = space + p;
    for (Index j = 1; j < p; j++) {
        f[j] = (Scalar)(-fit->scales[j] * ((Wide)fit->origins[j].value + fit->origins[j].remainder));
        put(task, coefficients, j, fit->beta[j] * (fit->scales[j] / fit->scales[p]));
        put(task, errors, j, fit->scales[j] * length_of(fit->R_inverse + j * p, p));
    }
    f[0] = (double)fit->scales[0];
    put(task, coefficients, 0, fit_at(prediction, f, a));
    put(task, errors, 0, length_of(a, p));
}

/* Covariances that come in single precision have its rounding errors in any working type. */
static ScalarType coarsest_precision(const Prediction *prediction)
{
    static const int inputs[] = {0, INPUT_AT, INPUT_VARIANCE};
    const Task *task = prediction->task;
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (task->sources[inputs[i]] && !type_is_double(task_operand(task, inputs[i])->type))
            return task_operand(task, inputs[i])->type;
    return prediction->system.precision;
}

static void put_variances(const Prediction *prediction, const Dataset *variances)
{
    const Task *task = prediction->task;
    const double rounding = quadratic_rounding(&prediction->system, coarsest_precision(prediction));
    for (Index t = 0; t < prediction->targets; t++) {
        const double own =
            prediction->variances.values ? creal(prediction->variances.values[t]) : prediction->own->variance;
        const double variance = own - prediction->explained[t] + prediction->uncertain[t];
        if (variance < -rounding * own)
            fault_set(
                task->cx->fault, STATUS_NO_RESULT,
                "the variance of target %s is %.6g, which is negative beyond rounding: its covariances in %s "
                "are "
                "too large for its own variance, %.6g; --variance should be the covariance of a target with "
                "itself, and K and --at should come from one model, in the same units",
                name_or_number(variances->labels.rows, t).text, variance, task_operand(task, INPUT_AT)->name,
                own);
        put(task, variances, t, variance < 0 ? 0 : variance);
    }
}

/* A complex normal distribution is taken to be circular. */
static void record_likelihoods(const Prediction *prediction)
{
    const Task *task = prediction->task;
    const Fit *fit = &prediction->fit;
    const Index p = prediction->terms;
    const bool is_complex = type_is_complex(task->type);
    const WideReal log_constant = log(is_complex ? M_PI : 2 * M_PI), half = is_complex ? 1 : 0.5;
    const WideReal residual = fit_residual(prediction) / fit->scales[p];
    const WideReal likelihood = -half * ((WideReal)task->rows * log_constant +
                                         prediction->system.diagnostics.log_abs_det + residual * residual);
    WideReal log_det_S = 0;
    for (Index j = 0; j < p; j++)
        log_det_S += 2 * logl(creal(fit->R[j * fit->columns + j]) / fit->scales[j]);
    facts_set_real(&task->outcome->result, "log_likelihood", (double)likelihood);
    facts_set_real(&task->outcome->result, "restricted_log_likelihood",
                   (double)(likelihood + half * ((WideReal)p * log_constant - log_det_S)));
}

/* None for regressors without names. */
static Labels name_terms(const Prediction *prediction)
{
    const Task *task = prediction->task;
    const Labels *regressors = prediction->terms > 1 ? task_operand(task, INPUT_TREND)->labels.columns : NULL;
    Labels names = {0};
    for (Index j = 0; j < prediction->terms && (regressors || prediction->terms == 1); j++) {
        const char *name = j == 0 ? "intercept" : label_at(regressors, j - 1);
        labels_add(task->cx->fault, &names, name, strlen(name));
    }
    return names;
}

/* Those that are not asked for stay without a name. */
static Status fill_datasets(const Prediction *prediction, const Labels *terms, Dataset all[OUTPUT_COUNT])
{
    Task *task = prediction->task;
    const Index p = prediction->terms, count = prediction->targets;
    const Labels *observations = task->labels.rows ? task->labels.rows : task->labels.columns;
    const Labels *targets = count > 0 ? task_operand(task, INPUT_AT)->labels.columns : NULL;
    if (!targets && prediction->own->has_trend_at)
        targets = task_operand(task, INPUT_TREND_AT)->labels.rows;
    if (count > 0) {
        all[OUTPUT_MEAN] = vector_of(prediction, OUTPUT_MEAN, count, targets);
        all[OUTPUT_EFFECTS] = vector_of(prediction, OUTPUT_EFFECTS, count, targets);
    }
    if (prediction->own->has_variance)
        all[OUTPUT_VARIANCE] = vector_of(prediction, OUTPUT_VARIANCE, count, targets);
    all[OUTPUT_WEIGHTS] = vector_of(prediction, OUTPUT_WEIGHTS, task->rows,
                                    observations ? observations : task_operand(task, INPUT_Y)->labels.rows);
    all[OUTPUT_COEFFICIENTS] = vector_of(prediction, OUTPUT_COEFFICIENTS, p, terms);
    all[OUTPUT_STANDARD_ERRORS] = vector_of(prediction, OUTPUT_STANDARD_ERRORS, p, terms);
    Scalar *space = task_array(task, 2 * p, sizeof *space);
    TRY(agree(task->cx));

    for (Index t = 0; t < count; t++) {
        put(task, &all[OUTPUT_MEAN], t, prediction->means[t]);
        put(task, &all[OUTPUT_EFFECTS], t, prediction->effects[t]);
    }
    if (prediction->own->has_variance)
        put_variances(prediction, &all[OUTPUT_VARIANCE]);
    put_weights(prediction, &all[OUTPUT_WEIGHTS]);
    if (p > 0)
        put_coefficients(prediction, &all[OUTPUT_COEFFICIENTS], &all[OUTPUT_STANDARD_ERRORS], space);
    return agree(task->cx);
}

Status prediction_deliver(const Prediction *prediction)
{
    const PredictOutput first = main_output(prediction->own);
    Labels terms = name_terms(prediction);
    Dataset all[OUTPUT_COUNT] = {0};
    record_likelihoods(prediction);
    Status status = fill_datasets(prediction, axis_labels(&terms, NULL).rows, all);
    Dataset ordered[OUTPUT_COUNT] = {all[first]};
    int count = 1;
    for (PredictOutput output = 0; output < OUTPUT_COUNT; output++)
        if (output != first && all[output].name)
            ordered[count++] = all[output];
    if (status == STATUS_OK)
        status = task_deliver(prediction->task, ordered, count);
    labels_destroy(&terms);
    return status;
}
