/* Copies between host and device, and the pinned memory that makes them fast. */
#include "device/internal.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef enum { TO_HOST, TO_DEVICE } CopyTarget;

/* NVIDIA's driver passes a shorter run through the compute engine, where it waits for its process's turn. A
 * rectangle of several rows goes through a copy engine. */
enum { INLINE_WRITE_BYTES = 32 << 10, MOST_SHORT_ROWS = 1024 };

/* Pinning takes about 0.4 ms a MiB, so it waits for the first use. The plain memory costs nothing until it
 * is touched, and serves a CPU device, or one that refuses to pin. */
struct Staging {
    Device *device;
    size_t bytes;
    void *plain, *pinned;
    cl_mem pinned_buffer;
    bool awaits_pinning;
    cl_event copy;
};

static const char *copy_name(CopyTarget target)
{
    return target == TO_HOST ? "copy to host" : "copy to device";
}

/* In bytes. On the host its rows lie `host_pitch` apart. */
typedef struct {
    size_t start, width, rows, pitch, host_pitch;
} Rectangle;

static cl_int enqueue_aligned(Queue *queue, CopyTarget target, cl_mem memory, Rectangle r, void *host,
                              cl_bool blocks, cl_event *event)
{
    const size_t origin[3] = {r.start % r.pitch, r.start / r.pitch, 0}, host_origin[3] = {0, 0, 0};
    const size_t region[3] = {r.width, r.rows, 1};
    if (target == TO_HOST)
        return clEnqueueReadBufferRect(queue->handle, memory, blocks, origin, host_origin, region, r.pitch, 0,
                                       r.host_pitch, 0, host, 0, NULL, event);
    return clEnqueueWriteBufferRect(queue->handle, memory, blocks, origin, host_origin, region, r.pitch, 0,
                                    r.host_pitch, 0, host, 0, NULL, event);
}

static cl_int enqueue_run(Queue *queue, CopyTarget target, View view, void *host, cl_bool blocks,
                          cl_event *event)
{
    const size_t start = (size_t)view.offset * type_size(view.type), bytes = view_bytes(view);
    cl_mem memory = view.buffer->memory;
    if (target == TO_HOST)
        return clEnqueueReadBuffer(queue->handle, memory, blocks, start, bytes, host, 0, NULL, event);
    const size_t both = start | bytes / 2, width = both & -both; /* the power of two that divides them */
    if (queue->is_pins && bytes < INLINE_WRITE_BYTES && bytes / width <= MOST_SHORT_ROWS)
        return enqueue_aligned(queue, target, memory, (Rectangle){start, width, bytes / width, width, width},
                               host, blocks, event);
    return clEnqueueWriteBuffer(queue->handle, memory, blocks, start, bytes, host, 0, NULL, event);
}

/* NVIDIA's driver refuses rows that cross a multiple of their pitch, so such a rectangle goes in two. It also
 * wants the last row's whole pitch within the buffer, so that row may have to go by itself. */
static cl_int enqueue_rectangle(Queue *queue, CopyTarget target, View view, void *host, cl_bool blocks,
                                cl_event *event)
{
    const size_t size = type_size(view.type), width = (size_t)view.columns * size;
    Rectangle r = {(size_t)view.offset * size, width, (size_t)view.rows, (size_t)view.row_stride * size,
                   width};
    const size_t end = r.start + (r.rows - 1) * r.pitch + width;
    if (end + (r.pitch - end % r.pitch) % r.pitch > view.buffer->bytes) {
        const cl_int code = enqueue_run(queue, target, view_rows(view, range(view.rows - 1, view.rows)),
                                        (char *)host + --r.rows * width, blocks, NULL);
        if (code != CL_SUCCESS)
            return code;
    }
    const size_t left = r.pitch - r.start % r.pitch;
    if (left < width) {
        r.width = left;
        const cl_int code = enqueue_aligned(queue, target, view.buffer->memory, r, host, blocks, NULL);
        if (code != CL_SUCCESS)
            return code;
        r.start += left;
        r.width = width - left;
        host = (char *)host + left;
    }
    return enqueue_aligned(queue, target, view.buffer->memory, r, host, blocks, event);
}

/* The caller owns the event; NULL if nothing was started. */
static cl_event start_copy(Queue *queue, CopyTarget target, View view, void *host, cl_bool blocks)
{
    Device *device = queue->device;
    if (blocks && !view_is_empty(view))
        queue_settle(queue);
    if (view_is_empty(view) || !device_is_ready(device))
        return NULL;
    assert(view.column_stride == 1 || view.columns == 1);
    queue_close_span(queue);
    if (blocks)
        device_flush(device);
    cl_event event = NULL;
    const bool is_run = view.rows == 1 || view.row_stride == view.columns;
    const char *name = copy_name(target);
    if (!device_check(device,
                      (is_run ? enqueue_run : enqueue_rectangle)(queue, target, view, host, blocks, &event),
                      name))
        return NULL;
    queue_note_work(queue);
    if (timing_is_wanted(device) && !queue->is_pins) {
        clRetainEvent(event);
        Timing timing = timing_begin(queue, name, PHASE_TRANSFER, event);
        timing.span.bytes = (double)view_bytes(view);
        timing_end(device, &timing, event);
    }
    queue_flush(queue);
    return event;
}

static void await_copy(Device *device, cl_event *copy)
{
    if (!*copy)
        return;
    device_flush(device);
    event_await(device, *copy, "running kernels or copying their results");
    event_release(copy);
}

/* A CPU's driver would wake its threads for the copy, which takes longer than a small one does. */
static void copy_on_host(Queue *queue, CopyTarget target, View view, char *host)
{
    char *own = queue_host_memory(queue, view);
    const size_t length = (size_t)view.columns * type_size(view.type),
                 pitch = (size_t)view.row_stride * type_size(view.type);
    const double began = clock_seconds();
    for (size_t row = 0; own && !faulted(queue->device->fault) && row < (size_t)view.rows; row++)
        memcpy(target == TO_HOST ? host + row * length : own + row * pitch,
               target == TO_HOST ? own + row * pitch : host + row * length, length);
    if (!timing_is_wanted(queue->device))
        return;
    Span span = timing_begin(queue, copy_name(target), PHASE_TRANSFER, NULL).span;
    span.begin = began;
    span.end = clock_seconds();
    span.bytes = (double)view_bytes(view);
    profile_record(queue->device->profile, span);
}

static void copy_now(Queue *queue, CopyTarget target, View view, void *host)
{
    assert(view_is_empty(view) || view.column_stride == 1 || view.columns == 1);
    if (!view_is_empty(view) && view_host_memory(view)) {
        copy_on_host(queue, target, view, host);
        return;
    }
    cl_event copy = start_copy(queue, target, view, host, CL_TRUE);
    event_release(&copy);
}

void queue_read(Queue *queue, View from, void *to)
{
    copy_now(queue, TO_HOST, from, to);
    if (faulted(queue->device->fault) && to)
        memset(to, 0, view_bytes(from));
}

void queue_write(Queue *queue, View to, const void *from)
{
    copy_now(queue, TO_DEVICE, to, (void *)from);
}

Mark queue_begin_read(Queue *queue, View from, void *to)
{
    return (Mark){start_copy(queue, TO_HOST, from, to, CL_FALSE), queue};
}

Mark queue_begin_write(Queue *queue, View to, const void *from)
{
    return (Mark){start_copy(queue, TO_DEVICE, to, (void *)from, CL_FALSE), queue};
}

/* On a queue of its own, so as not to wait for any queue's work. */
static void pin(Staging *staging)
{
    const Device *device = staging->device;
    staging->awaits_pinning = false;
    staging->pinned_buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                            staging->bytes, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(device->context, device->entry.handle, 0, NULL);
    if (staging->pinned_buffer && queue)
        staging->pinned =
            clEnqueueMapBuffer(queue, staging->pinned_buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               staging->bytes, 0, NULL, NULL, NULL);
    if (queue)
        clReleaseCommandQueue(queue);
}

Staging *staging_create(Device *device, size_t bytes)
{
    Staging *staging = faulted(device->fault) ? NULL : allocate(device->fault, 1, sizeof *staging);
    if (!staging)
        return NULL;
    *staging = (Staging){.device = device, .bytes = bytes, .plain = allocate(device->fault, 1, bytes)};
    if (!staging->plain) {
        free(staging);
        return NULL;
    }
    staging->awaits_pinning = device->entry.tier == TIER_DISCRETE_GPU;
    return staging;
}

void *staging_memory(Staging *staging)
{
    if (staging->awaits_pinning)
        pin(staging);
    await_copy(staging->device, &staging->copy);
    return staging->pinned ? staging->pinned : staging->plain;
}

void staging_destroy(Staging *staging)
{
    if (!staging)
        return;
    await_copy(staging->device, &staging->copy);
    cl_command_queue queue = staging->device->queues[TRACK_LINK].handle;
    if (staging->pinned)
        clEnqueueUnmapMemObject(queue, staging->pinned_buffer, staging->pinned, 0, NULL, NULL);
    if (staging->pinned_buffer)
        clReleaseMemObject(staging->pinned_buffer);
    free(staging->plain);
    free(staging);
}

void queue_start_read(Queue *queue, View from, Staging *to)
{
    assert(view_bytes(from) <= to->bytes);
    void *host = staging_memory(to);
    to->copy = start_copy(queue, TO_HOST, from, host, CL_FALSE);
    if (!to->copy)
        memset(host, 0, view_bytes(from));
}

void queue_start_write(Queue *queue, View to, Staging *from)
{
    assert(view_bytes(to) <= from->bytes);
    from->copy = start_copy(queue, TO_DEVICE, to, staging_memory(from), CL_FALSE);
}
