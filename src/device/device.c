#include "device/internal.h"

#include <stdlib.h>
#include <string.h>

const char *family_name(Family family)
{
    static const char *const names[] = {"auto", "tensor", "gpu", "cpu", "mma"};
    return names[family];
}

const DeviceInfo *device_info(const Device *device)
{
    return &device->entry.info;
}

void device_set_gain(Device *device, ScalarType type, Gain gain)
{
    device->entry.info.gains[type] = gain;
}

Fault *device_fault(const Device *device)
{
    return device->fault;
}

/* The simulator's compiler is not, although OpenCL demands it. */
bool device_is_threadsafe(const Device *device)
{
    return strcmp(device->entry.info.platform, "Oclgrind") != 0;
}

bool device_check(Device *device, cl_int code, const char *action)
{
    if (device->may_skip_work)
        fault_heed_stop(device->fault, device->stop);
    if (code == CL_SUCCESS)
        return true;
    const bool is_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
                           code == CL_INVALID_BUFFER_SIZE;
    if (is_memory && !faulted(device->fault))
        device->refused_bytes = device->held_bytes;
    fault_set(device->fault, STATUS_RESOURCE, "%s on %s (OpenCL error %d in %s); %s",
              is_memory ? "out of memory" : "device error", device->entry.info.name, code, action,
              is_memory
                  ? MARKED("if another job uses the device, say what is left with --device-memory; or spread "
                           "the job over more devices")
                  : MARKED("check the device and its driver, or try another --device or --kernels"));
    return false;
}

bool device_is_ready(Device *device)
{
    if (fault_heed_stop(device->fault, device->stop) != STATUS_OK)
        return false;
    return !fault_is_due(device->fault, SITE_DEVICE) ||
           device_check(device, CL_OUT_OF_RESOURCES, "an injected fault");
}

/* NVIDIA's driver and PoCL let two queues work on one buffer. A few cores gain nothing from it, but
 * for tests. */
static bool has_fast_queue(const CatalogEntry *entry)
{
    const DeviceInfo *info = &entry->info;
    return info->family == FAMILY_TENSOR || getenv("ECHELON_STAGED") ||
           (info->family == FAMILY_CPU && entry->uses_host_memory && info->compute_units >= 4);
}

Device *device_open(const CatalogEntry *entry, Fault *fault, Profile *profile)
{
    Device *device = faulted(fault) ? NULL : allocate(fault, 1, sizeof *device);
    if (!device)
        return NULL;
    device->entry = *entry;
    device->entry.info.integer_family = entry->info.family;
    for (int type = 0; type < WORKING_TYPE_COUNT; type++)
        device->entry.info.gains[type] = GAIN_AT_BEST;
    device->fault = fault;
    device->profile = profile;
    cl_device_id id = entry->handle;
    cl_int code;
    device->context = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    device_check(device, code, "opening the device");
    for (Track track = TRACK_BULK; track < TRACK_COUNT; track++)
        if (track != TRACK_FAST || has_fast_queue(entry))
            queue_open(&device->queues[track], device, track);
    if (!faulted(fault))
        return device;
    device_close(device);
    return NULL;
}

Queue *device_queue(Device *device, Track track)
{
    return &device->queues[device->queues[track].handle ? track : TRACK_BULK];
}

static void each_queue(Device *device, void (*action)(Queue *queue))
{
    for (Track track = TRACK_BULK; track < TRACK_COUNT; track++)
        if (device->queues[track].handle)
            action(&device->queues[track]);
}

void device_flush(Device *device)
{
    each_queue(device, queue_close_span);
    each_queue(device, queue_flush);
}

void device_finish(Device *device)
{
    each_queue(device, queue_close_span);
    each_queue(device, queue_finish);
    device->may_skip_work = false;
    timings_collect(device);
    device->widest_count = 0;
    device->pool.settled = device->pool.count;
}

void device_close(Device *device)
{
    if (!device)
        return;
    while (!worker_is_over(device))
        continue;
    device_finish(device);
    device_release_spares(device);
    pool_shrink(device, 0);
    each_queue(device, queue_close);
    programs_destroy(device);
    if (device->stop_flag.memory)
        clReleaseMemObject(device->stop_flag.memory);
    if (device->context)
        clReleaseContext(device->context);
    free(device->timings);
    free(device);
}
