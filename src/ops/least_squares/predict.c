/* The operation `predict`. */
#include "ops/task.h"

static Status run_predict(Task *task)
{
    return fault_set(task->cx->fault, STATUS_USAGE, "predict is not built yet");
}

const Operation operation_predict = {
    .name = "predict", .operands = "K y", .purpose = "not built yet", .details = "", .run = run_predict};
