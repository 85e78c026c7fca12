/* Labels on their way in and out, as texts with one in a line. */
#include "api/internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The last line feed may be left out. */
static Labels split_lines(Fault *fault, const char *text)
{
    Labels labels = {0};
    while (*text && !faulted(fault)) {
        const size_t length = strcspn(text, "\n");
        labels_add(fault, &labels, text, length - (length > 0 && text[length - 1] == '\r'));
        text += length + (text[length] == '\n');
    }
    return labels;
}

/* Collective. The text of the first rank that gives one; NULL if none does, and after a fault. */
static char *share_text(Context *cx, const char *mine, const char *axis)
{
    const int rank = comm_rank(cx->comm), ranks = comm_size(cx->comm);
    double first = mine ? rank : ranks;
    comm_reduce_all(cx->comm, &first, 1, REDUCE_MIN);
    if (first == ranks)
        return NULL;
    size_t size = mine ? strlen(mine) + 1 : 0;
    comm_broadcast(cx->comm, &size, sizeof size, (int)first);
    char *text = mine && rank == first ? copy_text(cx->fault, mine) : allocate(cx->fault, 1, size);
    if (agree(cx) != STATUS_OK || !text) {
        free(text);
        return NULL;
    }
    comm_broadcast(cx->comm, text, size, (int)first);
    if (mine && strcmp(mine, text) != 0)
        fault_set(cx->fault, STATUS_USAGE, "ranks %.0f and %d differ in the labels of the matrix's %s", first,
                  rank, axis);
    return text;
}

/* Collective; a failure is a recorded fault. */
static Labels take_labels(Context *cx, const char *mine, Index count, const char *axis)
{
    char *text = share_text(cx, mine, axis);
    const Labels labels = text ? split_lines(cx->fault, text) : (Labels){0};
    if (text && labels.count != count)
        fault_set(cx->fault, STATUS_USAGE,
                  "there are %" PRId64 " labels for the matrix's %" PRId64 " %s; give one in a line for each",
                  labels.count, count, axis);
    free(text);
    return labels;
}

static void exchange(Labels *one, Labels *other)
{
    const Labels held = *one;
    *one = *other;
    *other = held;
}

echelon_status echelon_matrix_set_labels(echelon_matrix matrix, const char *rows, const char *columns)
{
    if (!matrix)
        return refuse("the matrix is NULL");
    Call call;
    RETURN_FAILURE(call_begin_together(&call, matrix->context, CALL_LABEL));
    Context *cx = &call.context->cx;
    if (matrix->name || matrix->result)
        fault_set(cx->fault, STATUS_USAGE,
                  "only a matrix in memory takes labels; files and results have their own");
    if (require_same(cx, &matrix->number, sizeof matrix->number, "the matrix") != STATUS_OK)
        return call_end(&call);
    Labels of_rows = take_labels(cx, rows, matrix->host.rows, "rows");
    Labels of_columns = take_labels(cx, columns, matrix->host.columns, "columns");
    if (agree(cx) == STATUS_OK) {
        exchange(&matrix->row_labels, &of_rows);
        exchange(&matrix->column_labels, &of_columns);
    }
    labels_destroy(&of_rows);
    labels_destroy(&of_columns);
    return call_end(&call);
}

/* NULL unless there are `count`. */
static const char *join_lines(echelon_result result, const Labels *labels, Index count)
{
    Fault *fault = &result->context->fault;
    char *text = labels && labels->count == count ? allocate(fault, labels->bytes + 1, 1) : NULL;
    if (!text)
        return NULL;
    char *end = text;
    for (Index i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, label_at(labels, i)), "\n");
    const char *held = account_hold_text(result->account, fault, text);
    free(text);
    return faulted(fault) ? NULL : held;
}

echelon_status echelon_result_get_labels(echelon_result result, const char *dataset, const char **rows,
                                         const char **columns)
{
    if (!rows || !columns)
        return refuse("a place for the labels is NULL");
    *rows = *columns = NULL;
    Call call;
    RETURN_FAILURE(call_begin(&call, result ? result->context : NULL));
    const Dataset *found = kept_dataset(result->kept, result_find(result, dataset, &call.context->fault));
    if (found) {
        *(found->as_row ? columns : rows) = join_lines(result, found->labels.rows, found->rows);
        *(found->as_row ? rows : columns) = join_lines(result, found->labels.columns, found->columns);
    }
    return call_end(&call);
}
