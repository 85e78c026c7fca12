/* Fitting a further operand to the first: its shape, and its labels. */
#pragma once

#include "ops/task.h"

typedef enum { ALONG_ROWS, ALONG_COLUMNS } Along;

/* Collective, and a part of task_run: applies --transpose-second, and sets task->labels. Where the first
 * operand's diagonal matters, matches its columns to its rows. */
Status task_arrange_operands(Task *task);

/* Collective. Pairs the rows or columns (`own`) of *source with the first operand's (`first`, after
 * --transpose), by the rule of base/pairing.h. It may replace *source with one in that order, which lives as
 * long as the task. Call it once the lengths are known to agree. A single row counts as a vector. */
Status task_match(Task *task, Source **source, Along own, Along first);
/* The same for a vector with a value for each of the `count` entries of the diagonal. */
Status task_match_diagonal(Task *task, Source **source, Index count);

/* What may cure a second operand that has not `rows` rows: "; ..." for the end of a message, or nothing. */
typedef struct {
    char text[2 * ADVICE_SIZE];
} Remedy;
Remedy task_remedy_for_second(const Task *task, Index rows);
