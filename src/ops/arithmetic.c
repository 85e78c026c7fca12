/* Which arithmetic an operation's large products take. */
#include "ops/task.h"

#include "runtime/readiness.h"

static Arithmetic choose(const Task *task, PlanRequest request, Index depth)
{
    Context *cx = task->cx;
    if (request.integers == INTEGERS_NEVER)
        return ARITHMETIC_NATIVE;
    if (task->settings->arithmetic != ARITHMETIC_AUTO)
        return task->settings->arithmetic;
    /* Only the check can tell that the integers served a matrix. */
    if (request.integers == INTEGERS_IF_ASKED || task->attempt->native_cause ||
        task->settings->verify == VERIFY_OFF)
        return ARITHMETIC_NATIVE;
    const bool is_faster =
        integer_is_faster(cx->bulk, task->type, request.product_rows, request.product_columns,
                          index_min(depth, request.product_depth));
    return comm_any(cx->comm, !is_faster) ? ARITHMETIC_NATIVE : ARITHMETIC_AUTO;
}

Status task_choose_arithmetic(Task *task, PlanRequest request, Index depth, Arithmetic *arithmetic)
{
    *arithmetic = choose(task, request, depth);
    if (*arithmetic == ARITHMETIC_NATIVE)
        return STATUS_OK;
    device_prepare(task->cx->device, "integer", task->type);
    TRY(context_ready_integers(task->cx, task_factoring_type(task), task->type,
                               *arithmetic == ARITHMETIC_INTEGER));
    *arithmetic = choose(task, request, depth); /* what they gain on this device is known only now */
    return STATUS_OK;
}

void task_turn_native(Task *task)
{
    task->cx->products.arithmetic = ARITHMETIC_NATIVE;
    if (task->settings->arithmetic == ARITHMETIC_INTEGER)
        notes_add(&task->outcome->remarks,
                  "the product is native, since integer arithmetic might give some entries a larger error");
}
