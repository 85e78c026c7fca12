/* `convert` and `generate`: a matrix goes to the devices, and from there to a file. */
#include "ops/operations.h"
#include "ops/task.h"

enum { SMALLEST_BLOCK_ENTRIES = 1 << 12 };

static Status pass_through(Task *task)
{
    const SourceInfo *info = task_operand(task, 0);
    if (info->factor == FACTOR_LU)
        notes_add(task->cx->warnings, "only /LU is converted; its row order is %s:/permutation",
                  task_operand(task, 0)->name);
    if (!task->settings->block) /* a block is one read or write, so narrow matrices need longer ones */
        task->outcome->block = task->block = index_max(task->block, SMALLEST_BLOCK_ENTRIES / task->columns);
    const double row_bytes = (double)task->columns * (double)type_size(task->type);
    TRY(context_admit(task->cx, (MemoryNeed){task->type, task->rows, task->block, row_bytes, row_bytes, 0}));
    const Matrix A = task_matrix(task, task->type, task->rows, task->columns);
    TRY(task_load(task, A));
    return task_deliver(
        task, &(Dataset){.name = "/A", .dimensions = info->is_one_dimensional ? 1 : 2, .matrix = &A}, 1);
}

Status run_convert(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome, (TaskRules){.operands = 1, .takes_factor = true},
                    pass_through);
}
