/* What `lstsq` hands over, in the user's units and with the user's names. */
#include "ops/least_squares/lstsq.h"

#include "matrix/vectors.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NAME_SIZE = 24, GROUP_TEXT_SIZE = MEMBER_LIMIT * (NAME_SIZE + 4) + 64, WORST_LOSS_BITS = 3 };

/* Unlabelled columns beside an intercept are x1, x2 and so on. */
static const Labels *unknowns_labels(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Labels *columns = task->labels.columns;
    if (!lstsq->design.has_intercept)
        return columns;
    labels_add(task->cx->fault, &lstsq->names, "intercept", strlen("intercept"));
    for (Index j = 0; j < task->columns; j++) {
        char numbered[NAME_SIZE];
        snprintf(numbered, sizeof numbered, "x%" PRId64, j + 1);
        const char *name = columns ? label_at(columns, j) : numbered;
        labels_add(task->cx->fault, &lstsq->names, name, strlen(name));
    }
    return &lstsq->names;
}

static void append(char *text, size_t size, const char *more)
{
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%s", more);
}

static void append_name(const Lstsq *lstsq, Index unknown, char text[GROUP_TEXT_SIZE])
{
    const Labels *columns = lstsq->task->labels.columns;
    const Index j = unknown - lstsq->design.has_intercept;
    char label[NAME_SIZE], name[NAME_SIZE + 8] = "the intercept";
    if (j >= 0 && columns) {
        label_shorten(label_at(columns, j), label, sizeof label);
        snprintf(name, sizeof name, "\"%s\"", label);
    } else if (j >= 0) {
        snprintf(name, sizeof name, "column %" PRId64, j + 1);
    }
    append(text, GROUP_TEXT_SIZE, name);
}

static void describe_group(const Lstsq *lstsq, const ColumnGroup *group, char text[GROUP_TEXT_SIZE])
{
    const Index shown = index_min(group->count, MEMBER_LIMIT);
    char more[40];
    *text = '\0';
    for (Index i = 0; i < shown; i++) {
        append(text, GROUP_TEXT_SIZE, i == 0 ? "" : i + 1 == group->count ? " and " : ", ");
        append_name(lstsq, group->members[i], text);
    }
    snprintf(more, sizeof more, " and %" PRId64 " more", group->count - shown);
    append(text, GROUP_TEXT_SIZE, shown < group->count ? more : "");
    append(text, GROUP_TEXT_SIZE, group->count == 1 ? " is zero" : " depend on each other");
    if (lstsq->design.has_intercept && group->count == 2 && group->members[0] == 0)
        append(text, GROUP_TEXT_SIZE, " (if the latter does vary, subtract its first value from it)");
}

static void warn_of_dependence(const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Fit *fit = &lstsq->fit;
    const char *name = task_operand(task, 0)->name;
    if (fit->dependence.is_doubtful)
        notes_add(
            task->cx->warnings,
            "the columns of %s are in units so far apart that X, though a best fit, may not be the one of "
            "least norm; give them more similar units",
            name);
    if (fit->rank == index_min(task->rows, lstsq->unknowns))
        return;
    char groups[NOTE_SIZE - 2 * GROUP_TEXT_SIZE / 3] = "", group[GROUP_TEXT_SIZE];
    int shown = 0;
    for (; shown < fit->dependence.group_count; shown++) {
        describe_group(lstsq, &fit->dependence.groups[shown], group);
        if (strlen(groups) + strlen(group) + 16 > sizeof groups)
            break;
        append(groups, sizeof groups, shown > 0 ? "; " : "");
        append(groups, sizeof groups, group);
    }
    append(groups, sizeof groups,
           fit->rank == 0                        ? "every column counts as zero"
           : shown < lstsq->unknowns - fit->rank ? "; and so on"
                                                 : "");
    notes_add(task->cx->warnings,
              "%.80s%s has %" PRId64 " columns but rank %" PRId64
              ", so X is the best fit of least norm, and has no standard errors: %s",
              name, lstsq->design.has_intercept ? ", with the intercept," : "", lstsq->unknowns, fit->rank,
              groups);
}

static void report_condition(const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Fit *fit = &lstsq->fit;
    const double rcond = fit->values.largest > 0 ? fit->values.smallest / fit->values.largest : 0,
                 epsilon = type_epsilon(task->type);
    facts_set_real(&task->outcome->result, "rcond", rcond);
    if (fit->rank == index_min(task->rows, lstsq->unknowns) && rcond < sqrt(epsilon))
        notes_add(task->cx->warnings,
                  "the matrix is ill-conditioned (rcond %.2g): the fit is good, but a coefficient is likely "
                  "to lose about %.0f of its %.0f digits",
                  rcond, round(-log10(fmax(rcond, epsilon))), round(-log10(epsilon)));
}

static Status refuse_range(const Task *task, const char *what)
{
    return fault_set(task->cx->fault, STATUS_NO_RESULT, "%s %s; rescale the input%s", what,
                     type_name(task->type),
                     type_is_double(task->type) ? "" : MARKED(", or use double precision with --type"));
}

/* An entry's error is a few roundings of the largest in its scaled column, so underflow matters from there.
 */
static Status unscale_solution(const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Reduced *reduced = &lstsq->reduced;
    const Index n = lstsq->unknowns, sides = lstsq->sides;
    const Norms norms = {task_array(task, sides, sizeof(double)), task_array(task, sides, sizeof(double))};
    TRY(agree(task->cx));
    matrix_norms(task->cx, lstsq->fit.X, MASK_ALL, FOR_COLUMNS, NULL, norms);
    TRY(agree(task->cx));
    int least = INT16_MAX;
    for (Index j = 0; j < n; j++)
        if (reduced->largest[j] > 0 && reduced->exponents[j] < least)
            least = reduced->exponents[j];
    for (Index k = 0; k < sides; k++)
        if (norms.largest[k] > 0 &&
            ldexp(fmax(norms.largest[k], 1), least - reduced->exponents[n + k] + WORST_LOSS_BITS) <
                (type_is_double(task->type) ? DBL_MIN : FLT_MIN))
            return refuse_range(task, "the result underflows");
    matrix_scale_by_powers(task->cx, lstsq->fit.X, reduced->exponents, reduced->exponents + n, -1);
    TRY(lstsq_restore_origins(lstsq));
    return task_require_finite_result(task, lstsq->fit.X);
}

static bool put_finite(ScalarType type, void *values, Index at, double value)
{
    scalar_put(type, values, at, value);
    return isfinite(creal(scalar_get(type, values, at)));
}

/* A standard error is the root of a diagonal entry of (A^H A)^-1 |b - A x|^2 / (M - N). */
static Status unscale_statistics(const Lstsq *lstsq, void *residual_norms, void *errors)
{
    const Task *task = lstsq->task;
    const Fit *fit = &lstsq->fit;
    const int *exponents = lstsq->reduced.exponents;
    const Index n = lstsq->unknowns, sides = lstsq->sides;
    const ScalarType type = type_real(task->type);
    for (Index k = 0; k < sides; k++) {
        if (!put_finite(type, residual_norms, k, ldexp(fit->residual_norms[k], -exponents[n + k])))
            return refuse_range(task, "a residual's norm overflows");
        for (Index j = 0; fit->deviations && j < n; j++) {
            const double error = fit->deviations[j] * fit->residual_norms[k] / sqrt((double)(task->rows - n));
            if (!put_finite(type, errors, j * sides + k, ldexp(error, exponents[j] - exponents[n + k])))
                return refuse_range(task, "a standard error overflows");
        }
    }
    return STATUS_OK;
}

static void label_preview(Preview *preview, AxisLabels labels)
{
    for (Index i = 0; labels.rows && i < preview->rows; i++)
        label_shorten(label_at(labels.rows, i), preview->row_labels[i], PREVIEW_LABEL_SIZE);
    for (Index j = 0; labels.columns && j < preview->columns; j++)
        label_shorten(label_at(labels.columns, j), preview->column_labels[j], PREVIEW_LABEL_SIZE);
}

/* Coefficients are read by their names, and a single column of them beside its standard errors. */
static void print_as_table(Outcome *outcome, const Dataset *datasets, int count)
{
    Preview *X = &outcome->previews[0], *errors = &outcome->previews[1];
    for (int i = 0; i < count; i++)
        label_preview(&outcome->previews[i], datasets[i].labels);
    if (!X->name || X->columns > 1 || count < 3)
        return;
    for (Index i = X->rows - 1; i >= 0; i--) {
        X->values[2 * i] = X->values[i];
        X->values[2 * i + 1] = errors->values[i];
    }
    X->columns = 2;
    strcpy(X->column_labels[0], "coefficient");
    strcpy(X->column_labels[1], "standard error");
    errors->name = NULL;
}

Status lstsq_deliver(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Fit *fit = &lstsq->fit;
    const SourceInfo *B = task_operand(task, 1);
    const Index n = lstsq->unknowns, sides = lstsq->sides;
    const ScalarType real = type_real(task->type);
    void *norms = task_array(task, sides, type_size(real));
    void *errors = task_array(task, fit->deviations ? n * sides : 0, type_size(real));
    const AxisLabels labels = {unknowns_labels(lstsq),
                               lstsq->is_B_a_row ? B->labels.rows : B->labels.columns};
    TRY(unscale_solution(lstsq));
    unscale_statistics(lstsq, norms, errors);
    TRY(agree(task->cx));
    facts_set_integer(&task->outcome->result, "rank", fit->rank);
    report_condition(lstsq);
    warn_of_dependence(lstsq);

    const int dimensions = sides == 1 ? 1 : 2;
    Dataset datasets[3] = {{"/X", dimensions, &fit->X, .labels = labels}};
    int count = 1;
    if (fit->deviations)
        datasets[count++] =
            (Dataset){"/standard_errors", dimensions, .values = errors, real, n, sides, .labels = labels};
    datasets[count++] =
        (Dataset){"/residual_norms", 1, .values = norms, real, sides, 1, .labels = {labels.columns}};
    TRY(task_deliver(task, datasets, count));
    print_as_table(task->outcome, datasets, count);
    return STATUS_OK;
}
