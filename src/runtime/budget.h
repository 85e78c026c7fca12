/* What an operation may use of the devices and the disk, what names its checkpoints, and what it came to use.
 */
#pragma once

#include "base/index.h"

typedef struct {
    double device_bytes; /* of a rank; 0 for all that its device has */
    const char *scratch; /* a folder, or NULL for host memory */
} Budget;

/* Tells a command's checkpoints from any other's. */
typedef struct {
    /* Which command they belong to, with which options, and the state of its inputs. The last two take in
     * those of the steps that kept an operand. */
    uint64_t identity, recipe, fingerprint;
    bool is_repeat; /* in native arithmetic, after integer products gave no good result */
    bool resumes;
} CheckpointKey;

typedef enum { BACKING_NONE, BACKING_HOST, BACKING_DISK } BackingKind;

/* For the report. */
typedef struct {
    BackingKind backing;
    Index count, resumed_extent;
    bool has_stored; /* `count` is then that of the stored matrix that took the most slabs */
} SlabStatistics;

static inline const char *backing_name(BackingKind backing)
{
    return backing == BACKING_DISK ? "disk" : backing == BACKING_HOST ? "host" : "device";
}

static inline Index slab_count(const SlabStatistics *slabs)
{
    return slabs->backing == BACKING_NONE ? 1 : index_max(slabs->count, 1);
}
