#include "ops/axes.h"

#include "operand/rearranged.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void task_replace_source(Task *task, Source **source, Source *rearranged)
{
    if (rearranged)
        *source = task_adopt_source(task, rearranged);
}

void task_reorder(Task *task, Source **source, Along own, const Index *order)
{
    Fault *fault = task->cx->fault;
    if (own == ALONG_COLUMNS)
        task_replace_source(task, source, source_transposed(fault, *source));
    if (!faulted(fault))
        task_replace_source(task, source, source_reordered(fault, *source, order));
    if (own == ALONG_COLUMNS)
        task_replace_source(task, source, source_transposed(fault, *source));
}

static const char *axis_name(Along along)
{
    return along == ALONG_ROWS ? "rows" : "columns";
}

void task_name_axis(const Task *task, const SourceInfo *info, Along along, char name[NOTE_SIZE / 2])
{
    const bool is_transposed = info == task_operand(task, 0)
                                   ? task->settings->transpose
                                   : task->settings->transpose_second && info == task_operand(task, 1);
    snprintf(name, NOTE_SIZE / 2, "the %s of %.200s%s", axis_name(along), info->name,
             is_transposed ? " (transposed)" : "");
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return *text == '\0';
}

bool pairing_forbids_position(Pairing pairing)
{
    return pairing.kind == PAIRING_PARTED || pairing.kind == PAIRING_AMBIGUOUS;
}

void task_refuse_pairing(Task *task, const AxisNames *names, Pairing pairing, const char *obstacle)
{
    char cause[NOTE_SIZE];
    if (obstacle)
        snprintf(cause, sizeof cause, "%s", obstacle);
    else if (strcmp(pairing.wanted, pairing.found) != 0)
        snprintf(
            cause, sizeof cause,
            "the latter spell it \"%s\", and every character counts, as does letter case%s; spell both alike",
            pairing.found, is_ascii(pairing.found) ? "" : " or encoding (use UTF-8)");
    else
        snprintf(cause, sizeof cause, "\"%s\" %s; give both the same labels, each once", pairing.odd,
                 pairing.odd_repeats ? "repeats" : "is in only one of them");
    if (pairing.kind == PAIRING_AMBIGUOUS)
        fault_set(task->cx->fault, STATUS_INPUT,
                  "%s and %s match by several columns of labels, which give different orders; keep only the "
                  "column that names the rows, or give --by-position to pair them as they stand",
                  names->wanted, names->found);
    else
        fault_set(
            task->cx->fault, STATUS_INPUT,
            "the label \"%s\" is number %" PRId64 " among %s but number %" PRId64
            " among %s, and they cannot be matched: %s, or give --by-position to pair them as they stand",
            pairing.wanted, pairing.wanted_place + 1, names->wanted, pairing.found_place + 1, names->found,
            cause);
}

void task_require_same_order(Task *task, const AxisNames *names, Pairing pairing, const char *obstacle)
{
    if (pairing.kind == PAIRING_REORDERED || pairing_forbids_position(pairing))
        task_refuse_pairing(task, names, pairing, pairing.kind == PAIRING_REORDERED ? obstacle : NULL);
}
