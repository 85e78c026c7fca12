/* Launching kernels. Only a trace pays for an event on each; otherwise a run of launches is one span. */
#include "device/internal.h"

/* The twin of prelude.cl's. */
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
static bool begins_span(Lane *lane)
{
    const Span *open = &lane->timing.span;
    if (lane->timing.first && (open->phase != lane->phase || open->stage != lane->device->profile->stage)) {
        lane_close_span(lane);
        /* An event costs as much as two launches, so the marker that ends one span begins the next. */
        if (lane->mark && timing_is_wanted(lane->device)) {
            clRetainEvent(lane->mark);
            lane->timing = timing_begin(lane, "", lane->phase, lane->mark);
            lane->timing.follows_first = true;
        }
    }
    return !lane->timing.first && timing_is_wanted(lane->device);
}

/* PoCL loads a kernel again for a wider grid than it has seen, and aborts if that kernel is running on
 * another queue meanwhile. This is the lane that such a launch must not overlap; otherwise its own. */
static Lane *rival_of(Lane *lane, cl_kernel kernel, const size_t items[2])
{
    Device *device = lane->device;
    if (device->entry.info.is_gpu || !device->lanes[TRACK_FAST].queue)
        return lane;
    const size_t width = items[0] > items[1] ? items[0] : items[1];
    int at = 0;
    while (at < device->widest_count && device->widest[at].kernel != kernel)
        at++;
    if (at < device->widest_count && width <= device->widest[at].items)
        return lane;
    if (at < WIDEST_LIMIT) {
        device->widest[at] = (WidestLaunch){kernel, width};
        device->widest_count += at == device->widest_count;
    }
    return &device->lanes[lane->track == TRACK_FAST ? TRACK_BULK : TRACK_FAST];
}

void lane_launch(Lane *lane, Kernel kernel, Grid grid, const Argument *arguments, size_t count)
{
    Device *device = lane->device;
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
    Lane *rival = rival_of(lane, compiled, items);
    lane_after(lane, rival);
    cl_event event = NULL;
    cl_event *wanted = begins_span(lane) ? &event : NULL;
    device_check(device,
                 clEnqueueNDRangeKernel(lane->queue, compiled, 2, NULL, items, group, 0, NULL, wanted),
                 kernel.name);
    lane_note_work(lane);
    if (event) {
        lane->timing = timing_begin(lane, kernel.name, lane->phase, event);
        if (device->profile->tracing)
            timing_end(device, &lane->timing, event);
    }
    lane_after(rival, lane);
}

bool lane_begin_native(Lane *lane, const char *name)
{
    if (!device_is_ready(lane->device))
        return false;
    cl_event event = NULL;
    if (begins_span(lane) &&
        device_check(lane->device, clEnqueueMarkerWithWaitList(lane->queue, 0, NULL, &event), name))
        lane->timing = timing_begin(lane, name, lane->phase, event);
    return !faulted(lane->device->fault);
}

void lane_end_native(Lane *lane)
{
    lane_note_work(lane);
    if (lane->device->profile->tracing)
        lane_close_span(lane);
}
