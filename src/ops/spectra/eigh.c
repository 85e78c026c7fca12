/* The operation `eigh`. */
#include "ops/task.h"

static Status run_eigh(Task *task)
{
    return fault_set(task->cx->fault, STATUS_USAGE, "eigh is not built yet");
}

const Operation operation_eigh = {
    .name = "eigh", .operands = "A", .purpose = "not built yet", .details = "", .run = run_eigh};
