#include "ops/remedies.h"

#include "base/pairing.h"
#include "ops/matching.h"

#include <stdio.h>

Remedy task_remedy_for_second(const Task *task, Index rows)
{
    const SourceInfo *info = task_operand(task, 1);
    const bool is_transposed = task->settings->transpose_second;
    Remedy remedy = {""};
    snprintf(remedy.text, sizeof remedy.text, "%s%s",
             info->columns != rows ? ""
             : is_transposed       ? MARKED("; leave out --transpose-second")
                                   : MARKED("; to use its transpose, add --transpose-second"),
             info->rows == rows + 1 && !is_transposed ? info->advice.one_row_fewer : "");
    return remedy;
}

Remedy missing_label(const Labels *wanted, const char *wanted_name, const Labels *found,
                     const char *found_name)
{
    Remedy remedy = {""};
    Fault ignored = {0}; /* the message can do without */
    if (labels_say_nothing(wanted) || labels_say_nothing(found))
        return remedy;
    const LabelComparison comparison = labels_compare(&ignored, wanted, found, NULL);
    if (comparison.relation == LABELS_NESTED)
        snprintf(remedy.text, sizeof remedy.text, "; \"%.80s\" is missing from %.200s", comparison.example,
                 found->count < wanted->count ? found_name : wanted_name);
    else if (comparison.relation == LABELS_REPEATED)
        snprintf(remedy.text, sizeof remedy.text, "; the label \"%.80s\" repeats", comparison.example);
    return remedy;
}

Remedy task_missing_label(const Task *task, const SourceInfo *info)
{
    return missing_label(task_row_labels(task), task_operand(task, 0)->name, info->labels.rows, info->name);
}
