/* Whether a job fits the devices. Sizes are doubles, so that no request can overflow. */
#include "matrix/context.h"

#include <math.h>
#include <stdio.h>

#define GIB 0x1p30

/* A GPU's driver keeps some memory for each process. */
static double usable_bytes(const DeviceInfo *device, int sharers)
{
    const double memory = (double)device->memory_bytes;
    return memory - (device->is_gpu ? fmin(0.6 * GIB * sharers, 0.25 * memory) : 0);
}

static double rows_of_rank(MemoryNeed need, int rank, int ranks)
{
    const Index block = index_max(need.block, 1), whole_blocks = need.rows / block;
    const Index mine = whole_blocks / ranks + (rank < whole_blocks % ranks);
    return (double)(mine * block + (rank == whole_blocks % ranks ? need.rows % block : 0));
}

static double bytes_on_device(const Context *cx, MemoryNeed need, int first_sharer)
{
    const int ranks = comm_size(cx->comm);
    double bytes = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (cx->placements[rank].first_sharer == first_sharer)
            bytes += rows_of_rank(need, rank, ranks) * need.row_bytes + need.workspace_bytes;
    return bytes;
}

/* With a device like this one for each; 0 if no number would do. */
static double ranks_that_would_do(MemoryNeed need, const DeviceInfo *device)
{
    const double block = (double)index_max(index_min(need.block, need.rows), 1);
    const double rows = fmin((usable_bytes(device, 1) - need.workspace_bytes) / fmax(need.row_bytes, 1),
                             (double)device->largest_buffer_bytes / fmax(need.widest_row_bytes, 1));
    if (rows >= (double)need.rows)
        return 1;
    return rows < block ? 0 : ceil(ceil((double)need.rows / block) / floor(rows / block));
}

static void refuse(Context *cx, MemoryNeed need, const Placement *at, const char *shortage)
{
    const double ranks = ranks_that_would_do(need, &at->device);
    const char *narrower = type_is_double(need.type) ? "; single precision (--type) halves the need" : "";
    if (ranks > 0)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough device memory: %s. %.0f rank%s would do, each with such a device of its own%s",
                  shortage, ranks, ranks == 1 ? "" : "s", narrower);
    else
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough device memory: %s. The matrices alone would take %.0f ranks, but one block of "
                  "rows and its workspace are already too much for a device; try a smaller --block%s",
                  shortage, ceil((double)need.rows * need.row_bytes / usable_bytes(&at->device, 1)),
                  narrower);
}

Status context_admit(Context *cx, MemoryNeed need)
{
    const int rank = comm_rank(cx->comm);
    const Placement *at = &cx->placements[rank];
    const DeviceInfo *device = &at->device;
    const double total = bytes_on_device(cx, need, at->first_sharer);
    const double widest = rows_of_rank(need, rank, comm_size(cx->comm)) * need.widest_row_bytes;
    char shortage[512];
    if (type_is_double(need.type) && !device->has_double) {
        fault_set(cx->fault, STATUS_RESOURCE, "%s has no double precision; use --type %s or another --device",
                  device->name, type_name(type_of(type_is_complex(need.type), false)));
    } else if (total > usable_bytes(device, at->sharers)) {
        snprintf(shortage, sizeof shortage, "the job needs %.4g GiB on %s of %s, which has %.4g GiB",
                 total / GIB, device->name, at->host, usable_bytes(device, at->sharers) / GIB);
        refuse(cx, need, at, shortage);
    } else if (widest > (double)device->largest_buffer_bytes) {
        snprintf(shortage, sizeof shortage,
                 "a rank's rows need %.4g GiB in one buffer, and %s allows %.4g GiB", widest / GIB,
                 device->name, (double)device->largest_buffer_bytes / GIB);
        refuse(cx, need, at, shortage);
    }
    return agree(cx);
}
