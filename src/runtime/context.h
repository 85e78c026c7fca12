/* What one rank brings to every distributed call. */
#pragma once

#include "base/facts.h"
#include "comm/comm.h"
#include "device/queue.h"
#include "local/product/product.h"
#include "runtime/budget.h"

#include <signal.h>

typedef struct {
    const char *devices; /* auto, gpu, cpu, or a list of indices; NULL is auto */
    Family family;
    bool single_suffices; /* otherwise devices without double precision are the last resort */
    Budget budget;        /* for the caller to give to the context */
} DeviceChoice;

typedef struct {
    char host[64];
    DeviceInfo device; /* compute_units is this rank's share */
    int sharers;       /* the ranks on that device, this one included */
    int first_sharer;  /* the lowest of them */
} Placement;

typedef struct Stream Stream;

/* How the current operation forms its large products: see runtime/engines.h. */
typedef struct {
    Arithmetic arithmetic;
    Index depth;       /* of a sweep's updates, in whole blocks; one block if it is less */
    bool is_frugal;    /* with memory, at some cost in time */
    bool were_integer; /* so far, any of them */
} Products;

typedef struct Context {
    /* The caller fills these in. */
    Fault *fault;
    Profile *profile;
    Comm *comm;
    Notes *warnings;                   /* rank 0's are reported */
    const volatile sig_atomic_t *stop; /* the signal that asks to stop, or 0 */
    void (*on_progress)(void *listener, const char *task, double done, double total); /* may be NULL */
    void *listener;
    void (*before_drivers)(int cores); /* told this rank's share, before OpenCL starts; may be NULL */
    /* Collective. For a caller that has not attached, as it leaves the choice until the type is known. */
    Status (*attach_late)(void *client, bool single_suffices);
    void *client;
    Budget budget; /* of the next operation, as is the key */
    CheckpointKey checkpoints;

    /* context_attach fills these in. */
    Device *device;
    Queue *bulk, *fast, *link;
    Staging *staging[4];   /* STAGING_BYTES each, for files and messages */
    Placement *placements; /* one for each rank */
    Stream *stream;
    unsigned proofs;      /* that the device's kernels have passed: a bit for each type and arithmetic */
    unsigned passed_over; /* the families that failed one, likewise */

    /* The current operation fills these in. */
    Products products;
    SlabStatistics slabs;
} Context;

#define STAGING_BYTES ((size_t)32 << 20)

/* Collective. Chooses and opens this rank's device; warns if the ranks waste the machine. */
Status context_attach(Context *cx, DeviceChoice choice);
void context_detach(Context *cx);

static inline bool context_has_gpu(const Context *cx)
{
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        if (cx->placements[rank].device.is_gpu)
            return true;
    return false;
}

/* Whether all ranks have the cpu family. */
static inline bool context_is_on_cpus(const Context *cx)
{
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        if (cx->placements[rank].device.family != FAMILY_CPU)
            return false;
    return true;
}

/* Collective. The first fault of any rank, now on all of them. */
Status agree(Context *cx);
/* Collective. The same, where a request to stop is a fault too. */
Status agree_to_go_on(Context *cx);
/* Collective. Ends a block step: paces the bulk queue, and reports progress. `done` and `total` are the same
 * on every rank, and count floating-point operations, or bytes while reading and writing. A fault or a
 * request to stop is returned a few steps later, at the same one on every rank, so STATUS_OK does not mean
 * that there is none. Only the step that reaches `total` agrees at once. */
Status context_step(Context *cx, const char *task, double done, double total);
/* Collective. Waits for every rank's worker (device/worker.h), or for a fault or a request to stop on any. */
Status context_await_workers(Context *cx);
/* Collective. Waits for the device, agrees, and enters `stage`. */
Status context_enter(Context *cx, Stage stage);

typedef struct {
    ScalarType type;         /* the widest that the device must compute in */
    Index rows, block;       /* how the distributed rows are distributed */
    double row_bytes;        /* of all distributed matrices together, for one row */
    double widest_row_bytes; /* of the largest one */
    double workspace_bytes;  /* on each rank, however many there are */
} MemoryNeed;

/* Collective. Refuses, before any work, a job that the devices cannot hold or whose precision they lack,
 * and says how many ranks would do. */
Status context_admit(Context *cx, MemoryNeed need);
