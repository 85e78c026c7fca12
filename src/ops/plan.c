#include "ops/plan.h"

#include "matrix/slabs/iterator.h"
#include "ops/dry_run.h"
#include "ops/task.h"

#include <inttypes.h>

enum { SMALLEST_BLOCK = 8, GPU_BLOCK_REALS = 1024, CPU_BLOCK = 64 };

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

/* Beyond the matrix's size every block is the same, and the arithmetic on it cannot overflow. */
static Index limited(const Task *task, Index extent, Index block)
{
    return index_min(block, index_max(index_max(task->rows, task->columns), index_max(extent, 1 << 16)));
}

Index task_block_for(const Task *task, Index extent)
{
    return limited(task, extent,
                   task->settings->block ? task->settings->block : default_block(task->cx, extent));
}

static Index liked_block(const Task *task, const PlanRequest *request, Index depth)
{
    if (request->narrow_block)
        return request->narrow_block;
    if (context_has_gpu(task->cx))
        return GPU_BLOCK_REALS / (type_is_complex(task->type) ? 2 : 1);
    return task->settings->depth ? CPU_BLOCK : depth;
}

/* The divisor of the depth that is nearest to `liked`, as a ratio, but not one far below it. */
static Index nearest_divisor(Index depth, Index liked)
{
    Index below = index_min(liked, depth), above = below;
    while (depth % below != 0)
        below--;
    while (depth % above != 0)
        above++;
    return below * above >= liked * liked && 4 * below >= liked ? below : above;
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

/* What the workspace grows with. */
static Index width_of(const PlanRequest *request, Plan plan)
{
    return request->groups_blocks ? plan.depth : plan.block;
}

static Plan with_width(const Task *task, const PlanRequest *request, Plan plan, Index width)
{
    if (!request->groups_blocks) {
        plan.depth = task->settings->depth ? plan.depth : index_max(plan.depth * width / plan.block, 1);
        plan.block = width;
        return plan;
    }
    plan.block = request->fixed_block    ? request->fixed_block
                 : task->settings->block ? task_block_for(task, 0)
                                         : nearest_divisor(width, liked_block(task, request, width));
    plan.depth = index_max(width / plan.block, 1) * plan.block;
    plan.products.depth = task->settings->depth || plan.depth > plan.block ? plan.depth : 0;
    return plan;
}

static Plan as_native(Plan plan)
{
    plan.products = (Products){.arithmetic = ARITHMETIC_NATIVE, .depth = plan.products.depth};
    return plan;
}

/* Integer products in smaller pieces, which changes no bit. */
static Plan as_frugal(Plan plan)
{
    plan.products.is_frugal = plan.products.arithmetic != ARITHMETIC_NATIVE;
    return plan;
}

/* The least width that the user, and the data's own block, leave open; 0 for any. */
static Index least_width(const Task *task, const PlanRequest *request, Plan best)
{
    if (task->settings->block || (task->settings->depth && request->groups_blocks))
        return width_of(request, best);
    return request->fixed_block;
}

enum { CANDIDATE_LIMIT = 16 };

/* The plans on the devices, from the fastest to the smallest. */
static int list_candidates(const Task *task, const PlanRequest *request, Plan best, Plan *candidates)
{
    const Arithmetic arithmetic = best.products.arithmetic;
    const Index widest = width_of(request, best), least = least_width(task, request, best);
    const Index native =
        index_max(index_min(widest, task_block_for(task, index_min(task->rows, task->columns))), least);
    int count = 0;
    candidates[count++] = best;
    for (Index width = widest; arithmetic != ARITHMETIC_NATIVE && width >= native; width /= 2)
        candidates[count++] = with_width(task, request, as_frugal(best), width);
    const Plan smallest = arithmetic == ARITHMETIC_AUTO ? as_native(best) : as_frugal(best);
    if (arithmetic == ARITHMETIC_AUTO)
        candidates[count++] = with_width(task, request, smallest, native);
    if (request->may_halve_block && least < native)
        candidates[count++] = with_width(task, request, smallest, least ? least : ceil_div(native, 2));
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
    for (Index width = width_of(request, best);; width /= 2) {
        choice.plan = with_width(task, request, as_frugal(best), width);
        choice.need = measure(task, request, choice.plan);
        if (width <= least_width(task, request, best) || width < 2 * SMALLEST_BLOCK ||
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
    const Settings *settings = task->settings;
    const Index order = index_min(task->rows, task->columns), asked = limited(task, 0, settings->depth);
    const Index block = request.block ? request.block : task_block_for(task, order);
    const Index shallow = request.depth ? request.depth : request.groups_blocks && asked ? asked : block;
    double deep = (double)shallow;
    if (request.groups_blocks && request.integers == INTEGERS_IF_FASTER && !settings->block && !asked) {
        deep = fmax(deep, (double)integer_block(task->cx->bulk, task->type, order));
        comm_reduce_all(task->cx->comm, &deep, 1, REDUCE_MIN);
    }
    Arithmetic arithmetic = ARITHMETIC_NATIVE;
    TRY(task_choose_arithmetic(task, request, (Index)deep, &arithmetic));
    best->block = request.fixed_block ? request.fixed_block : block;
    best->depth = request.depth ? request.depth : best->block;
    best->products = (Products){.arithmetic = arithmetic, .depth = request.depth ? asked : 0};
    if (request.groups_blocks)
        *best = with_width(task, &request, *best, arithmetic == ARITHMETIC_NATIVE ? shallow : (Index)deep);
    return STATUS_OK;
}

bool task_fits_devices(const Task *task, PlanRequest request)
{
    const Settings *settings = task->settings;
    const Index block =
        request.block ? request.block : task_block_for(task, index_min(task->rows, task->columns));
    const Index width = settings->depth   ? limited(task, 0, settings->depth)
                        : settings->block ? block
                                          : ceil_div(block, 2);
    const Plan least = with_width(task, &request, as_native((Plan){0}), width);
    return context_holds(task->cx, measure(task, &request, least).in_core);
}

static void report_depth(const Task *task, const PlanRequest *request)
{
    const Index asked = task->settings->depth;
    const bool has_updates = request->groups_blocks || request->integers != INTEGERS_NEVER;
    const Index depth = task->outcome->depth = has_updates ? task->plan.depth : 0;
    if (asked && !has_updates)
        notes_add(&task->outcome->remarks, "--depth has no effect, as this method makes no large updates");
    else if (asked && asked != depth)
        notes_add(&task->outcome->remarks,
                  "the main updates have the depth %" PRId64 ", not that of --depth%s", depth,
                  request->groups_blocks && request->fixed_block
                      ? "; it is a multiple of the kept factor's block"
                      : "");
}

Status task_plan(Task *task, PlanRequest request)
{
    Context *cx = task->cx;
    Plan best = {0};
    TRY(make_best(task, request, &best));
    const Choice choice = choose(task, &request, best);
    task->plan = choice.plan;
    task->outcome->block = choice.plan.block;
    report_depth(task, &request);
    cx->products = choice.plan.products;
    TRY(choice.plan.goes_in_slabs ? context_admit_slabs(cx, choice.need.in_core, choice.need.slabs)
                                  : context_admit(cx, choice.need.in_core));
    return task->settings->plans_only ? task_end_dry_run(task, &request, choice.need) : STATUS_OK;
}
