#include "ops/arrangement.h"

#include "operand/rearranged.h"
#include "ops/axes.h"

#include <stdio.h>

static bool reads_one_triangle(const Settings *settings)
{
    return settings->triangle != TRIANGLE_BOTH || settings->triangular != TRIANGLE_BOTH;
}

static bool uses_diagonal(const Task *task)
{
    const Settings *settings = task->settings;
    if (task_operand(task, 0)->factor)
        return settings->diagonal;
    return task->operation->uses_diagonal || settings->spd || settings->diagonal || settings->shift != 0 ||
           reads_one_triangle(settings) || task->sources[ADDED_DIAGONAL];
}

static AxisLabels first_labels(const Task *task)
{
    const AxisLabels stored = task_operand(task, 0)->labels;
    const AxisLabels labels = task->settings->transpose ? labels_transposed(stored) : stored;
    if (task->settings->triangle == TRIANGLE_BOTH)
        return labels;
    return (AxisLabels){labels.rows ? labels.rows : labels.columns,
                        labels.columns ? labels.columns : labels.rows};
}

/* The first operand's diagonal must pair each label with itself, wherever it matters. */
static void match_own_axes(Task *task)
{
    Context *cx = task->cx;
    const SourceInfo *info = task_operand(task, 0);
    const bool matters = uses_diagonal(task), is_square = task->rows == task->columns;
    if (!task->labels.rows || !task->labels.columns || !(matters || is_square))
        return;
    AxisNames names;
    task_name_axis(task, info, ALONG_ROWS, names.wanted);
    snprintf(names.found, sizeof names.found, "its columns");
    Index *order = task_array(task, task->rows, sizeof *order);
    const Pairing pairing = labels_pair(cx->fault, task->labels.rows, task->labels.columns, order);
    if (!matters) {
        if (pairing.kind == PAIRING_REORDERED)
            notes_add(cx->warnings,
                      "%s and its columns bear the same labels in different orders; each keeps its own order",
                      names.wanted);
    } else if (info->factor) {
        task_require_same_order(task, &names, pairing, "it is factored already; sort both alike before that");
    } else if (reads_one_triangle(task->settings) || pairing.kind != PAIRING_REORDERED) {
        task_require_same_order(task, &names, pairing, "only one triangle is read; sort both alike");
    } else {
        notes_add(cx->warnings,
                  "%s and its columns bear the same labels in different orders, so the columns were put in "
                  "the order of the rows, which the result has too",
                  names.wanted);
        task_reorder(task, &task->sources[0], task->settings->transpose ? ALONG_ROWS : ALONG_COLUMNS, order);
        task->labels = first_labels(task);
        task->column_order = order;
    }
}

/* The matrix that `kernel` makes has a row for each point of the first operand, and a column for each of the
 * second. */
static void match_points(Task *task)
{
    if (!task->sources[1] || !uses_diagonal(task))
        return;
    AxisNames names;
    task_name_axis(task, task_operand(task, 0), ALONG_ROWS, names.wanted);
    task_name_axis(task, task_operand(task, 1), ALONG_ROWS, names.found);
    task_require_same_order(
        task, &names,
        labels_pair(task->cx->fault, task->labels.rows, task_operand(task, 1)->labels.rows, NULL),
        "the diagonal is added to, and the points keep their order; sort both alike");
}

bool task_is_conjugated(const Task *task)
{
    const SourceInfo *first = task_operand(task, 0);
    return task->settings->adjoint && first->factor && type_is_complex(first->type) &&
           !task->operation->only_copies;
}

static void conjugate_operands(Task *task)
{
    const bool is_conjugated = task_is_conjugated(task);
    const bool conjugates[] = {task->settings->adjoint != is_conjugated,
                               task->settings->adjoint_second != is_conjugated};
    for (size_t i = 0; i < COUNT_OF(conjugates); i++)
        if (conjugates[i] && task->sources[i] && type_is_complex(task->sources[i]->info.type))
            task_replace_source(task, &task->sources[i],
                                source_conjugated(task->cx->fault, task->sources[i]));
}

Status task_arrange_operands(Task *task)
{
    const FactorFormat *factor = task_operand(task, 0)->factor;
    task->labels = first_labels(task);
    task->has_one_order = !task->operation->makes_matrix && task->rows == task->columns &&
                          (uses_diagonal(task) || (factor && !factor->is_permuted));
    conjugate_operands(task);
    if (task->settings->transpose_second && task->sources[1])
        task_replace_source(task, &task->sources[1], source_transposed(task->cx->fault, task->sources[1]));
    if (!task->settings->by_position)
        (task->operation->makes_matrix ? match_points : match_own_axes)(task);
    return agree(task->cx);
}
