#include "ops/dry_run.h"

#include "device/limit.h"
#include "ops/task.h"

/* The least need holds one block of a slab, and the rest of the free memory goes to further ones. */
static double estimate_slabs(Task *task, Need need)
{
    Context *cx = task->cx;
    const Index block = task->plan.block;
    const double block_bytes = fmax((double)block * need.in_core.widest_row_bytes, 1);
    const double own_blocks = (double)ceil_div(ceil_div(need.in_core.rows, block), comm_size(cx->comm));
    const double fitting = fmin(1 + (context_free_bytes(cx) - need.slabs.device_bytes) / block_bytes,
                                context_largest_buffer(cx) / block_bytes);
    double blocks = fmax(fmin(floor(fitting), own_blocks), 1);
    comm_reduce_all(cx->comm, &blocks, 1, REDUCE_MIN);
    cx->slabs.count = (Index)ceil(own_blocks / blocks);
    cx->slabs.has_stored = need.slabs.stored_bytes > 0;
    task->outcome->dry_run.stored_bytes = need.slabs.stored_bytes / comm_size(cx->comm);
    return need.slabs.device_bytes + (blocks - 1) * block_bytes;
}

Status task_end_dry_run(Task *task, Need need)
{
    Context *cx = task->cx;
    const double bytes =
        task->plan.goes_in_slabs ? estimate_slabs(task, need) : context_own_share(cx, need.in_core);
    TRY(agree(cx));
    TRY(sink_require_space(cx, task->sink, task->result_type, task->result_entries));
    DryRun *dry_run = &task->outcome->dry_run;
    dry_run->is_made = true;
    dry_run->arithmetic = task->plan.products.arithmetic;
    dry_run->device_bytes = (double)device_used_bytes(cx->device) + bytes;
    return fault_set(cx->fault, STATUS_USAGE, "--plan computes nothing");
}
