/* Ordering and pacing the work of a queue. */
#include "device/internal.h"

#include <linux/futex.h>
#include <math.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A sweep's first steps say little: the third is the first to wait for a whole update. */
enum { TELLING_STEPS = 3 };
#define QUICK_STEP_SECONDS 0.1

#define SHORTEST_DOZE_SECONDS 2e-4
#define LONGEST_DOZE_SECONDS 1e-3
#define IDLE_SPIN_SECONDS 5e-3
#define TURN_SECONDS 7e-4 /* the least that the scheduler gives a program */
#define CROWDED_TURNS 20

void queue_open(Queue *queue, Device *device, Track track)
{
    if (faulted(device->fault))
        return;
    *queue = (Queue){.device = device, .track = track, .phase = PHASE_OTHER};
    cl_int code;
    queue->handle =
        clCreateCommandQueue(device->context, device->entry.handle, CL_QUEUE_PROFILING_ENABLE, &code);
    device_check(device, code, "creating a queue");
}

void queue_close(Queue *queue)
{
    event_release(&queue->mark);
    for (int i = 0; i < TRACK_COUNT; i++)
        event_release(&queue->gates[i]);
    for (int i = 0; i < PACE_DEPTH; i++)
        event_release(&queue->paces[i]);
    clReleaseCommandQueue(queue->handle);
}

Device *queue_device(const Queue *queue)
{
    return queue->device;
}

Reservation *queue_reservation(Queue *queue)
{
    return &queue->reservation;
}

Native queue_native(const Queue *queue)
{
    const Device *device = queue->device;
    return (Native){device->entry.handle, device->context, queue->handle, device->fault, device->profile};
}

void queue_note_work(Queue *queue)
{
    event_release(&queue->mark);
    queue->is_unflushed = queue->has_own_work = true;
}

void queue_flush(Queue *queue)
{
    if (queue->is_unflushed)
        device_check(queue->device, clFlush(queue->handle), "submitting work");
    queue->is_unflushed = false;
}

/* It may run when the device is closed, so the bell is only an address. A ring just before the sleep is lost,
 * which costs no more than a nap. */
static void CL_CALLBACK ring(cl_event event, cl_int status, void *bell)
{
    (void)event;
    (void)status;
    syscall(SYS_futex, bell, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* An event that ends all that the queue holds; NULL after a fault. It also ends the open span. */
static cl_event mark(Queue *queue)
{
    if (!queue->mark && !faulted(queue->device->fault)) {
        device_check(queue->device, clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &queue->mark),
                     "ordering work");
        queue->is_unflushed = true;
        if (queue->mark && queue->device->waiting.doze)
            clSetEventCallback(queue->mark, CL_COMPLETE, ring, &queue->device->bell);
    }
    if (queue->timing.first)
        timing_end(queue->device, &queue->timing, queue->mark);
    return queue->mark;
}

void queue_close_span(Queue *queue)
{
    if (queue->timing.first)
        mark(queue);
}

Phase queue_phase(Queue *queue, Phase phase)
{
    const Phase before = queue->phase;
    queue->phase = phase;
    return before;
}

static void follow(Queue *queue, Queue *other, cl_event gate)
{
    if (!gate || gate == queue->gates[other->track])
        return;
    queue_flush(other);
    queue_close_span(queue);
    event_share(&queue->gates[other->track], gate);
    device_check(queue->device, clEnqueueBarrierWithWaitList(queue->handle, 1, &gate, NULL), "ordering work");
    event_release(&queue->mark);
    queue->is_unflushed = true;
}

void queue_after(Queue *queue, Queue *other)
{
    if (queue != other && device_is_ready(queue->device))
        follow(queue, other, mark(other));
}

void queue_after_mark(Queue *queue, Mark gate)
{
    if (!gate.event || queue == gate.queue || faulted(queue->device->fault) || event_is_over(gate.event))
        return;
    /* The gate that this one replaces may be the later, so the host can no longer wait for the gates alone.
     */
    cl_event replaced = queue->gates[gate.queue->track];
    queue->has_own_work |= replaced && replaced != gate.event && !event_is_over(replaced);
    follow(queue, gate.queue, gate.event);
}

Mark queue_mark(Queue *queue)
{
    Mark end = {.queue = queue};
    if (!faulted(queue->device->fault))
        event_share(&end.event, mark(queue));
    queue_flush(queue);
    return end;
}

void queue_settle(Queue *queue)
{
    if (waiting_advance(&queue->device->waiting) == TRAFFIC_NONE)
        return;
    Mark end = queue_mark(queue);
    mark_await(&end);
}

static bool is_working(Queue *queue)
{
    cl_event end = queue->has_own_work ? mark(queue) : NULL;
    queue_flush(queue);
    return end && !event_is_over(end);
}

/* If another program takes the core that it offers, spinning would lose that program's whole turn each time.
 */
static bool spin(Device *device)
{
    const double began = clock_seconds();
    if (began < device->crowded_until)
        return false;
    sched_yield();
    const double lost = clock_seconds() - began;
    if (lost > TURN_SECONDS)
        device->crowded_until = began + fmin(CROWDED_TURNS * lost, 1);
    return true;
}

bool device_doze(Device *device, double quiet)
{
    bool has_work = device->worker.subject != NULL;
    for (Track track = TRACK_BULK; track < TRACK_COUNT && !has_work; track++)
        has_work = is_working(&device->queues[track]);
    if (!has_work)
        return quiet < IDLE_SPIN_SECONDS && spin(device);
    const double seconds = fmin(SHORTEST_DOZE_SECONDS + quiet, LONGEST_DOZE_SECONDS);
    syscall(SYS_futex, &device->bell, FUTEX_WAIT_PRIVATE, 0,
            &(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL, 0);
    return true;
}

/* It waits after a fault too: queued copies may still be using host memory. */
void queue_finish(Queue *queue)
{
    queue_close_span(queue);
    device_flush(queue->device);
    queue_settle(queue);
    device_check(queue->device, clFinish(queue->handle), "running kernels");
    queue->has_own_work = false;
}

void queue_pace(Queue *queue, bool is_last)
{
    if (!device_is_ready(queue->device))
        return;
    cl_event newest = mark(queue);
    device_flush(queue->device);
    cl_event awaited = queue->paces[queue->quick_steps < TELLING_STEPS ? PACE_DEPTH - 1 : 0];
    if (awaited)
        event_await(queue->device, awaited, "running kernels");
    const double now = clock_seconds();
    queue->quick_steps = is_last || now - queue->paced_at > QUICK_STEP_SECONDS ? 0 : queue->quick_steps + 1;
    queue->paced_at = now;
    for (int i = 0; i < PACE_DEPTH; i++)
        event_share(&queue->paces[i], i + 1 < PACE_DEPTH ? queue->paces[i + 1] : newest);
}

/* PoCL runs no command, not even a barrier, while a kernel occupies its threads. So a queue that holds
 * nothing but barriers is not finished: the host waits for what they wait for. */
void *queue_host_memory(Queue *queue, View view)
{
    if (!view_host_memory(view) || !device_is_ready(queue->device))
        return NULL;
    if (queue->has_own_work)
        queue_finish(queue);
    for (int i = 0; i < TRACK_COUNT; i++)
        if (queue->gates[i])
            event_await(queue->device, queue->gates[i], "running kernels");
    return view_host_memory(view);
}
