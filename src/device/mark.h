/* Points in a queue's work that the host can ask about without waiting, and copies that end in one. */
#pragma once

#include "base/wait.h"
#include "device/queue.h"

/* A zeroed one has been passed, and so has one that was asked for after a fault. */
typedef struct {
    struct _cl_event
        *event; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): OpenCL's name */
    Queue *queue;
} Mark;

/* Follows all that the queue holds now, and submits it. */
Mark queue_mark(Queue *queue);
bool mark_is_passed(Mark *mark);
void mark_await(Mark *mark);
/* Needless once either of those has seen it passed. */
void mark_release(Mark *mark);
/* Work queued on `queue` from now on waits for the mark. The host does not. */
void queue_after_mark(Queue *queue, Mark gate);

/* As queue_read and queue_write, but the host memory is in use until the mark. A fault leaves it as it is. */
Mark queue_begin_read(Queue *queue, View from, void *to);
Mark queue_begin_write(Queue *queue, View to, const void *from);
/* A view's first element, where the host can reach the device's memory; otherwise NULL. */
void *view_host_memory(View view);

/* Whether a copy between the view and dense host memory should go through a dense view on the device: because
 * it must, or because a card's copy engine is slow on short rows with gaps between them. */
static inline bool view_needs_dense_copy(View view)
{
    enum { SHORT_ROW_BYTES = 4096 };
    const bool has_gaps = view.rows > 1 && view.row_stride != view.columns;
    return view.conjugated || (view.column_stride != 1 && view.columns > 1) ||
           (has_gaps && (size_t)view.columns * type_size(view.type) <= SHORT_ROW_BYTES &&
            !view_host_memory(view));
}

/* Makes the copies to and from some page-aligned host memory fast. It counts against the device's memory.
 * NULL where the device has no use for that, or refuses. */
typedef struct Pin Pin;
Pin *pin_create(Device *device, void *memory, size_t bytes);
void pin_destroy(Pin *pin);
/* For queue_begin_read and queue_begin_write alone. Its copies wait for no other queue's, and the device does
 * not time them, which would halve the rate of short ones. NULL if it has none. */
Queue *pin_queue(Pin *pin);

/* How the host passes the time whenever it waits for this device. */
void device_set_waiting(Device *device, Waiting waiting);
/* For a Waiting's `doze`. It sleeps while the device works, until a queue reaches a mark. With no work left
 * the cores are free, and it spins for a while. */
bool device_doze(Device *device, double quiet);
