/* Which arithmetic and which kernels an operation's products take. */
#pragma once

#include "ops/task.h"

/* Collective. Proves the kernels, and settles the arithmetic of context_engine's products. `auto`
 * leaves it native unless the task factors its first operand, whose default block is then as deep as the
 * products need. */
Status task_prepare_products(Task *task, bool factors);
/* Collective; before the task measures its memory. Settles it anew, for whole matrices that make C this
 * large, at that depth. */
Status task_choose_arithmetic(Task *task, Index rows, Index columns, Index depth);
/* On every rank, for operands that integer products might serve worse. It takes no more memory. */
void task_turn_native(Task *task);

/* Collective. Whether `status` is a failure that native arithmetic is to have a try at, in which case the
 * operation must return it at once: task_run starts it again. */
bool task_starts_over(const Task *task, Status status);
