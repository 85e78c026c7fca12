/* What an operation subtracts from its first operand is subtracted before the entries are rounded to the
 * working type, wherever rounding first would lose the difference. All collective. */
#pragma once

#include "local/reduction/thin.h"
#include "ops/task.h"

/* Comes before a load. Leaves to the operand's intake what it can do of --scale, --shift and --add-diagonal.
 */
Status task_prepare_intake(Task *task);
/* Comes after it, and does the rest. */
Status task_change_loaded(Task *task, Matrix A);
/* Comes after a pass over the matrix. True if it had numbers longer than a double, whose diagonal was then
 * changed: the next load will be right. */
bool task_offsets_diagonal_late(Task *task);

/* Gives each column of the loaded operand the mean 0, and loads it again if rounding has cost the deviations
 * digits. */
Status task_center(Task *task, Matrix A);

/* Refuses a loaded operand with whole numbers past 2^53 if, along one of its rows or columns, rounding has
 * taken half the digits of their differences. */
Status task_require_differences(Task *task, Matrix A, Direction direction);
