#include "ops/matching.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Along other_axis(Along along)
{
    return along == ALONG_ROWS ? ALONG_COLUMNS : ALONG_ROWS;
}

static const Labels *labels_along(AxisLabels labels, Along along)
{
    return along == ALONG_ROWS ? labels.rows : labels.columns;
}

/* One operand's axis, as it is to be paired with the other's. */
typedef struct {
    const SourceInfo *info;
    Along along;
    const Labels *labels;
    const Labels *across; /* of the other axis, if the matrix is square */
} Side;

static AxisNames names_of(const Task *task, Side wanted, Side found)
{
    AxisNames names;
    task_name_axis(task, wanted.info, wanted.along, names.wanted);
    task_name_axis(task, found.info, found.along, names.found);
    return names;
}

/* A square matrix is often saved with labels on one axis only. They may well be the other's too. */
static void heed_other_axes(Task *task, Side wanted, Side found)
{
    Side *const axes[] = {&wanted, &found};
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        if (labels_say_nothing(axes[i]->labels)) {
            axes[i]->labels = axes[i]->across;
            axes[i]->along = other_axis(axes[i]->along);
        }
    if (labels_say_nothing(wanted.labels) || labels_say_nothing(found.labels))
        return;
    const AxisNames names = names_of(task, wanted, found);
    task_require_same_order(task, &names, labels_pair(task->cx->fault, wanted.labels, found.labels, NULL),
                            "the axis to be paired has no labels; label both axes of the square matrix");
}

/* A column of numbers is values, unless its file or the user says otherwise. */
static void heed_first_numbers(Task *task, const AxisNames *names, Side numbered, Side labelled,
                               bool is_wanted)
{
    const ShapeAdvice *advice = &numbered.info->advice;
    if (!advice->first_numbers || !labelled.labels || labelled.labels->count < 2)
        return;
    const Labels *lists[] = {labelled.labels, advice->first_numbers};
    const Pairing pairing = labels_pair(task->cx->fault, lists[is_wanted], lists[!is_wanted], NULL);
    char obstacle[NOTE_SIZE];
    snprintf(obstacle, sizeof obstacle, "a column of %.200s was read as numbers%s", numbered.info->name,
             advice->first_column);
    if (pairing.kind == PAIRING_REORDERED && !labels_say_nothing(labelled.labels))
        task_refuse_pairing(task, names, pairing, obstacle);
    else if (pairing.kind == PAIRING_SAME)
        notes_add(task->cx->warnings, "%s and %s were paired by position, as %s", names->found, names->wanted,
                  obstacle);
}

static void warn_of_position(Task *task, const AxisNames *names, Pairing pairing)
{
    notes_add(
        task->cx->warnings,
        pairing.kind == PAIRING_REPEATED
            ? "%s and %s were paired by position, as the label \"%s\" repeats; check that their order is "
              "the same"
            : "%s and %s were paired by position, as they bear different labels, such as \"%s\"; check "
              "that their order is the same",
        names->found, names->wanted, pairing.odd);
}

static bool is_unread(Side side)
{
    return !side.labels && side.info->advice.unread_labels;
}

static void heed_unread_labels(Task *task, const AxisNames *names, Side wanted, Side found)
{
    const Side unread = is_unread(wanted) ? wanted : found, other = is_unread(wanted) ? found : wanted;
    if (is_unread(unread) && (is_unread(other) || !labels_say_nothing(other.labels)))
        fault_set(task->cx->fault, STATUS_INPUT,
                  "%s and %s cannot be matched, as the labels in %s %s, or give --by-position to pair them "
                  "as they stand",
                  names->wanted, names->found, unread.info->name, unread.info->advice.unread_labels);
}

static void heed_other_clues(Task *task, const AxisNames *names, Side wanted, Side found)
{
    heed_unread_labels(task, names, wanted, found);
    if (labels_say_nothing(wanted.labels) || labels_say_nothing(found.labels))
        heed_other_axes(task, wanted, found);
    if (found.along == ALONG_ROWS)
        heed_first_numbers(task, names, found, wanted, false);
    const bool is_first = wanted.info == task_operand(task, 0);
    if (wanted.along == (is_first && task->settings->transpose ? ALONG_COLUMNS : ALONG_ROWS))
        heed_first_numbers(task, names, wanted, found, true);
    if (is_first && task->column_order && wanted.along == ALONG_COLUMNS)
        fault_set(
            task->cx->fault, STATUS_INPUT,
            "the rows and the columns of %s bear the same labels in different orders, and no labels tell "
            "which of them %s follow; sort both alike, or give --by-position to pair all as they stand",
            wanted.info->name, names->found);
}

/* Lists that agree in some places name the same things, so one of them is wrong where they differ. */
static void refuse_partial_agreement(Task *task, const AxisNames *names, const Labels *wanted,
                                     const Labels *found)
{
    Index shared = 0, first_odd = -1;
    for (Index i = (wanted && found ? index_min(wanted->count, found->count) : 0) - 1; i >= 0; i--) {
        const bool is_same = strcmp(label_at(wanted, i), label_at(found, i)) == 0;
        shared += is_same;
        first_odd = is_same ? first_odd : i;
    }
    if (shared > 0 && first_odd >= 0)
        fault_set(task->cx->fault, STATUS_INPUT,
                  "number %" PRId64
                  " is \"%.80s\" among %s but \"%.80s\" among %s, though other labels agree; "
                  "give both the same labels, or give --by-position to pair them as they stand",
                  first_odd + 1, label_at(wanted, first_odd), names->wanted, label_at(found, first_odd),
                  names->found);
}

static Status match(Task *task, Source **source, Along own, Side wanted, Index count)
{
    Context *cx = task->cx;
    const SourceInfo *info = &(*source)->info;
    if (task->settings->by_position)
        return STATUS_OK;
    if (info->rows == 1 && info->columns == count && count > 1)
        own = ALONG_COLUMNS;
    const Side found = {info, own, labels_along(info->labels, own),
                        info->rows == info->columns ? labels_along(info->labels, other_axis(own)) : NULL};
    const AxisNames names = names_of(task, wanted, found);
    Index *order = wanted.labels ? allocate(cx->fault, wanted.labels->count, sizeof *order) : NULL;
    const Pairing pairing = labels_pair(cx->fault, wanted.labels, found.labels, order);
    if (pairing.kind == PAIRING_REORDERED) {
        notes_add(&task->outcome->remarks,
                  "%s and %s were matched by their labels, which stand in another order", names.found,
                  names.wanted);
        task_reorder(task, source, own, order);
    } else if (pairing_forbids_position(pairing)) {
        task_refuse_pairing(task, &names, pairing, NULL);
    } else if (pairing.kind != PAIRING_SAME) {
        if (task->operation->needs_same_labels && pairing.kind != PAIRING_UNLABELLED)
            refuse_partial_agreement(task, &names, wanted.labels, found.labels);
        heed_other_clues(task, &names, wanted, found);
        if (pairing.kind != PAIRING_UNLABELLED && !faulted(cx->fault))
            warn_of_position(task, &names, pairing);
    }
    free(order);
    return agree(cx);
}

static Side first_side(const Task *task, Along along)
{
    Side side = {task_operand(task, 0), along, labels_along(task->labels, along),
                 task->rows == task->columns ? labels_along(task->labels, other_axis(along)) : NULL};
    if (task->has_one_order && labels_say_nothing(side.labels) && side.across)
        side.labels = side.across;
    return side;
}

Status task_match(Task *task, Source **source, Along own, Along first)
{
    return match(task, source, own, first_side(task, first),
                 first == ALONG_ROWS ? task->rows : task->columns);
}

Status task_match_other(Task *task, Source **source, Along own, const SourceInfo *other, Along along)
{
    return match(task, source, own, (Side){other, along, labels_along(other->labels, along), NULL},
                 along == ALONG_ROWS ? other->rows : other->columns);
}

Status task_require_same_rows(Task *task, const SourceInfo *first, const SourceInfo *second,
                              const char *obstacle)
{
    if (task->settings->by_position)
        return STATUS_OK;
    const Side wanted = {first, ALONG_ROWS, first->labels.rows, NULL},
               found = {second, ALONG_ROWS, second->labels.rows, NULL};
    const AxisNames names = names_of(task, wanted, found);
    const Pairing pairing = labels_pair(task->cx->fault, wanted.labels, found.labels, NULL);
    task_require_same_order(task, &names, pairing, obstacle);
    if (pairing.kind == PAIRING_DIFFERENT)
        refuse_partial_agreement(task, &names, wanted.labels, found.labels);
    return agree(task->cx);
}

Status task_match_diagonal(Task *task, Source **source, Index count)
{
    Side side = first_side(task, ALONG_ROWS);
    if (count != task->rows || !side.labels) {
        const SourceInfo *second =
            task->operation->makes_matrix && task->sources[1] ? task_operand(task, 1) : NULL;
        if (second && second->rows == count)
            side = (Side){second, ALONG_ROWS, second->labels.rows, NULL};
        else if (!task->operation->makes_matrix && task->columns == count)
            side = first_side(task, ALONG_COLUMNS);
    }
    return match(task, source, ALONG_ROWS, side, count);
}

const Labels *task_row_labels(const Task *task)
{
    return first_side(task, ALONG_ROWS).labels;
}
