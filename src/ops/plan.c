#include "ops/plan.h"

#include "matrix/slabs/iterator.h"
#include "ops/task.h"

enum { SMALLEST_BLOCK = 8 };

/* With no more memory than the least, a slab is one block, and all the time goes into reading earlier ones.
 */
#define SLAB_MARGIN 1.5

/* Larger blocks make the product faster and the panels longer. Never a matter of the rank count. */
static Index default_block(const Context *cx, Index order)
{
    if (context_has_gpu(cx))
        return order >= 24576 ? 1024 : order >= 6144 ? 512 : 256;
    return order >= 2048 ? 256 : order >= 512 ? 128 : 64;
}

Index task_block_for(const Task *task, Index extent)
{
    /* Beyond the matrix's size every block is the same, and the arithmetic on it cannot overflow. */
    const Index limit = index_max(index_max(task->rows, task->columns), index_max(extent, 1 << 16));
    return index_min(task->settings->block ? task->settings->block : default_block(task->cx, extent), limit);
}

SlabNeed slab_need(ScalarType type, Plan plan, Index extent, Index length, double workspace_bytes)
{
    return (SlabNeed){.device_bytes = slab_least_bytes(type, extent, length, plan.block) + workspace_bytes,
                      .buffer_bytes = 2 * (double)index_min(plan.block, extent) * (double)length *
                                      (double)type_size(type)};
}

static Need measure(const Task *task, const PlanRequest *request, Plan plan)
{
    Context trial = *task->cx;
    trial.products = plan.products;
    return request->measure(&trial, plan, request->problem);
}

static Plan with_block(Plan plan, Index block)
{
    plan.depth = index_max(plan.depth * block / plan.block, 1);
    plan.block = block;
    return plan;
}

static Plan as_native(Plan plan)
{
    plan.products = (Products){.arithmetic = ARITHMETIC_NATIVE};
    return plan;
}

/* Integer products in smaller pieces, which changes no bit. */
static Plan as_frugal(Plan plan)
{
    plan.products.is_frugal = plan.products.arithmetic != ARITHMETIC_NATIVE;
    return plan;
}

static bool keeps_block(const Task *task, const PlanRequest *request)
{
    return task->settings->block || request->fixed_block;
}

enum { CANDIDATE_LIMIT = 16 };

/* The plans on the devices, from the fastest to the smallest. */
static int list_candidates(const Task *task, const PlanRequest *request, Plan best, Plan *candidates)
{
    const Arithmetic arithmetic = best.products.arithmetic;
    const Index native_block =
        keeps_block(task, request)
            ? best.block
            : index_min(best.block, task_block_for(task, index_min(task->rows, task->columns)));
    int count = 0;
    candidates[count++] = best;
    for (Index block = best.block; arithmetic != ARITHMETIC_NATIVE && block >= native_block; block /= 2)
        candidates[count++] = with_block(as_frugal(best), block);
    const Plan smallest = arithmetic == ARITHMETIC_AUTO ? as_native(best) : as_frugal(best);
    if (arithmetic == ARITHMETIC_AUTO)
        candidates[count++] = with_block(smallest, native_block);
    if (request->may_halve_block && !keeps_block(task, request))
        candidates[count++] = with_block(smallest, ceil_div(native_block, 2));
    return count;
}

typedef struct {
    Plan plan;
    Need need;
} Choice;

static bool holds_slabs_with_margin(Context *cx, SlabNeed need)
{
    need.device_bytes *= SLAB_MARGIN;
    return context_holds_slabs(cx, need);
}

/* Collective, and changes nothing. If nothing fits, the need is what the refusal reports. */
static Choice choose(const Task *task, const PlanRequest *request, Plan best)
{
    Plan candidates[CANDIDATE_LIMIT];
    const int count = list_candidates(task, request, best, candidates);
    Choice choice = {0};
    for (int i = 0; i < count; i++) {
        choice = (Choice){candidates[i], measure(task, request, candidates[i])};
        if (context_holds(task->cx, choice.need.in_core))
            return choice;
    }
    if (request->needs_devices)
        return choice;

    const MemoryNeed least_in_core = choice.need.in_core;
    for (Index block = best.block;; block /= 2) {
        choice.plan = with_block(as_frugal(best), block);
        choice.need = measure(task, request, choice.plan);
        if (keeps_block(task, request) || block < 2 * SMALLEST_BLOCK ||
            holds_slabs_with_margin(task->cx, choice.need.slabs))
            break;
    }
    choice.need.in_core = least_in_core;
    choice.plan.goes_in_slabs = true;
    choice.plan.out_of_core = choice.need.out_of_core;
    return choice;
}

/* Collective. The plan for devices of any size. */
static Status make_best(Task *task, PlanRequest request, Plan *best)
{
    const Index order = index_min(task->rows, task->columns);
    const Index block = request.block ? request.block : task_block_for(task, order);
    double deep = (double)block;
    if (request.integers == INTEGERS_IF_FASTER && !request.depth && !task->settings->block) {
        deep = fmax(deep, (double)integer_block(task->cx->bulk, task->type, order));
        comm_reduce_all(task->cx->comm, &deep, 1, REDUCE_MIN);
    }
    Arithmetic arithmetic = ARITHMETIC_NATIVE;
    TRY(task_choose_arithmetic(task, request, request.depth ? request.depth : (Index)deep, &arithmetic));
    best->block = request.fixed_block               ? request.fixed_block
                  : arithmetic == ARITHMETIC_NATIVE ? block
                                                    : (Index)deep;
    best->depth = request.depth ? request.depth : best->block;
    best->products = (Products){.arithmetic = arithmetic};
    return STATUS_OK;
}

Status task_plan(Task *task, PlanRequest request)
{
    Context *cx = task->cx;
    Plan best = {0};
    TRY(make_best(task, request, &best));
    const Choice choice = choose(task, &request, best);
    task->plan = choice.plan;
    task->outcome->block = choice.plan.block;
    cx->products = choice.plan.products;
    return choice.plan.goes_in_slabs ? context_admit_slabs(cx, choice.need.in_core, choice.need.slabs)
                                     : context_admit(cx, choice.need.in_core);
}
