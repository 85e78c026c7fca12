/* Pairing a further operand with the first, by their labels. */
#pragma once

#include "ops/axes.h"

/* Collective. Pairs the rows or columns (`own`) of *source with the first operand's (`first`, after
 * --transpose), by the rule of base/pairing.h. It may replace *source with one in that order, which lives as
 * long as the task. Call it once the lengths are known to agree. A single row counts as a vector. */
Status task_match(Task *task, Source **source, Along own, Along first);
/* The same against an axis of another input than the first. */
Status task_match_other(Task *task, Source **source, Along own, const SourceInfo *other, Along along);
/* For two inputs that follow an axis without labels: refuses rows whose labels disagree. `obstacle` says why
 * they cannot be matched, and what to do. */
Status task_require_same_rows(Task *task, const SourceInfo *first, const SourceInfo *second,
                              const char *obstacle);
/* As task_match, for a vector with a value for each of the `count` entries of the diagonal. */
Status task_match_diagonal(Task *task, Source **source, Index count);

/* Local. The labels that another input's rows are matched with; they may be NULL. */
const Labels *task_row_labels(const Task *task);
