/* Device memory. A driver takes longer to make a buffer than a small operation takes to run, so small ones
 * that are destroyed wait in a pool for the next operation. They are not held: they yield to any need. */
#include "device/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define LARGE_BUFFER_BYTES ((size_t)4 << 20) /* spares are freed first, so that they raise no peak */
#define SMALLEST_BUFFER_BYTES ((size_t)128)
#define POOL_BYTES ((size_t)128 << 20)

static void release(Buffer *buffer)
{
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    free(buffer);
}

static Buffer *pool_remove(Pool *pool, int at)
{
    Buffer *buffer = pool->buffers[at];
    pool->bytes -= buffer->bytes;
    pool->settled -= at < pool->settled;
    pool->count--;
    memmove(pool->buffers + at, pool->buffers + at + 1, (size_t)(pool->count - at) * sizeof(Buffer *));
    return buffer;
}

void pool_shrink(Device *device, size_t bytes)
{
    Pool *pool = &device->pool;
    while (pool->count > 0 && (pool->bytes > bytes || bytes == 0 || pool->count == POOL_LIMIT))
        release(pool_remove(pool, 0));
}

static Buffer *pool_take(Pool *pool, size_t bytes)
{
    for (int at = pool->settled - 1; at >= 0; at--)
        if (pool->buffers[at]->bytes == bytes)
            return pool_remove(pool, at);
    return NULL;
}

static void pool_add(Device *device, Buffer *buffer)
{
    pool_shrink(device, POOL_BYTES - buffer->bytes);
    device->pool.buffers[device->pool.count++] = buffer;
    device->pool.bytes += buffer->bytes;
}

static void CL_CALLBACK free_host_memory(cl_mem memory, void *host)
{
    (void)memory;
    free(host);
}

/* Memory of our own can lie on huge pages, and messages can use it without the device's threads. */
static cl_int back_by_host(Buffer *buffer, size_t bytes)
{
    const bool is_large = bytes >= 2 * HUGE_PAGE_BYTES;
    void *host;
    if (posix_memalign(&host, is_large ? HUGE_PAGE_BYTES : SMALLEST_BUFFER_BYTES, bytes) != 0)
        return CL_OUT_OF_HOST_MEMORY;
    if (is_large)
        madvise(host, bytes, MADV_HUGEPAGE);
    cl_int code;
    buffer->memory =
        clCreateBuffer(buffer->device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, host, &code);
    if (code != CL_SUCCESS) {
        free(host);
        return code;
    }
    buffer->host = host;
    return clSetMemObjectDestructorCallback(buffer->memory, free_host_memory, host);
}

/* PoCL does not enforce its total, and aborts when the host runs out. */
static bool has_space(Device *device, size_t bytes)
{
    const DeviceInfo *info = device_info(device);
    if (bytes >= LARGE_BUFFER_BYTES || device->held_bytes + bytes > info->memory_bytes)
        spares_drop(device, bytes);
    if (!fault_is_due(device->fault, SITE_ALLOCATION) && bytes <= info->largest_buffer_bytes &&
        device->held_bytes + bytes <= info->memory_bytes)
        return true;
    fault_set(device->fault, STATUS_RESOURCE,
              "cannot allocate %.4g MiB of device memory on %s, with %.4g of its %.4g GiB in use; spread the "
              "job over more ranks and devices",
              (double)bytes / 0x1p20, info->name, (double)device->held_bytes / 0x1p30,
              (double)info->memory_bytes / 0x1p30);
    return false;
}

/* The limit holds for the pool too. An operation that is large has no use for it, and may need the memory. */
static Buffer *make_buffer(Device *device, size_t bytes)
{
    const size_t held = device->held_bytes + bytes;
    pool_shrink(device, held > 4 * POOL_BYTES ? 0 : device_info(device)->memory_bytes - held);
    Buffer *buffer = allocate(device->fault, 1, sizeof *buffer);
    if (!buffer)
        return NULL;
    *buffer = (Buffer){.device = device, .bytes = bytes};
    const size_t granted = bytes < SMALLEST_BUFFER_BYTES ? SMALLEST_BUFFER_BYTES : bytes;
    cl_int code;
    if (device->entry.uses_host_memory)
        code = back_by_host(buffer, granted);
    else
        buffer->memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, granted, NULL, &code);
    device->held_bytes = held; /* a refusal records it */
    const bool is_made = device_check(device, code, "allocating a buffer");
    device->held_bytes -= bytes;
    if (is_made)
        return buffer;
    release(buffer);
    return NULL;
}

Buffer *buffer_create(Device *device, size_t bytes)
{
    if (faulted(device->fault) || !has_space(device, bytes))
        return NULL;
    Buffer *buffer = pool_take(&device->pool, bytes);
    if (!buffer)
        buffer = make_buffer(device, bytes);
    if (!buffer)
        return NULL;
    buffer->other_holders = 0;
    device->held_bytes += bytes;
    if (device->held_bytes > device->peak_bytes)
        device->peak_bytes = device->held_bytes;
    return buffer;
}

void buffer_share(Buffer *buffer)
{
    if (buffer)
        buffer->other_holders++;
}

bool buffer_is_shared(const Buffer *buffer)
{
    return buffer && buffer->other_holders > 0;
}

void buffer_destroy(Buffer *buffer)
{
    if (!buffer || buffer->other_holders-- > 0)
        return;
    Device *device = buffer->device;
    device->held_bytes -= buffer->bytes;
    /* After a fault the driver may never have given it memory. */
    if (buffer->bytes <= POOL_BYTES / 2 && !faulted(device->fault))
        pool_add(device, buffer);
    else
        release(buffer);
}

cl_mem buffer_native(const Buffer *buffer)
{
    return buffer ? buffer->memory : NULL;
}

size_t device_peak_bytes(const Device *device)
{
    return device->peak_bytes;
}

void device_reset_peak(Device *device)
{
    device->peak_bytes = device->held_bytes;
}
