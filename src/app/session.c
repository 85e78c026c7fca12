#include "app/session.h"

#include "app/launcher.h"
#include "command/drivers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void session_start(Session *session, bool alone)
{
    Context *cx = &session->cx;
    cx->fault = &session->fault;
    cx->profile = &session->profile;
    cx->warnings = &session->placement_warnings;
    cx->on_progress = progress_update;
    cx->before_drivers = drivers_set_environment;
    cx->listener = &session->progress;

    Fault failure = {0};
    cx->comm = launcher_join(alone, &failure, cx->profile);
    if (faulted(&failure))
        session->fault = failure;
    session->rank = cx->comm ? comm_rank(cx->comm) : launcher_rank();
    session->ranks = cx->comm ? comm_size(cx->comm) : 1;
    session->usages = allocate(cx->fault, session->ranks, sizeof *session->usages);
}

void session_finish(Session *session)
{
    session_detach(session);
    launcher_leave(session->cx.comm);
    profile_destroy(&session->profile);
    free(session->usages);
}

Status session_agree(Session *session)
{
    return session->cx.comm ? comm_agree(session->cx.comm, &session->fault) : session->fault.status;
}

static const char *devices_of(DeviceChoice choice)
{
    return choice.devices ? choice.devices : "auto";
}

Status session_attach(Session *session, DeviceChoice choice)
{
    Context *cx = &session->cx;
    if (cx->device && choice.family == session->choice.family &&
        strcmp(devices_of(choice), devices_of(session->choice)) == 0)
        return STATUS_OK;
    session_detach(session);
    session->choice = choice;
    session->placement_warnings.count = 0;
    session->placement_shown = false;

    Notes *step_warnings = cx->warnings;
    cx->warnings = &session->placement_warnings;
    const Status status = context_attach(cx, choice);
    cx->warnings = step_warnings;
    if (status != STATUS_OK)
        session_detach(session);
    return status;
}

void session_detach(Session *session)
{
    if (session->cx.device && session->tenant.leave)
        session->tenant.leave(session->tenant.state, &session->cx);
    if (session->cx.device)
        context_detach(&session->cx);
    session->cx.device = NULL;
}

Usage session_take_usage(Session *session)
{
    Device *device = session->cx.device;
    Profile *profile = &session->profile;
    Usage usage = {.has_device = device != NULL};
    gethostname(usage.host, sizeof usage.host - 1);
    if (device) {
        device_finish(device);
        usage.device = *device_info(device);
        usage.peak_bytes = device_peak_bytes(device);
        device_release_spares(device);
        device_reset_peak(device);
    }
    profile_enter(profile, STAGE_STARTUP);
    memcpy(usage.stage_seconds, profile->stage_seconds, sizeof usage.stage_seconds);
    memcpy(usage.phase_seconds, profile->phase_seconds, sizeof usage.phase_seconds);
    memcpy(usage.phase_bytes, profile->phase_bytes, sizeof usage.phase_bytes);
    profile_restart(profile, profile->stage_began);
    usage_add(&session->spent, &usage);
    return usage;
}

void session_gather(Session *session, const Usage *mine)
{
    if (session->cx.comm)
        comm_gather_all(session->cx.comm, mine, sizeof *mine, session->usages);
    else
        session->usages[0] = *mine;
}
