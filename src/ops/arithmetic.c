#include "ops/arithmetic.h"

#include "ops/linear_systems/like_sizes.h"
#include "runtime/engines.h"
#include "runtime/readiness.h"

/* --mixed factors in single precision, and in the working type only if that does not converge. */
static ScalarType factoring_type(const Task *task)
{
    return task->settings->mixed ? type_of(type_is_complex(task->type), false) : task->type;
}

static Arithmetic choose(Task *task, Index rows, Index columns, Index depth)
{
    Context *cx = task->cx;
    if (task->settings->arithmetic != ARITHMETIC_AUTO)
        return task->settings->arithmetic;
    /* Only the check can tell that the integers served a matrix. */
    if (task->is_starting_over || task->settings->verify == VERIFY_OFF)
        return ARITHMETIC_NATIVE;
    return comm_any(cx->comm, !integer_is_faster(cx->bulk, task->type, rows, columns, depth))
               ? ARITHMETIC_NATIVE
               : ARITHMETIC_AUTO;
}

Status task_choose_arithmetic(Task *task, Index rows, Index columns, Index depth)
{
    Context *cx = task->cx;
    cx->products.arithmetic = choose(task, rows, columns, depth);
    if (cx->products.arithmetic == ARITHMETIC_NATIVE)
        return STATUS_OK;
    device_prepare(cx->device, "integer", task->type);
    TRY(context_ready_integers(cx, factoring_type(task), task->type,
                               cx->products.arithmetic == ARITHMETIC_INTEGER));
    if (cx->products.arithmetic == ARITHMETIC_AUTO) /* the gain is known only now */
        cx->products.arithmetic = choose(task, rows, columns, depth);
    return STATUS_OK;
}

void task_turn_native(Task *task)
{
    task->cx->products.arithmetic = ARITHMETIC_NATIVE;
    if (task->settings->arithmetic == ARITHMETIC_INTEGER)
        notes_add(&task->outcome->remarks,
                  "the product is native, since integer arithmetic might give some entries a larger error");
}

static Status choose_arithmetic_and_block(Task *task)
{
    Context *cx = task->cx;
    const Index order = index_min(task->rows, task->columns);
    double deep = (double)index_max(task->block, integer_block(cx->bulk, task->type, order));
    comm_reduce_all(cx->comm, &deep, 1, REDUCE_MIN);
    const Index block = task->settings->block ? task->block : (Index)deep;
    /* The updates of a factorization shrink: most of the work is in those of about half its order. */
    TRY(task_choose_arithmetic(task, task->rows / 2, task->columns / 2, block));
    if (cx->products.arithmetic == ARITHMETIC_AUTO && task_operand(task, 0)->factor != FACTOR_NONE &&
        !like_sizes_are_noted(task))
        task_turn_native(task);
    if (cx->products.arithmetic != ARITHMETIC_NATIVE && !task->settings->block)
        task->outcome->block = task->block = block;
    return agree(cx);
}

Status task_prepare_products(Task *task, bool factors)
{
    TRY(context_ready_kernels(task->cx, task->type, factoring_type(task)));
    if (factors)
        return choose_arithmetic_and_block(task);
    return task->settings->arithmetic == ARITHMETIC_INTEGER ? task_choose_arithmetic(task, 0, 0, 0)
                                                            : STATUS_OK;
}

bool task_starts_over(const Task *task, Status status)
{
    return (status == STATUS_CHECK_FAILED || status == STATUS_NO_RESULT) &&
           task->settings->arithmetic == ARITHMETIC_AUTO &&
           comm_any(task->cx->comm, task->cx->products.were_integer);
}
