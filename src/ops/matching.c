#include "ops/matching.h"

#include "matrix/rearranged.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Makes *source a rearrangement of itself, which the task closes. */
static void adopt(Task *task, Source **source, Source *rearranged)
{
    assert(task->rearranged_count < (int)COUNT_OF(task->rearranged));
    if (rearranged)
        *source = task->rearranged[task->rearranged_count++] = rearranged;
}

static LabelRelation relation_of(Fault *fault, const Labels *wanted, const Labels *found)
{
    return wanted && found ? labels_compare(fault, wanted, found, NULL).relation : LABELS_OTHER;
}

Status task_arrange_operands(Task *task)
{
    Context *cx = task->cx;
    const Settings *settings = task->settings;
    const SourceInfo *info = task_operand(task, 0);
    AxisLabels labels = settings->transpose ? labels_transposed(info->labels) : info->labels;
    if (settings->triangle != TRIANGLE_BOTH)
        labels = (AxisLabels){labels.rows ? labels.rows : labels.columns,
                              labels.columns ? labels.columns : labels.rows};
    task->labels = labels;
    if (info->rows == info->columns &&
        relation_of(cx->fault, labels.rows, labels.columns) == LABELS_REORDERED)
        notes_add(cx->warnings,
                  "the rows and the columns of %s bear the same labels in different orders, so its diagonal "
                  "does not pair each label with itself; sort both alike",
                  info->name);
    if (settings->transpose_second && task->sources[1])
        adopt(task, &task->sources[1], source_transposed(cx->fault, task->sources[1]));
    return agree(cx);
}

static const char *axis_name(Along along)
{
    return along == ALONG_ROWS ? "rows" : "columns";
}

static const Labels *labels_along(AxisLabels labels, Along along)
{
    return along == ALONG_ROWS ? labels.rows : labels.columns;
}

static const char *in_other_case(const Labels *labels, const char *label)
{
    for (Index i = 0; i < labels->count; i++)
        if (strcasecmp(label_at(labels, i), label) == 0 && strcmp(label_at(labels, i), label) != 0)
            return label_at(labels, i);
    return NULL;
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return *text == '\0';
}

static void warn_of_mismatch(Task *task, const char *pair, const Labels *wanted, LabelComparison comparison)
{
    const char *twin = in_other_case(wanted, comparison.example);
    char cause[NOTE_SIZE / 4];
    if (comparison.relation == LABELS_REPEATED)
        snprintf(cause, sizeof cause, "the label \"%.80s\" repeats", comparison.example);
    else if (twin)
        snprintf(cause, sizeof cause, "the labels \"%.80s\" and \"%.80s\" differ in letter case",
                 comparison.example, twin);
    else
        snprintf(cause, sizeof cause, "they bear different labels, such as \"%.80s\"%s", comparison.example,
                 is_ascii(comparison.example) ? "" : " (if they look alike, save both files as UTF-8)");
    notes_add(task->cx->warnings, "%s were paired by position, as %s; check that their order is the same",
              pair, cause);
}

static void reorder(Task *task, Source **source, Along own, const Index *order)
{
    Fault *fault = task->cx->fault;
    if (own == ALONG_COLUMNS)
        adopt(task, source, source_transposed(fault, *source));
    if (!faulted(fault))
        adopt(task, source, source_reordered(fault, *source, order));
    if (own == ALONG_COLUMNS)
        adopt(task, source, source_transposed(fault, *source));
}

Status task_match(Task *task, Source **source, Along own, Along first)
{
    Context *cx = task->cx;
    const SourceInfo *info = &(*source)->info;
    const Index count = first == ALONG_ROWS ? task->rows : task->columns;
    if (info->rows == 1 && info->columns == count && count > 1)
        own = ALONG_COLUMNS;
    const Labels *wanted = labels_along(task->labels, first), *found = labels_along(info->labels, own);
    char pair[NOTE_SIZE];
    snprintf(pair, sizeof pair, "the %s of %.300s and the %s of %.300s%s", axis_name(own), info->name,
             axis_name(first), task_operand(task, 0)->name, task->settings->transpose ? ", transposed," : "");
    const Labels *across = labels_along(labels_transposed(task->labels), first);
    if (!wanted && relation_of(cx->fault, across, found) == LABELS_REORDERED)
        notes_add(
            cx->warnings,
            "%s were paired by position, as the latter have no labels; its other axis has the same labels "
            "in another order, so check that",
            pair);
    if (wanted && !found && own == ALONG_ROWS && count > 1 && *info->advice.first_column &&
        info->advice.first_column_digest == labels_digest(wanted))
        notes_add(cx->warnings,
                  "%s were paired by position, though the former's file has the latter's labels in its first "
                  "column, which was read as numbers%s",
                  pair, info->advice.first_column);
    Index *order = wanted && found ? allocate(cx->fault, wanted->count, sizeof *order) : NULL;
    if (order) {
        const LabelComparison comparison = labels_compare(cx->fault, wanted, found, order);
        const char *repeat = comparison.relation == LABELS_SAME ? labels_find_repeat(cx->fault, found) : NULL;
        if (comparison.relation == LABELS_REORDERED) {
            notes_add(&task->outcome->remarks,
                      "%s were matched by their labels, which stand in another order", pair);
            reorder(task, source, own, order);
        } else if (repeat || comparison.relation != LABELS_SAME) {
            warn_of_mismatch(task, pair, wanted,
                             repeat ? (LabelComparison){LABELS_REPEATED, repeat} : comparison);
        }
    }
    free(order);
    return agree(cx);
}

Remedy task_remedy_for_second(const Task *task, Index rows)
{
    const SourceInfo *info = task_operand(task, 1);
    const bool is_transposed = task->settings->transpose_second;
    Remedy remedy = {""};
    snprintf(remedy.text, sizeof remedy.text, "%s%s",
             info->columns != rows ? ""
             : is_transposed       ? "; leave out --transpose-second"
                                   : "; to use its transpose, add --transpose-second",
             info->rows == rows + 1 && !is_transposed ? info->advice.one_row_fewer : "");
    return remedy;
}
