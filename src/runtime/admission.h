/* Whether a job fits the devices, the hosts and the disk. Sizes are doubles, so that no request can overflow.
 * context.h has context_admit, for a job that must lie on the devices. */
#pragma once

#include "runtime/context.h"

/* Local. Holds the next operation to the context's budget, and forgets where the last one lived. */
void context_apply_budget(Context *cx);
/* Collective. If a GPU's driver had no memory to give to the last operation, caps the budget at half of what
 * it was asked for. False if none was short. */
bool context_halve_budget(Context *cx);

/* Local. The device memory that the job adds on this rank. */
double context_own_share(const Context *cx, MemoryNeed need);
/* Collective. Whether context_admit would accept the job's size. */
bool context_holds(Context *cx, MemoryNeed need);

/* Of a job whose large matrices are out of core (slabs/out_of_core.h). */
typedef struct {
    double device_bytes; /* the least on this rank */
    double buffer_bytes; /* the largest part of that in one buffer */
    double stored_bytes; /* in the backing stores of all ranks together */
} SlabNeed;

/* Collective. Whether the devices can hold its slabs. */
bool context_holds_slabs(Context *cx, SlabNeed need);
/* Collective. Refuses, before any work, a job that fits nowhere, and says what would do. `whole` is its need
 * without slabs. */
Status context_admit_slabs(Context *cx, MemoryNeed whole, SlabNeed need);

/* Collective. Refuses to take so much more host memory on each rank, if its node does not have it. */
Status context_require_host(Context *cx, double bytes);

/* Collective. The least on any rank. */
double context_free_bytes(Context *cx);
double context_largest_buffer(const Context *cx);
/* Collective. The entries of a piece that passes through a staging buffer and as much device workspace. */
Index context_tile_entries(Context *cx, size_t entry_bytes);
