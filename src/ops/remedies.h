/* Advice for operands whose shapes do not fit. */
#pragma once

#include "ops/task.h"

/* What may cure a second operand that has not `rows` rows: "; ..." for the end of a message, or nothing. */
typedef struct {
    char text[2 * ADVICE_SIZE];
} Remedy;
Remedy task_remedy_for_second(const Task *task, Index rows);
/* Likewise, for two lists of unequal length: a label that one of the inputs so named lacks, or repeats. */
Remedy missing_label(const Labels *wanted, const char *wanted_name, const Labels *found,
                     const char *found_name);
/* That for the rows of the first operand and of another input. */
Remedy task_missing_label(const Task *task, const SourceInfo *info);
