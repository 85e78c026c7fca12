/* Launching kernels. Only a trace pays for an event on each; otherwise a run of launches is one span. */
#include "device/internal.h"

/* It must match prelude.cl's. */
typedef struct {
    cl_long offset, rows, columns, row_stride, column_stride, conjugated;
} Shape;

static cl_int set_buffer(cl_kernel kernel, cl_uint at, const Buffer *buffer)
{
    cl_mem memory = buffer_native(buffer);
    return clSetKernelArg(kernel, at, sizeof(cl_mem), &memory);
}

static cl_int set_view(cl_kernel kernel, cl_uint at, const View *view)
{
    const Shape shape = {view->offset,     view->rows,          view->columns,
                         view->row_stride, view->column_stride, view->conjugated};
    const cl_int code = set_buffer(kernel, at, view->buffer);
    return code != CL_SUCCESS ? code : clSetKernelArg(kernel, at + 1, sizeof shape, &shape);
}

static cl_int set_number(cl_kernel kernel, cl_uint at, ScalarType type, Scalar value)
{
    Scalar stored;
    scalar_put(type, &stored, 0, value);
    return clSetKernelArg(kernel, at, type_size(type), &stored);
}

static cl_int set_argument(cl_kernel kernel, cl_uint at, ScalarType type, const Argument *argument)
{
    switch (argument->kind) {
    case ARGUMENT_VIEW:
        return set_view(kernel, at, &argument->view);
    case ARGUMENT_BUFFER:
        return set_buffer(kernel, at, argument->buffer);
    case ARGUMENT_INDEX:
        return clSetKernelArg(kernel, at, sizeof argument->index, &argument->index);
    case ARGUMENT_REAL:
        return set_number(kernel, at, type_real(type), argument->real);
    case ARGUMENT_SCALAR:
        return set_number(kernel, at, type, argument->scalar);
    case ARGUMENT_LAYOUT:
        return clSetKernelArg(kernel, at, sizeof argument->layout, &argument->layout);
    }
    return CL_INVALID_ARG_VALUE;
}

/* Ends a span of another phase or stage, and says whether the next launch begins one. */
static bool begins_span(Queue *queue)
{
    const Span *open = &queue->timing.span;
    if (queue->timing.first &&
        (open->phase != queue->phase || open->stage != queue->device->profile->stage)) {
        queue_close_span(queue);
        /* An event costs as much as two launches, so the marker that ends one span begins the next. */
        if (queue->mark && timing_is_wanted(queue->device)) {
            clRetainEvent(queue->mark);
            queue->timing = timing_begin(queue, "", queue->phase, queue->mark);
            queue->timing.follows_first = true;
        }
    }
    return !queue->timing.first && timing_is_wanted(queue->device);
}

/* PoCL loads a kernel again for a wider grid than it has seen, and aborts if that kernel is running on
 * another queue meanwhile. This is the queue that such a launch must not overlap; otherwise its own. */
static Queue *rival_of(Queue *queue, cl_kernel kernel, const size_t items[2])
{
    Device *device = queue->device;
    if (device->entry.info.is_gpu || !device->queues[TRACK_FAST].handle)
        return queue;
    const size_t width = items[0] > items[1] ? items[0] : items[1];
    int at = 0;
    while (at < device->widest_count && device->widest[at].kernel != kernel)
        at++;
    if (at < device->widest_count && width <= device->widest[at].items)
        return queue;
    if (at < WIDEST_LIMIT) {
        device->widest[at] = (WidestLaunch){kernel, width};
        device->widest_count += at == device->widest_count;
    }
    return &device->queues[queue->track == TRACK_FAST ? TRACK_BULK : TRACK_FAST];
}

void queue_launch(Queue *queue, Kernel kernel, Grid grid, const Argument *arguments, size_t count)
{
    Device *device = queue->device;
    if (grid.groups[0] <= 0 || grid.groups[1] <= 0 || !device_is_ready(device))
        return;
    cl_kernel compiled = programs_find_kernel(device, kernel);
    if (!compiled)
        return;
    cl_uint at = 0;
    for (size_t i = 0; i < count; i++) {
        if (!device_check(device, set_argument(compiled, at, kernel.type, &arguments[i]), kernel.name))
            return;
        at += arguments[i].kind == ARGUMENT_VIEW ? 2 : 1;
    }
    const size_t group[2] = {(size_t)grid.threads, 1};
    const size_t items[2] = {(size_t)grid.groups[0] * group[0], (size_t)grid.groups[1]};
    Queue *rival = rival_of(queue, compiled, items);
    queue_after(queue, rival);
    cl_event event = NULL;
    cl_event *wanted = begins_span(queue) ? &event : NULL;
    device_check(device,
                 clEnqueueNDRangeKernel(queue->handle, compiled, 2, NULL, items, group, 0, NULL, wanted),
                 kernel.name);
    queue_note_work(queue);
    if (event) {
        queue->timing = timing_begin(queue, kernel.name, queue->phase, event);
        if (device->profile->tracing)
            timing_end(device, &queue->timing, event);
    }
    queue_after(rival, queue);
}

bool queue_begin_native(Queue *queue, const char *name)
{
    if (!device_is_ready(queue->device))
        return false;
    cl_event event = NULL;
    if (begins_span(queue) &&
        device_check(queue->device, clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &event), name))
        queue->timing = timing_begin(queue, name, queue->phase, event);
    return !faulted(queue->device->fault);
}

void queue_end_native(Queue *queue)
{
    queue_note_work(queue);
    if (queue->device->profile->tracing)
        queue_close_span(queue);
}
