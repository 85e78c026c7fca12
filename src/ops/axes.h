/* Acting on how the labels of two axes pair: reordering an operand, or refusing it. All local. */
#pragma once

#include "base/pairing.h"
#include "ops/task.h"

typedef enum { ALONG_ROWS, ALONG_COLUMNS } Along;

/* Two axes that are to be paired, as in "the rows of y.csv". The first sets the order. */
typedef struct {
    char wanted[NOTE_SIZE / 2], found[NOTE_SIZE / 2];
} AxisNames;

void task_name_axis(const Task *task, const SourceInfo *info, Along along, char name[NOTE_SIZE / 2]);

/* Makes *source a rearrangement of itself, which the task closes. That may be NULL, after a fault. */
void task_replace_source(Task *task, Source **source, Source *rearranged);
void task_reorder(Task *task, Source **source, Along own, const Index *order);

bool pairing_forbids_position(Pairing pairing);
/* `obstacle` says why labels that could be matched are not, and what to do about that; or is NULL. */
void task_refuse_pairing(Task *task, const AxisNames *names, Pairing pairing, const char *obstacle);
/* Where the labels cannot be used to reorder, any that position would part are a refusal. */
void task_require_same_order(Task *task, const AxisNames *names, Pairing pairing, const char *obstacle);
