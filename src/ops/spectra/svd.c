/* The operation `svd`. */
#include "ops/task.h"

static Status run_svd(Task *task)
{
    return fault_set(task->cx->fault, STATUS_USAGE, "svd is not built yet");
}

const Operation operation_svd = {
    .name = "svd", .operands = "A", .purpose = "not built yet", .details = "", .run = run_svd};
