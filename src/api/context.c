#include "api/internal.h"

#include "api/process.h"
#include "comm/handle.h"
#include "command/drivers.h"

#include <stdlib.h>

static Status attach(echelon_context context, const int *comm, echelon_settings settings, bool has_place)
{
    Context *cx = &context->cx;
    cx->comm = comm ? comm_attach_handle(*comm, cx->fault, cx->profile) : comm_alone(cx->fault, cx->profile);
    if (!cx->comm)
        return cx->fault->status;
    if (!has_place)
        fault_set(cx->fault, STATUS_USAGE, "the place for the context is NULL");
    request_create(&context->defaults, &utility_run, (const char *[]){"-"}, 1, settings, NULL, cx->fault);
    context->roll = roll_open(cx->comm, cx->fault);
    TRY(agree(cx));
    cx->warnings = &context->placement_warnings;
    TRY(attach_without_trace(cx, context->defaults.command.choice));
    cx->warnings = &context->warnings;
    return STATUS_OK;
}

static echelon_status create(const int *comm, echelon_settings settings, echelon_context *created)
{
    if (created)
        *created = NULL;
    Fault fault = {0};
    echelon_context context = allocate(&fault, 1, sizeof *context);
    if (!context)
        return conclude(&fault);
    pthread_mutex_init(&context->turn, NULL);
    context->holders = 1;
    context->is_open = true;
    context->profile.ignores_phases = true;
    context->cx = (Context){.fault = &context->fault,
                            .profile = &context->profile,
                            .stop = &context->stop,
                            .before_drivers = drivers_set_environment};
    profile_restart(&context->profile, clock_seconds());
    Call call;
    echelon_status status = call_begin(&call, context);
    if (status == ECHELON_OK) {
        attach(context, comm, settings, created != NULL);
        status = call_end(&call);
    }
    context->uses_mpi = comm != NULL;
    if (status == ECHELON_OK && created)
        *created = context;
    else
        echelon_context_destroy(&context);
    return status;
}

echelon_status echelon_context_create(echelon_settings settings, echelon_context *context)
{
    return create(NULL, settings, context);
}

echelon_status echelon_context_create_mpi_f(int comm, echelon_settings settings, echelon_context *context)
{
    return create(&comm, settings, context);
}

void echelon_context_interrupt(echelon_context context)
{
    if (context)
        context->stop = SIGINT;
}

echelon_status echelon_context_set_progress(echelon_context context, echelon_listener listener, void *data)
{
    Call call;
    RETURN_FAILURE(call_begin(&call, context));
    context->cx.on_progress = listener;
    context->cx.listener = data;
    return call_end(&call);
}

void context_release(echelon_context context)
{
    const bool is_last = --context->holders == 0;
    pthread_mutex_unlock(&context->turn);
    if (!is_last)
        return;
    pthread_mutex_destroy(&context->turn);
    free(context);
}

void echelon_context_destroy(echelon_context *handle)
{
    echelon_context context = handle ? *handle : NULL;
    if (handle)
        *handle = NULL;
    if (!context || process_is_forked())
        return;
    pthread_mutex_lock(&context->turn);
    context->is_open = false;
    for (echelon_result result = context->results; result; result = result->next) {
        kept_destroy(result->kept);
        result->kept = NULL;
    }
    roll_leave(context->roll);
    if (!context->uses_mpi || comm_mpi_is_running()) {
        if (context->cx.device)
            context_detach(&context->cx);
        comm_detach(context->cx.comm);
    }
    profile_destroy(&context->profile);
    request_destroy(&context->defaults);
    context_release(context);
}
