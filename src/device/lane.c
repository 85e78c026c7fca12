/* Ordering and pacing the work of a lane. */
#include "device/internal.h"

/* A sweep's first steps say little: the third is the first to wait for a whole update. */
enum { TELLING_STEPS = 3 };
#define QUICK_STEP_SECONDS 0.1

void lane_open(Lane *lane, Device *device, Track track)
{
    if (faulted(device->fault))
        return;
    *lane = (Lane){.device = device, .track = track, .phase = PHASE_OTHER};
    cl_int code;
    lane->queue =
        clCreateCommandQueue(device->context, device->entry.handle, CL_QUEUE_PROFILING_ENABLE, &code);
    device_check(device, code, "creating a queue");
}

void lane_close(Lane *lane)
{
    event_release(&lane->mark);
    for (int i = 0; i < TRACK_COUNT; i++)
        event_release(&lane->gates[i]);
    for (int i = 0; i < PACE_DEPTH; i++)
        event_release(&lane->paces[i]);
    clReleaseCommandQueue(lane->queue);
}

Device *lane_device(const Lane *lane)
{
    return lane->device;
}

Room *lane_room(Lane *lane)
{
    return &lane->room;
}

Native lane_native(const Lane *lane)
{
    const Device *device = lane->device;
    return (Native){device->entry.handle, device->context, lane->queue, device->fault, device->profile};
}

void lane_note_work(Lane *lane)
{
    event_release(&lane->mark);
    lane->is_unflushed = lane->has_own_work = true;
}

void lane_flush(Lane *lane)
{
    if (lane->is_unflushed)
        device_check(lane->device, clFlush(lane->queue), "submitting work");
    lane->is_unflushed = false;
}

/* An event that ends all that the lane holds; NULL after a fault. It also ends the open span. */
static cl_event mark(Lane *lane)
{
    if (!lane->mark && !faulted(lane->device->fault)) {
        device_check(lane->device, clEnqueueMarkerWithWaitList(lane->queue, 0, NULL, &lane->mark),
                     "ordering work");
        lane->is_unflushed = true;
    }
    if (lane->timing.first)
        timing_end(lane->device, &lane->timing, lane->mark);
    return lane->mark;
}

void lane_close_span(Lane *lane)
{
    if (lane->timing.first)
        mark(lane);
}

Phase lane_phase(Lane *lane, Phase phase)
{
    const Phase before = lane->phase;
    lane->phase = phase;
    return before;
}

static void follow(Lane *lane, Lane *other, cl_event gate)
{
    if (!gate || gate == lane->gates[other->track])
        return;
    lane_flush(other);
    lane_close_span(lane);
    event_share(&lane->gates[other->track], gate);
    device_check(lane->device, clEnqueueBarrierWithWaitList(lane->queue, 1, &gate, NULL), "ordering work");
    event_release(&lane->mark);
    lane->is_unflushed = true;
}

void lane_after(Lane *lane, Lane *other)
{
    if (lane != other && device_is_ready(lane->device))
        follow(lane, other, mark(other));
}

void lane_after_mark(Lane *lane, Mark gate)
{
    if (gate.event && lane != gate.lane && !faulted(lane->device->fault) && !event_is_over(gate.event))
        follow(lane, gate.lane, gate.event);
}

Mark lane_mark(Lane *lane)
{
    Mark end = {.lane = lane};
    if (!faulted(lane->device->fault))
        event_share(&end.event, mark(lane));
    lane_flush(lane);
    return end;
}

void lane_settle(Lane *lane)
{
    if (waiting_advance(&lane->device->waiting) == TRAFFIC_NONE)
        return;
    Mark end = lane_mark(lane);
    mark_await(&end);
}

/* It waits after a fault too: queued copies may still be using host memory. */
void lane_finish(Lane *lane)
{
    lane_close_span(lane);
    device_flush(lane->device);
    lane_settle(lane);
    device_check(lane->device, clFinish(lane->queue), "running kernels");
    lane->has_own_work = false;
}

void lane_pace(Lane *lane, bool is_last)
{
    if (!device_is_ready(lane->device))
        return;
    cl_event newest = mark(lane);
    device_flush(lane->device);
    cl_event awaited = lane->paces[lane->quick_steps < TELLING_STEPS ? PACE_DEPTH - 1 : 0];
    if (awaited)
        event_await(lane->device, awaited, "running kernels");
    const double now = clock_seconds();
    lane->quick_steps = is_last || now - lane->paced_at > QUICK_STEP_SECONDS ? 0 : lane->quick_steps + 1;
    lane->paced_at = now;
    for (int i = 0; i < PACE_DEPTH; i++)
        event_share(&lane->paces[i], i + 1 < PACE_DEPTH ? lane->paces[i + 1] : newest);
}

/* PoCL runs no command, not even a barrier, while a kernel occupies its threads. So a lane that holds
 * nothing but barriers is not finished: the host waits for what they wait for. */
void *lane_host_memory(Lane *lane, View view)
{
    if (!view_host_memory(view) || !device_is_ready(lane->device))
        return NULL;
    if (lane->has_own_work)
        lane_finish(lane);
    for (int i = 0; i < TRACK_COUNT; i++)
        if (lane->gates[i])
            event_await(lane->device, lane->gates[i], "running kernels");
    return view_host_memory(view);
}
