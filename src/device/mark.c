#include "device/mark.h"

#include "device/internal.h"

#include <stdlib.h>

struct Pin {
    cl_mem buffer;
    Queue queue;
    void *mapped;
};

void device_set_waiting(Device *device, Waiting waiting)
{
    device->waiting = waiting;
}

bool event_is_over(cl_event event)
{
    cl_int status = CL_COMPLETE;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status <= CL_COMPLETE;
}

void event_await(Device *device, cl_event event, const char *action)
{
    double quiet_since = clock_seconds();
    while (waiting_advance(&device->waiting) != TRAFFIC_NONE && !event_is_over(event))
        waiting_pause(&device->waiting, &quiet_since);
    device_check(device, clWaitForEvents(1, &event), action);
}

bool mark_is_passed(Mark *mark)
{
    if (!mark->event)
        return true;
    cl_int status = CL_COMPLETE;
    const cl_int code =
        clGetEventInfo(mark->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (status > CL_COMPLETE)
        return false;
    device_check(mark->queue->device, code == CL_SUCCESS ? status : code, "running kernels");
    mark_release(mark);
    return true;
}

void mark_await(Mark *mark)
{
    if (!mark->event)
        return;
    /* Messages that move meanwhile may release the caller's mark. */
    cl_event event = NULL;
    event_share(&event, mark->event);
    device_flush(mark->queue->device);
    event_await(mark->queue->device, event, "running kernels");
    event_release(&event);
    mark_release(mark);
}

void mark_release(Mark *mark)
{
    event_release(&mark->event);
}

void *view_host_memory(View view)
{
    if (!view.buffer || !view.buffer->host)
        return NULL;
    return view.buffer->host + (size_t)view.offset * type_size(view.type);
}

/* Mapping is what pins it. The map may copy, so the memory must not be in use yet. */
Pin *pin_create(Device *device, void *memory, size_t bytes)
{
    Pin *pin = device->entry.tier == TIER_DISCRETE_GPU ? allocate(device->fault, 1, sizeof *pin) : NULL;
    if (!pin)
        return NULL;
    pin->buffer =
        clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, memory, NULL);
    pin->queue = (Queue){.device = device,
                         .handle = clCreateCommandQueue(device->context, device->entry.handle, 0, NULL),
                         .track = TRACK_LINK,
                         .is_pins = true};
    if (pin->buffer && pin->queue.handle)
        pin->mapped = clEnqueueMapBuffer(pin->queue.handle, pin->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                         0, bytes, 0, NULL, NULL, NULL);
    return pin;
}

Queue *pin_queue(Pin *pin)
{
    return pin && pin->queue.handle ? &pin->queue : NULL;
}

void pin_destroy(Pin *pin)
{
    if (!pin)
        return;
    if (pin->mapped) {
        clEnqueueUnmapMemObject(pin->queue.handle, pin->buffer, pin->mapped, 0, NULL, NULL);
        clFinish(pin->queue.handle);
    }
    if (pin->queue.handle)
        queue_close(&pin->queue);
    if (pin->buffer)
        clReleaseMemObject(pin->buffer);
    free(pin);
}
