/* How the operands stand before a driver sees them: transposed, conjugated, and with a true diagonal. */
#pragma once

#include "ops/task.h"

/* Collective, and a part of task_run: applies --transpose-second and the adjoints' conjugation, and sets
 * task->labels. Where the first operand's diagonal matters, matches its columns to its rows. */
Status task_arrange_operands(Task *task);

/* Local. Stored factors are never conjugated. Under --adjoint the second operand is instead, and this says
 * that the driver must conjugate its result. */
bool task_is_conjugated(const Task *task);
