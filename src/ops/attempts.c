#include "ops/attempts.h"

#include "ops/task.h"
#include "runtime/scratch.h"

Status task_retry(Task *task)
{
    task->retries = true;
    return fault_set(task->cx->fault, STATUS_NO_RESULT, "another attempt follows");
}

bool task_needs_native(const Task *task, Status status)
{
    return status_is_numerical(status) && task->settings->arithmetic == ARITHMETIC_AUTO &&
           comm_any(task->cx->comm, task->cx->products.were_integer);
}

/* Collective. Whether there is a next attempt, which *attempt then describes. */
static bool choose_next(const Task *task, Status status, Attempt *attempt)
{
    Context *cx = task->cx;
    if (task->retries && status_is_numerical(status))
        return true;
    if (task_needs_native(task, status)) {
        attempt->variant = (Variant){0};
        attempt->native_cause =
            status == STATUS_CHECK_FAILED ? "the result failed its check" : "there was no result";
        return true;
    }
    /* OpenCL does not say how much of a card other jobs hold. A result that is kept may have replaced an
     * operand, and so is not redone. */
    if (status != STATUS_RESOURCE || task->has_delivered || !context_halve_budget(cx))
        return false;
    fault_adopt(&attempt->shortage, cx->fault);
    return true;
}

static Status tell_of_shortage(Context *cx, const Fault *shortage, Status status)
{
    const double mebibytes = cx->budget.device_bytes / 0x1p20;
    if (status != STATUS_RESOURCE) {
        notes_add(cx->warnings,
                  "the GPU ran out of memory, so the work began again with --device-memory %.0fM; if "
                  "another job uses the card, give what it leaves with that option",
                  mebibytes);
        return status;
    }
    const Fault last = *cx->fault;
    fault_clear(cx->fault);
    return fault_set(cx->fault, status,
                     "%.1000s. The work began again with --device-memory %.0fM, but: %.2000s",
                     shortage->message, mebibytes, last.message);
}

Status operation_run(Context *cx, const Operation *operation, const Settings *settings,
                     const Operands *operands, Outcome *outcome)
{
    const Outcome untouched = *outcome;
    const int warnings = cx->warnings->count;
    Attempt attempt = {.native_cause =
                           checkpoints_hold_repeat(cx) ? "an earlier run had no good result" : NULL};
    for (;;) {
        if (attempt.native_cause)
            notes_add(cx->warnings,
                      "with integer products %s, so the work was repeated in native arithmetic; --arithmetic "
                      "native goes straight there",
                      attempt.native_cause);
        Task task = {cx, operation, settings, outcome, .attempt = &attempt};
        const Status status = task_run(&task, operands);
        if (outcome->dry_run.is_made) {
            outcome->is_integer = outcome->dry_run.arithmetic != ARITHMETIC_NATIVE;
            fault_clear(cx->fault);
            return agree(cx);
        }
        if (!choose_next(&task, status, &attempt))
            return faulted(&attempt.shortage) ? tell_of_shortage(cx, &attempt.shortage, status) : status;

        fault_clear(cx->fault);
        *outcome = untouched;
        notes_take_back(cx->warnings, warnings);
    }
}
