/* The device's own times of queued work, carried over to the host's clock and into the profile. */
#include "device/internal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool timing_is_wanted(const Device *device)
{
    const Profile *profile = device->profile;
    return profile->tracing || (profile->stage == STAGE_COMPUTE && !profile->ignores_phases);
}

Timing timing_begin(const Queue *queue, const char *name, Phase phase, cl_event first)
{
    const Profile *profile = queue->device->profile;
    Timing timing = {.span = {.track = queue->track, .phase = phase, .stage = profile->stage},
                     .first = first,
                     .queued = clock_seconds()};
    if (profile->tracing)
        snprintf(timing.span.name, sizeof timing.span.name, "%s", name);
    return timing;
}

void queue_record_native(const Queue *queue, const char *name, double began)
{
    Span span = timing_begin(queue, name, queue->phase, NULL).span;
    span.begin = began;
    span.end = clock_seconds();
    profile_record(queue->device->profile, span);
}

/* Collecting first keeps the list as short as the queues. */
static bool make_space(Device *device)
{
    if (device->timing_count < device->timing_capacity)
        return true;
    timings_collect(device);
    if (2 * device->timing_count < device->timing_capacity)
        return true;
    const Index capacity = index_max(4096, 2 * device->timing_capacity);
    Timing *timings = realloc(device->timings, (size_t)capacity * sizeof *timings);
    if (!timings)
        return false;
    device->timings = timings;
    device->timing_capacity = capacity;
    return true;
}

void timing_end(Device *device, Timing *timing, cl_event last)
{
    if (last && make_space(device)) {
        event_share(&timing->last, last);
        device->timings[device->timing_count++] = *timing;
    } else {
        event_release(&timing->first);
    }
    *timing = (Timing){0};
}

/* 0 if the driver has none. */
static cl_ulong stamp_of(cl_event event, cl_profiling_info moment)
{
    cl_ulong stamp = 0;
    clGetEventProfilingInfo(event, moment, sizeof stamp, &stamp, NULL);
    return stamp;
}

static double seconds_since_origin(const Device *device, cl_ulong stamp)
{
    return 1e-9 * (double)(int64_t)(stamp - device->clock_origin);
}

/* The host reads its clock after the driver has stamped a command as queued, so the least lag is the best
 * estimate. */
static void align_clocks(Device *device, const Timing *timing)
{
    const cl_ulong queued = stamp_of(timing->first, CL_PROFILING_COMMAND_QUEUED);
    if (queued == 0)
        return;
    if (device->clock_origin == 0) {
        device->clock_origin = queued;
        device->origin_seconds = timing->queued;
    }
    device->origin_seconds =
        fmin(device->origin_seconds, timing->queued - seconds_since_origin(device, queued));
}

static void record(Device *device, const Timing *timing)
{
    const cl_ulong begin = stamp_of(timing->first, timing->follows_first ? CL_PROFILING_COMMAND_END
                                                                         : CL_PROFILING_COMMAND_START);
    const cl_ulong end = stamp_of(timing->last, CL_PROFILING_COMMAND_END);
    if (begin == 0 || end < begin)
        return;
    Span span = timing->span;
    span.begin = device->origin_seconds + seconds_since_origin(device, begin);
    span.end = device->origin_seconds + seconds_since_origin(device, end);
    profile_record(device->profile, span);
}

void timings_collect(Device *device)
{
    for (Index i = 0; i < device->timing_count; i++)
        if (device->profile->tracing || device->clock_origin == 0)
            align_clocks(device, &device->timings[i]);
    Index kept = 0;
    for (Index i = 0; i < device->timing_count; i++) {
        Timing *timing = &device->timings[i];
        if (!event_is_over(timing->last)) {
            device->timings[kept++] = *timing;
            continue;
        }
        record(device, timing);
        event_release(&timing->first);
        event_release(&timing->last);
    }
    device->timing_count = kept;
}
