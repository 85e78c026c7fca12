#include "ops/dry_run.h"

#include "device/limit.h"
#include "ops/task.h"

#include <string.h>

Status task_end_dry_run(Task *task, const PlanRequest *request, Need need)
{
    Context *cx = task->cx;
    DryRun *dry_run = &task->outcome->dry_run;
    double bytes = context_own_share(cx, need.in_core);
    if (task->plan.goes_in_slabs) {
        bytes = context_free_bytes(cx); /* slabs grow to fill it */
        cx->slabs.count = request->count_slabs(cx, task->plan, request->problem);
        cx->slabs.has_stored = need.slabs.stored_bytes > 0;
        dry_run->stored_bytes = need.slabs.stored_bytes / comm_size(cx->comm);
    }
    TRY(agree(cx));
    TRY(sink_require_space(cx, task->sink, task->result_type, task->result_entries));
    dry_run->is_made = true;
    dry_run->arithmetic = task->plan.products.arithmetic;
    dry_run->device_bytes = (double)device_used_bytes(cx->device) + bytes;
    memcpy(dry_run->results, task->results, sizeof task->results);
    dry_run->results[0].type = task->result_type;
    const Operation *operation = task->operation;
    if (task->plan.goes_in_slabs &&
        (operation->gives_factor || operation->only_copies || task->plan.out_of_core & THE_RESULT))
        dry_run->home = KEPT_IN_SLABS;
    return fault_set(cx->fault, STATUS_USAGE, "--plan computes nothing");
}
