/* The operation `lstsq`. */
#include "ops/task.h"

static Status run_lstsq(Task *task)
{
    return fault_set(task->cx->fault, STATUS_USAGE, "lstsq is not built yet");
}

const Operation operation_lstsq = {
    .name = "lstsq", .operands = "A B", .purpose = "not built yet", .details = "", .run = run_lstsq};
