/* Points in a lane's work that the host can ask about without waiting, and copies that end in one. */
#pragma once

#include "base/wait.h"
#include "device/lane.h"

/* A zeroed one has been passed, and so has one that was asked for after a fault. */
typedef struct {
    struct _cl_event
        *event; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): OpenCL's name */
    Lane *lane;
} Mark;

/* Follows all that the lane holds now, and submits it. */
Mark lane_mark(Lane *lane);
bool mark_is_passed(Mark *mark);
void mark_await(Mark *mark);
/* Needless once either of those has seen it passed. */
void mark_release(Mark *mark);
/* Work queued on `lane` from now on waits for the mark. The host does not. */
void lane_after_mark(Lane *lane, Mark gate);

/* As lane_read and lane_write, but the host memory is in use until the mark. A fault leaves it as it is. */
Mark lane_begin_read(Lane *lane, View from, void *to);
Mark lane_begin_write(Lane *lane, View to, const void *from);
/* A view's first element, where the host can reach the device's memory; otherwise NULL. */
void *view_host_memory(View view);

/* Makes the copies to and from some page-aligned host memory fast. It counts against the device's memory.
 * NULL where the device has no use for that, or refuses. */
typedef struct Pin Pin;
Pin *pin_create(Device *device, void *memory, size_t bytes);
void pin_destroy(Pin *pin);

/* How the host passes the time whenever it waits for this device. */
void device_set_waiting(Device *device, Waiting waiting);
