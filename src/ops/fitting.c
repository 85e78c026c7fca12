#include "ops/fitting.h"

enum { SMALLEST_BLOCK = 8 };

/* With no more than the least, a slab is one block, and all the time goes into bringing back earlier ones. */
static SlabNeed with_elbow_room(SlabNeed need)
{
    need.device_bytes *= 1.5;
    return need;
}

Need task_measure(Task *task, Need (*measure)(const Task *task, void *state), void *state)
{
    Context *cx = task->cx;
    const Need roomy = measure(task, state);
    if (cx->products.arithmetic == ARITHMETIC_NATIVE || context_holds(cx, roomy.whole))
        return roomy;
    cx->products.is_frugal = true;
    const Need frugal = measure(task, state);
    if (cx->products.arithmetic == ARITHMETIC_INTEGER || context_holds(cx, frugal.whole))
        return frugal;
    const Products products = cx->products;
    const Index block = task->block;
    cx->products = (Products){.arithmetic = ARITHMETIC_NATIVE};
    task->block = index_min(block, task_block_for(task, index_min(task->rows, task->columns)));
    const Need native = measure(task, state);
    if (context_holds(cx, native.whole)) {
        task->outcome->block = task->block;
        return native;
    }
    cx->products = products;
    task->block = block;
    return measure(task, state);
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
           !context_holds_slabs(cx, with_elbow_room(need.slabs))) {
        const Index halved = task->outcome->block = task->block /= 2;
        need = measure(task, state);
        if (task->block != halved) /* it is a kept factor's */
            break;
    }
    return context_admit_slabs(cx, whole, need.slabs);
}

SlabNeed slab_need(const Task *task, Index lines, Index length, double workspace_bytes)
{
    return (SlabNeed){.device_bytes =
                          visit_least_bytes(task->type, lines, length, task->block) + workspace_bytes,
                      .buffer_bytes = 2 * (double)index_min(task->block, lines) * (double)length *
                                      (double)type_size(task->type)};
}

Matrix task_away_matrix(Task *task, ScalarType type, Index rows, Index columns, bool is_dealt_by_columns)
{
    return task_adopt(task,
                      matrix_create_away(task->cx, type, rows, columns, task->block, is_dealt_by_columns));
}
