/* From the points and the settings of `kernel` to the matrix that they define. */
#include "ops/products/kernel.h"

#include "operand/fetch.h"
#include "ops/matching.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[COVARIANCE_COUNT] = {[COVARIANCE_GAUSSIAN] = "gaussian",
                                                         [COVARIANCE_EXPONENTIAL] = "exponential",
                                                         [COVARIANCE_MATERN32] = "matern32",
                                                         [COVARIANCE_MATERN52] = "matern52"};

static Status parse_kind(Fault *fault, const char *name, CovarianceKind *kind)
{
    for (*kind = 0; name && *kind < COVARIANCE_COUNT; (*kind)++)
        if (strcmp(name, kind_names[*kind]) == 0)
            return STATUS_OK;
    return fault_set(fault, STATUS_USAGE,
                     "there is no kind of kernel '%s'; choose gaussian, exponential, matern32 or matern52",
                     name ? name : "");
}

Status kernel_check_settings(Fault *fault, Settings *settings)
{
    CovarianceKind kind;
    return parse_kind(fault, settings->words[0], &kind);
}

/* The task has turned the second operand already. */
static bool is_transposed(const Task *task, int operand)
{
    return operand == 0 && task->settings->transpose;
}

static Index dimension_of(const Task *task, int operand)
{
    return operand == 0 ? task->columns : task_operand(task, operand)->columns;
}

static Index count_of(const Task *task, int operand)
{
    return operand == 0 ? task->rows : task_operand(task, operand)->rows;
}

static Status accept_points(Task *task)
{
    Context *cx = task->cx;
    const SourceInfo *X = task_operand(task, 0), *Y = task->sources[1] ? task_operand(task, 1) : X;
    if (type_is_complex(X->type) || type_is_complex(Y->type))
        return fault_set(
            cx->fault, STATUS_INPUT,
            "%s is complex, but points have real coordinates; give the real and imaginary parts as "
            "columns of their own",
            type_is_complex(X->type) ? X->name : Y->name);
    const Index dimension = dimension_of(task, 0);
    if (!task->sources[1] && task->settings->transpose_second)
        return fault_set(cx->fault, STATUS_USAGE, "--transpose-second needs a second set of points");
    if (!task->sources[1] && count_of(task, 0) == 1 && dimension > 1)
        notes_add(cx->warnings,
                  "%s is one point with %" PRId64 " coordinates; for points on a line, %s --transpose",
                  X->name, dimension, task->settings->transpose ? "leave out" : "add");
    if (!task->sources[1])
        return STATUS_OK;
    if (dimension_of(task, 1) == dimension)
        return task_match(task, &task->sources[1], ALONG_COLUMNS, ALONG_COLUMNS);
    return fault_set(cx->fault, STATUS_INPUT,
                     "the points of %s have %" PRId64 " coordinate%s, but those of %s have %" PRId64 "; %s",
                     X->name, dimension, dimension == 1 ? "" : "s", Y->name, dimension_of(task, 1),
                     count_of(task, 1) == dimension && !task->settings->transpose_second
                         ? MARKED("if the latter stand in columns, add --transpose-second")
                         : "each row is a point, and FILE.csv:x,y picks columns");
}

static Status settle_lengths(Task *task, Covariance *K)
{
    Context *cx = task->cx;
    const Reals lengths = ((const KernelSettings *)task->settings->own)->lengths;
    const Index count = lengths.count;
    K->lengths = allocate(cx->fault, K->dimension, sizeof *K->lengths);
    TRY(agree(cx));
    if (count > 1 && count != K->dimension)
        return fault_set(cx->fault, STATUS_INPUT,
                         "--length has %" PRId64 " values, but the points of %s have %" PRId64
                         " coordinate%s; give one length, or one for each",
                         count, task_operand(task, 0)->name, K->dimension, K->dimension == 1 ? "" : "s");
    for (Index c = 0; c < K->dimension; c++)
        K->lengths[c] = count == 0 ? 1 : lengths.values[count == 1 ? 0 : c];
    return STATUS_OK;
}

static double *real_parts(Fault *fault, Scalar *values, Index count)
{
    double *parts = values ? allocate(fault, count, sizeof *parts) : NULL;
    for (Index at = 0; parts && at < count; at++)
        parts[at] = creal(values[at]);
    free(values);
    return parts;
}

/* Two single-precision numbers hold 48 bits of a coordinate, and the distances need 20 of a length. */
static Status require_resolution(const Task *task, int operand, const Covariance *K, const Points *points)
{
    for (Index at = 0; points->coordinates && points->remainders && at < points->count * K->dimension; at++)
        if (points->remainders[at] != 0 &&
            fabs(points->coordinates[at]) > 0x1p28 * K->lengths[at % K->dimension])
            return fault_set(
                task->cx->fault, STATUS_INPUT,
                "%s has the coordinate %.3g, which is too many lengths from 0 for a device without "
                "double precision; subtract an offset from the points first",
                task_operand(task, operand)->name, points->coordinates[at]);
    return STATUS_OK;
}

/* With all their digits whatever the working type, or map coordinates would lose their last metres, and time
 * stamps their last nanoseconds. */
static Status read_points(Task *task, int operand, const Covariance *K, Points *points)
{
    Context *cx = task->cx;
    const Index entries = count_of(task, operand) * K->dimension;
    const bool is_double = devices_have_double(cx);
    Scalar *values = NULL, *remainders = NULL;
    source_fetch_exactly(cx, task->sources[operand], is_transposed(task, operand), type_of(false, is_double),
                         &values, &remainders);
    *points = (Points){count_of(task, operand), real_parts(cx->fault, values, entries),
                       real_parts(cx->fault, remainders, entries)};
    TRY(agree(cx));
    return is_double ? STATUS_OK : require_resolution(task, operand, K, points);
}

static void describe(const Task *task, Covariance *K)
{
    SourceInfo *info = &K->source.info;
    const Labels *across = task->sources[1] ? task_operand(task, 1)->labels.rows : task->labels.rows;
    K->row_labels = labels_copy(task->cx->fault, task->labels.rows, NULL);
    K->column_labels = labels_copy(task->cx->fault, across, NULL);
    *info = (SourceInfo){.rows = K->of_rows.count,
                         .columns = K->of_columns.count,
                         .type = task->type,
                         .labels = axis_labels(&K->row_labels, &K->column_labels)};
    snprintf(info->name, sizeof info->name, "the kernel matrix");
    snprintf(info->description, sizeof info->description,
             "%" PRId64 " x %" PRId64 " %s kernel matrix, made on the devices from its points", info->rows,
             info->columns, kind_names[K->kind]);
}

static Status settle_diagonal(Task *task, Covariance *K)
{
    const Index count = index_min(K->of_rows.count, K->of_columns.count);
    TRY(task_read_added_diagonal(task, count));
    if (task->settings->shift != 0 || task->added_diagonal)
        K->diagonal = allocate(task->cx->fault, count, sizeof *K->diagonal);
    double largest = K->variance;
    for (Index i = 0; K->diagonal && i < count; i++) {
        K->diagonal[i] = task->settings->shift + (task->added_diagonal ? task->added_diagonal[i] : 0);
        largest = fmax(largest, cabs(K->variance + K->diagonal[i]));
    }
    if (largest > (type_is_double(task->type) ? DBL_MAX : FLT_MAX))
        fault_set(task->cx->fault, STATUS_INPUT, "--variance%s overflows %s; use smaller values",
                  K->diagonal ? " with what is added to the diagonal" : "", type_name(task->type));
    return agree(task->cx);
}

Status kernel_define(Task *task, Covariance **defined)
{
    const Settings *settings = task->settings;
    Covariance *K = *defined = covariance_create(task->cx->fault);
    TRY(agree(task->cx));
    TRY(parse_kind(task->cx->fault, settings->words[0], &K->kind));
    TRY(accept_points(task));
    K->dimension = dimension_of(task, 0);
    K->variance = settings->variance > 0 ? settings->variance : 1;
    TRY(settle_lengths(task, K));
    TRY(read_points(task, 0, K, &K->of_rows));
    if (task->sources[1])
        TRY(read_points(task, 1, K, &K->of_columns));
    else
        K->of_columns = K->of_rows;
    describe(task, K);
    return settle_diagonal(task, K);
}
