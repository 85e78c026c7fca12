/* What an operation may use of the devices, the hosts and the disk, and where its matrices came to live. */
#pragma once

#include "base/index.h"

typedef enum { BACKING_NONE, BACKING_HOST, BACKING_DISK } BackingKind;

typedef struct {
    double device_bytes; /* of a rank; 0 for all that its device has */
    const char *scratch; /* a folder, or NULL for host memory */
    bool resumes;
    /* Of a checkpoint: which command it belongs to, with which options, and the state of its inputs. The last
     * two take in those of the steps that kept an operand. */
    uint64_t identity, recipe, fingerprint;

    /* The operation fills these in. */
    bool is_repeat; /* in native arithmetic, after integer products gave no good result */
    BackingKind backing;
    Index slabs, resumed_extent;
    bool has_stored; /* `slabs` then counts those of the stored matrix that took the most */
} Budget;

static inline const char *backing_name(BackingKind backing)
{
    return backing == BACKING_DISK ? "disk" : backing == BACKING_HOST ? "host" : "device";
}

static inline Index budget_slabs(const Budget *budget)
{
    return budget->backing == BACKING_NONE ? 1 : index_max(budget->slabs, 1);
}
