#include "runtime/context.h"

#include "device/mark.h"
#include "device/stop.h"
#include "device/worker.h"
#include "runtime/placement.h"
#include "runtime/stream.h"

#include <stdlib.h>

static void flush_device(void *cx)
{
    device_flush(((Context *)cx)->device);
}

static Traffic advance_messages(void *cx)
{
    const Traffic posts = comm_advance_posts(((Context *)cx)->comm), stream = stream_advance(cx);
    return stream == TRAFFIC_NONE ? posts : stream;
}

static bool doze(void *cx, double quiet)
{
    return device_doze(((Context *)cx)->device, quiet);
}

static void open_device(Context *cx, const Assignment *assignment)
{
    cx->device = device_open(&assignment->chosen, cx->fault, cx->profile);
    if (!cx->device)
        return;
    device_set_stop(cx->device, cx->stop);
    cx->bulk = device_queue(cx->device, TRACK_BULK);
    cx->fast = device_queue(cx->device, TRACK_FAST);
    cx->link = device_queue(cx->device, TRACK_LINK);
    for (size_t i = 0; i < COUNT_OF(cx->staging); i++) {
        cx->staging[i] = staging_create(cx->device, STAGING_BYTES);
        if (cx->staging[i] && comm_size(cx->comm) > 1)
            staging_memory(cx->staging[i]); /* pinned now, and not in the middle of a computation */
    }
    const bool is_gpu = assignment->chosen.info.is_gpu;
    const bool dozes = assignment->has_own_core && !is_gpu && comm_size(cx->comm) > 1;
    const Waiting waiting = {assignment->has_own_core && is_gpu, flush_device, advance_messages,
                             dozes ? doze : NULL, cx};
    comm_set_waiting(cx->comm, waiting);
    device_set_waiting(cx->device, waiting);
}

Status context_attach(Context *cx, DeviceChoice choice)
{
    Assignment assignment;
    TRY(placement_assign(cx, choice, false, &assignment));
    cx->placements = assignment.placements;
    open_device(cx, &assignment);
    const Status status = stream_open(cx);
    if (status != STATUS_OK)
        context_detach(cx);
    return status;
}

void context_detach(Context *cx)
{
    stream_close(cx);
    if (cx->comm)
        comm_set_waiting(cx->comm, (Waiting){0});
    for (size_t i = 0; i < COUNT_OF(cx->staging); i++) {
        staging_destroy(cx->staging[i]);
        cx->staging[i] = NULL;
    }
    device_close(cx->device);
    free(cx->placements);
    cx->device = NULL;
    cx->proofs = cx->passed_over = 0;
    cx->bulk = cx->fast = cx->link = NULL;
    cx->placements = NULL;
}

Status agree(Context *cx)
{
    return comm_agree(cx->comm, cx->fault);
}

Status agree_to_go_on(Context *cx)
{
    fault_heed_stop(cx->fault, cx->stop);
    return agree(cx);
}

Status context_step(Context *cx, const char *task, double done, double total)
{
    if (cx->device)
        queue_pace(cx->bulk, done >= total);
    if (cx->on_progress)
        cx->on_progress(cx->listener, task, done, total);
    fault_heed_stop(cx->fault, cx->stop);
    return done >= total ? agree(cx) : comm_watch(cx->comm, cx->fault);
}

Status context_await_workers(Context *cx)
{
    for (;;) {
        const bool any_is_busy = comm_any(cx->comm, !worker_is_over(cx->device));
        const Status status = agree_to_go_on(cx);
        if (status != STATUS_OK || !any_is_busy)
            return status;
    }
}

Status context_enter(Context *cx, Stage stage)
{
    if (cx->device) {
        worker_outwait(cx->device);
        device_finish(cx->device);
    }
    const Status status = agree_to_go_on(cx);
    profile_enter(cx->profile, stage);
    return status;
}
