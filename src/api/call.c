/* The beginning and the end of a call, and what its ranks must agree on. */
#include "api/internal.h"

#include "api/process.h"
#include "base/hash.h"
#include "comm/handle.h"
#include "file/hdf5/guest.h"
#include "runtime/admission.h"
#include "runtime/scratch.h"

#include <string.h>
#include <unistd.h>

const char *echelon_version(void)
{
    return ECHELON_VERSION;
}

echelon_status call_begin(Call *call, echelon_context context)
{
    if (!context)
        return refuse("the context or the result is NULL");
    if (process_is_forked())
        return refuse(
            "OpenCL does not survive a fork; start this process afresh, or fork before the first context");
    pthread_mutex_lock(&context->turn);
    if (!context->is_open || (context->uses_mpi && !comm_mpi_is_running())) {
        const char *cause = context->is_open ? "MPI has been finalized" : "the context has been destroyed";
        pthread_mutex_unlock(&context->turn);
        return refuse("%s, and what belonged to it is of no more use", cause);
    }
    /* The caller may trap NaN and overflow, round otherwise, or write numbers with a comma. */
    *call = (Call){.context = context, .neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    call->locale = uselocale(call->neutral);
    fegetenv(&call->floating_point);
    fesetenv(FE_DFL_ENV);
    context->stop = 0;
    return ECHELON_OK;
}

echelon_status call_begin_together(Call *call, echelon_context context, CallKind kind)
{
    static const char *const doings[] = {[CALL_DESCRIBE] = "describes a matrix in memory",
                                         [CALL_NAME] = "names a matrix",
                                         [CALL_KEEP] = "takes a result as a matrix",
                                         [CALL_LABEL] = "labels a matrix",
                                         [CALL_RUN] = "runs an operation",
                                         [CALL_COPY] = "copies a result",
                                         [CALL_SAVE] = "saves a result",
                                         [CALL_RESTORE] = "restores a result"};
    RETURN_FAILURE(call_begin(call, context));
    const Answers answers = roll_call(context->roll, context->cx.comm, (int)kind);
    if (answers.least == answers.greatest)
        return ECHELON_OK;
    if (answers.least == ROLL_LEFT)
        fault_set(&context->fault, STATUS_USAGE,
                  "another rank has destroyed the context or finalized MPI, so it is of no more use");
    else
        fault_set(
            &context->fault, STATUS_USAGE,
            "the ranks differ in their call: one %s, and another %s; a collective call needs the same on all",
            doings[answers.least], doings[answers.greatest]);
    call_end(call);
    return ECHELON_USAGE;
}

echelon_status call_end(Call *call)
{
    echelon_context context = call->context;
    const echelon_status status = conclude(&context->fault);
    fault_clear(&context->fault);
    fesetenv(&call->floating_point);
    uselocale(call->locale);
    freelocale(call->neutral);
    pthread_mutex_unlock(&context->turn);
    return status;
}

/* No call resumes another, so each has scratch files of its own. */
void work_begin(Context *cx, const Command *command)
{
    const double moment[] = {clock_seconds(), getpid()};
    cx->budget = command->choice.budget;
    cx->checkpoints = (CheckpointKey){
        .identity = hash_bytes(hash_text(HASH_START, cx->placements[0].host), moment, sizeof moment)};
    comm_broadcast(cx->comm, &cx->checkpoints.identity, sizeof cx->checkpoints.identity, 0);
    context_apply_budget(cx);
    h5_begin_use();
}

void work_end(Context *cx)
{
    h5_end_use();
    device_finish(cx->device);
    device_release_spares(cx->device);
    if (faulted(cx->fault) && cx->budget.scratch)
        checkpoints_remove(cx);
    cx->budget.scratch = NULL;
}

bool differs_from_first_rank(Context *cx, uint64_t mine)
{
    uint64_t first = mine;
    comm_broadcast(cx->comm, &first, sizeof first, 0);
    return first != mine;
}

Status require_same(Context *cx, const void *bytes, size_t count, const char *what)
{
    TRY(agree(cx));
    if (differs_from_first_rank(cx, hash_bytes(HASH_START, bytes, count)))
        fault_set(cx->fault, STATUS_USAGE,
                  "ranks 0 and %d differ in %s; a collective call needs the same on all", comm_rank(cx->comm),
                  what);
    return agree(cx);
}

char *copy_text(Fault *fault, const char *text)
{
    char *copy = allocate(fault, 1, strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}
