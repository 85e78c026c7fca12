#include "ops/fitting.h"

enum { SMALLEST_BLOCK = 8 };

/* With no more than the least, a slab is one block, and all the time goes into bringing back earlier ones. */
static SlabNeed with_margin(SlabNeed need)
{
    need.device_bytes *= 1.5;
    return need;
}

typedef struct {
    Products products;
    Index block;
} Choice;

static Need measure_with(Task *task, Choice choice, Need (*measure)(const Task *task, void *state),
                         void *state)
{
    task->cx->products = choice.products;
    if (choice.block != task->block)
        task->outcome->block = task->block = choice.block;
    return measure(task, state);
}

static Index native_block_of(const Task *task)
{
    return index_min(task->block, task_block_for(task, index_min(task->rows, task->columns)));
}

/* Collective. The need, with integer products in smaller pieces if it is too much, which changes no bit.
 * Where even those are, the default block shrinks, or `auto` turns native, if that keeps the job on the
 * devices. */
static Need task_measure(Task *task, Need (*measure)(const Task *task, void *state), void *state)
{
    Context *cx = task->cx;
    Need need = measure(task, state);
    if (cx->products.arithmetic == ARITHMETIC_NATIVE || context_holds(cx, need.whole))
        return need;
    Choice frugal = {cx->products, task->block};
    frugal.products.is_frugal = true;
    const Index native_block = native_block_of(task);
    for (Index block = frugal.block; block >= native_block; block /= 2) {
        need = measure_with(task, (Choice){frugal.products, block}, measure, state);
        if (context_holds(cx, need.whole))
            return need;
    }
    if (frugal.products.arithmetic == ARITHMETIC_AUTO) {
        need = measure_with(task, (Choice){{.arithmetic = ARITHMETIC_NATIVE}, native_block}, measure, state);
        if (context_holds(cx, need.whole))
            return need;
    }
    /* A refusal's advice goes by the least need, which more ranks would bring about. */
    return (Need){need.whole, measure_with(task, frugal, measure, state).slabs};
}

void task_narrow_block(Task *task, Need (*measure)(const Task *task, void *state), void *state)
{
    Context *cx = task->cx;
    if (context_holds(cx, task_measure(task, measure, state).whole) || task->settings->block)
        return;
    const Choice before = {cx->products, task->block};
    Choice narrow = {before.products, ceil_div(native_block_of(task), 2)};
    if (narrow.products.arithmetic == ARITHMETIC_AUTO)
        narrow.products = (Products){.arithmetic = ARITHMETIC_NATIVE};
    if (!context_holds(cx, measure_with(task, narrow, measure, state).whole))
        measure_with(task, before, measure, state);
}

Status task_fit(Task *task, Need (*measure)(const Task *task, void *state), void *state, bool *goes_in_slabs)
{
    Context *cx = task->cx;
    Need need = task_measure(task, measure, state);
    const MemoryNeed whole = need.whole;
    *goes_in_slabs = !context_holds(cx, whole);
    if (!*goes_in_slabs)
        return context_admit(cx, whole);
    while (!task->settings->block && task->block >= 2 * SMALLEST_BLOCK &&
           !context_holds_slabs(cx, with_margin(need.slabs))) {
        const Index halved = task->outcome->block = task->block /= 2;
        need = measure(task, state);
        if (task->block != halved) /* it is a kept factor's */
            break;
    }
    return context_admit_slabs(cx, whole, need.slabs);
}

SlabNeed slab_need(const Task *task, Index extent, Index length, double workspace_bytes)
{
    return (SlabNeed){.device_bytes =
                          slab_least_bytes(task->type, extent, length, task->block) + workspace_bytes,
                      .buffer_bytes = 2 * (double)index_min(task->block, extent) * (double)length *
                                      (double)type_size(task->type)};
}

Matrix task_out_of_core_matrix(Task *task, ScalarType type, Index rows, Index columns,
                               bool is_distributed_by_columns)
{
    return task_adopt(task, matrix_create_out_of_core(task->cx, type, rows, columns, task->block,
                                                      is_distributed_by_columns));
}
