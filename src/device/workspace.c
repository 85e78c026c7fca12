/* Released buffers are kept as spares: a driver takes longer to make one than a small step takes to run. */
#include "device/workspace.h"

#include "device/internal.h"
#include "device/limit.h"

#include <string.h>

static Buffer *remove_spare(Device *device, int at)
{
    Buffer *spare = device->spares[at];
    device->spare_count--;
    memmove(device->spares + at, device->spares + at + 1,
            (size_t)(device->spare_count - at) * sizeof(Buffer *));
    return spare;
}

void spares_drop(Device *device, size_t bytes)
{
    for (size_t dropped = 0; dropped < bytes && device->spare_count > 0;) {
        Buffer *oldest = remove_spare(device, 0);
        dropped += oldest->bytes;
        buffer_destroy(oldest);
    }
}

void device_release_spares(Device *device)
{
    spares_drop(device, SIZE_MAX);
}

void device_limit_memory(Device *device, size_t bytes)
{
    device->entry.info.memory_bytes = bytes;
    device->refused_bytes = 0;
    if (device->held_bytes > bytes)
        device_release_spares(device);
    pool_shrink(device, bytes > device->held_bytes ? bytes - device->held_bytes : 0);
}

size_t device_refused_bytes(const Device *device)
{
    return device->refused_bytes;
}

Aside device_begin_aside(Device *device)
{
    const Aside aside = {device->entry.info.memory_bytes, device->peak_bytes, device->fault->injected_site};
    device->entry.info.memory_bytes = SIZE_MAX / 2;
    device->fault->injected_site = SITE_NONE;
    return aside;
}

void device_end_aside(Device *device, Aside aside)
{
    device_release_spares(device);
    device->entry.info.memory_bytes = aside.limit;
    device->peak_bytes = aside.peak;
    device->fault->injected_site = aside.injected_site;
}

size_t device_used_bytes(const Device *device)
{
    size_t bytes = device->held_bytes;
    for (int at = 0; at < device->spare_count; at++)
        bytes -= device->spares[at]->bytes;
    return bytes;
}

/* A spare may be a little too large, but not by enough to upset a budget. */
static Buffer *take_buffer(Device *device, size_t bytes)
{
    const size_t slack =
        (size_t)index_min((Index)(bytes / 8), (Index)(device->entry.info.memory_bytes / 4096));
    int best = -1;
    for (int at = 0; at < device->spare_count && !faulted(device->fault); at++) {
        const size_t held = device->spares[at]->bytes;
        if (held >= bytes && held - bytes <= slack && (best < 0 || held < device->spares[best]->bytes))
            best = at;
    }
    return best < 0 ? buffer_create(device, bytes) : remove_spare(device, best);
}

View workspace_take(Workspace *work, ScalarType type, Index rows, Index columns)
{
    View view = view_dense(NULL, type, rows, columns);
    const double bytes = (double)rows * (double)columns * (double)type_size(type);
    work->bytes += bytes;
    if (!work->device)
        return view;
    if (work->count == WORKSPACE_LIMIT) {
        fault_set(work->device->fault, STATUS_RESOURCE,
                  "a step of echelon took more than its %d buffers; please report this", WORKSPACE_LIMIT);
        return view;
    }
    view.buffer = take_buffer(work->device, bytes < 0x1p62 ? view_bytes(view) : SIZE_MAX / 2);
    if (view.buffer)
        work->buffers[work->count++] = view.buffer;
    return view;
}

void workspace_release(Workspace *work)
{
    Device *device = work->device;
    for (int at = 0; at < work->count; at++) {
        if (buffer_is_shared(work->buffers[at])) { /* it holds a result that is kept */
            buffer_destroy(work->buffers[at]);
            continue;
        }
        if (device->spare_count == SPARE_LIMIT)
            buffer_destroy(remove_spare(device, 0));
        device->spares[device->spare_count++] = work->buffers[at];
    }
    *work = workspace_on(device);
}
