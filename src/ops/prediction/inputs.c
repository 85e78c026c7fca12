/* The inputs of `predict` beside K: their shapes, their labels and their entries. */
#include "base/pairing.h"
#include "operand/fetch.h"
#include "operand/rearranged.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/matching.h"
#include "ops/prediction/prediction.h"
#include "ops/remedies.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SHAPE "%" PRId64 " x %" PRId64

Position name_or_number(const Labels *labels, Index at)
{
    Position name;
    char label[80];
    if (labels) {
        label_shorten(label_at(labels, at), label, sizeof label);
        snprintf(name.text, sizeof name.text, "\"%s\"", label);
    } else {
        snprintf(name.text, sizeof name.text, "%" PRId64 " (counting from 1)", at + 1);
    }
    return name;
}

/* A vector may be a row or a column. */
static Status turn_vector(Task *task, int input, Index rows)
{
    const SourceInfo *info = task_operand(task, input);
    if (info->rows == rows || info->columns != rows || index_min(info->rows, info->columns) != 1)
        return STATUS_OK;
    Source *turned = task_adopt_source(task, source_transposed(task->cx->fault, task->sources[input]));
    TRY(agree(task->cx));
    task->sources[input] = turned;
    return STATUS_OK;
}

static const char *remedy_for_rows(const SourceInfo *info, Index rows)
{
    return info->columns == rows    ? MARKED("; `convert --transpose` turns it")
           : info->rows == rows + 1 ? info->advice.one_row_fewer
                                    : "";
}

static Status match_observations(Task *task, int input, const char *role)
{
    if (!task->sources[input])
        return STATUS_OK;
    TRY(turn_vector(task, input, task->rows));
    const SourceInfo *info = task_operand(task, input);
    if (info->rows == task->rows)
        return task_match(task, &task->sources[input], ALONG_ROWS, ALONG_ROWS);
    const Remedy missing = task_missing_label(task, info);
    return fault_set(
        task->cx->fault, STATUS_INPUT,
        "%s is " SHAPE ", so %s needs %" PRId64 " rows, one for each observation, but %s is " SHAPE "%s",
        task_operand(task, 0)->name, task->rows, task->rows, role, task->rows, info->name, info->rows,
        info->columns, *missing.text ? missing.text : remedy_for_rows(info, task->rows));
}

static Status match_targets(Task *task, int input, const char *role)
{
    if (!task->sources[input])
        return STATUS_OK;
    const SourceInfo *C = task_operand(task, INPUT_AT);
    TRY(turn_vector(task, input, C->columns));
    const SourceInfo *info = task_operand(task, input);
    if (info->rows == C->columns)
        return task_match_other(task, &task->sources[input], ALONG_ROWS, C, ALONG_COLUMNS);
    const Remedy missing = missing_label(C->labels.columns, C->name, info->labels.rows, info->name);
    return fault_set(task->cx->fault, STATUS_INPUT,
                     "%s is " SHAPE ", so %s needs %" PRId64 " rows, one for each target, but %s is " SHAPE
                     "%s",
                     C->name, C->rows, C->columns, role, C->columns, info->name, info->rows, info->columns,
                     *missing.text ? missing.text : remedy_for_rows(info, C->columns));
}

static Status match_regressors(Task *task)
{
    if (!task->sources[INPUT_TREND_AT])
        return STATUS_OK;
    const SourceInfo *F = task_operand(task, INPUT_TREND), *at = task_operand(task, INPUT_TREND_AT);
    if (at->columns == F->columns)
        return task_match_other(task, &task->sources[INPUT_TREND_AT], ALONG_COLUMNS, F, ALONG_COLUMNS);
    return fault_set(task->cx->fault, STATUS_INPUT,
                     "--trend and --trend-at need the same columns, but %s is " SHAPE " and %s is " SHAPE
                     "%s",
                     F->name, F->rows, F->columns, at->name, at->rows, at->columns,
                     missing_label(F->labels.columns, F->name, at->labels.columns, at->name).text);
}

static Status require_one_column(Task *task, int input, const char *role)
{
    const SourceInfo *info = task->sources[input] ? task_operand(task, input) : NULL;
    if (!info || info->columns == 1)
        return STATUS_OK;
    return fault_set(task->cx->fault, STATUS_INPUT, "%s must be one vector, but %s is " SHAPE "; %s", role,
                     info->name, info->rows, info->columns,
                     input == INPUT_VARIANCE && info->rows == info->columns
                         ? "give only its diagonal"
                         : "give one column, as FILE.csv:NAME does of a table");
}

/* Inputs that are left to their positions must still agree with each other. `labels` set the order, and
 * `obstacle` says why they cannot. */
static Status require_agreement(Task *task, const int *inputs, size_t count, const Labels *labels,
                                const char *obstacle)
{
    const SourceInfo *unmatched[SOURCE_LIMIT], *reordered = NULL, *unlabelled = NULL;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const SourceInfo *info = task->sources[inputs[i]] ? task_operand(task, inputs[i]) : NULL;
        if (info && info->row_places)
            reordered = info;
        else if (info && labels_pair(task->cx->fault, labels, info->labels.rows, NULL).kind != PAIRING_SAME)
            unmatched[found++] = info;
    }
    TRY(agree(task->cx));
    for (size_t i = 0; i < found; i++) {
        if (!unmatched[i]->labels.rows && unmatched[i]->rows > 1)
            unlabelled = unmatched[i];
        for (size_t j = i + 1; j < found; j++)
            TRY(task_require_same_rows(task, unmatched[i], unmatched[j], obstacle));
    }
    if (reordered && unlabelled)
        notes_add(
            task->cx->warnings,
            "the rows of %s were reordered by their labels, but those of %s have none, and stay as they "
            "are; label them, unless they are in the order of the covariances already",
            reordered->name, unlabelled->name);
    return STATUS_OK;
}

static Status heed_unmatched(Task *task)
{
    static const int of_observations[] = {INPUT_AT, ADDED_DIAGONAL, INPUT_TREND, INPUT_Y},
                     of_targets[] = {INPUT_TREND_AT, INPUT_VARIANCE};
    TRY(require_agreement(task, of_observations, COUNT_OF(of_observations),
                          labels_say_nothing(task->labels.rows) && task->labels.columns ? task->labels.columns
                                                                                        : task->labels.rows,
                          "the covariance matrix lacks these labels, and so cannot say which order is its "
                          "own; sort both as it is"));
    if (!task->sources[INPUT_AT])
        return STATUS_OK;
    return require_agreement(task, of_targets, COUNT_OF(of_targets),
                             task_operand(task, INPUT_AT)->labels.columns,
                             MARKED("the columns of --at lack these labels, and so cannot say which order is "
                                    "theirs; sort both as they are"));
}

static Status match_all(Task *task)
{
    TRY(match_observations(task, INPUT_Y, "y"));
    TRY(require_one_column(task, INPUT_Y, "y"));
    TRY(match_observations(task, INPUT_TREND, MARKED("--trend")));
    TRY(match_observations(task, INPUT_AT, MARKED("--at")));
    TRY(match_targets(task, INPUT_TREND_AT, MARKED("--trend-at")));
    TRY(match_regressors(task));
    TRY(match_targets(task, INPUT_VARIANCE, MARKED("--variance")));
    TRY(require_one_column(task, INPUT_VARIANCE, MARKED("--variance")));
    return heed_unmatched(task);
}

static Status refuse_misfits(const Prediction *prediction)
{
    const Task *task = prediction->task;
    const Factorization *stored = stored_method(task);
    if (stored && !stored->is_hermitian)
        return fault_set(
            task->cx->fault, STATUS_INPUT,
            "predict needs a covariance matrix or its Cholesky factor, but %s holds the factors of "
            "`lu`; use `cholesky`",
            task_operand(task, 0)->name);
    if (cimag(prediction->own->mean) != 0 && !type_is_complex(task->type))
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "--mean is complex, but the working type is %s; add --type %s",
                         type_name(task->type), type_name(type_complex(task->type)));
    if (prediction->terms > task->rows)
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "%" PRId64 " observations cannot determine a mean and the %" PRId64
                         " columns of %s; use fewer regressors",
                         task->rows, prediction->terms - 1, task_operand(task, INPUT_TREND)->name);
    return STATUS_OK;
}

/* GBLUP names one matrix twice, and it is easy to think that an option changes both. */
static void heed_shared_matrix(const Task *task)
{
    const Settings *settings = task->settings;
    const char *name = task_operand(task, 0)->name;
    const char *option = settings->has_scale && settings->scale != 1 ? MARKED("--scale")
                         : settings->triangle != TRIANGLE_BOTH       ? MARKED("--triangle")
                                                                     : NULL;
    if (option && task->sources[INPUT_AT] && strcmp(name, task_operand(task, INPUT_AT)->name) == 0)
        notes_add(
            task->cx->warnings,
            "%s counts for %s as K, but not as --at; to change both, `convert` it with that option first",
            option, name);
}

static Status fetch(Task *task, int input, ScalarType type, Table *table)
{
    if (!task->sources[input])
        return STATUS_OK;
    table->columns = task_operand(task, input)->columns;
    return source_fetch_exactly(task->cx, task->sources[input], false, type, &table->values,
                                &table->remainders);
}

static Status require_variances(const Prediction *prediction)
{
    const Task *task = prediction->task;
    for (Index t = 0; prediction->variances.values && t < prediction->targets; t++)
        if (creal(prediction->variances.values[t]) < 0)
            return fault_set(task->cx->fault, STATUS_INPUT, "%s has the negative variance %.6g at %s",
                             task_operand(task, INPUT_VARIANCE)->name, creal(prediction->variances.values[t]),
                             source_position(task_operand(task, INPUT_VARIANCE), t, 0).text);
    return STATUS_OK;
}

Status prediction_read(Prediction *prediction)
{
    Task *task = prediction->task;
    const PredictSettings *own = prediction->own;
    TRY(match_all(task));
    prediction->terms =
        own->has_mean ? 0 : 1 + (own->has_trend ? task_operand(task, INPUT_TREND)->columns : 0);
    prediction->targets = own->has_targets ? task_operand(task, INPUT_AT)->columns : 0;
    TRY(refuse_misfits(prediction));
    heed_shared_matrix(task);
    TRY(fetch(task, INPUT_Y, task->type, &prediction->y));
    TRY(fetch(task, INPUT_TREND, task->type, &prediction->trend));
    TRY(fetch(task, INPUT_TREND_AT, task->type, &prediction->trend_at));
    TRY(fetch(task, INPUT_VARIANCE, type_real(task->type), &prediction->variances));
    return require_variances(prediction);
}

void prediction_forget(Prediction *prediction)
{
    const Table tables[] = {prediction->y, prediction->trend, prediction->trend_at, prediction->variances};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        free(tables[i].values);
        free(tables[i].remainders);
    }
}
