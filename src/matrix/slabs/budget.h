/* What an operation may use of the devices, the hosts and the disk, and where its matrices came to live. */
#pragma once

#include "base/index.h"

typedef enum { HOME_DEVICE, HOME_HOST, HOME_DISK } HomeKind;

typedef struct {
    double device_bytes; /* of a rank; 0 for all that its device has */
    const char *scratch; /* a folder, or NULL for host memory */
    bool resumes;
    /* Of a checkpoint: which command it belongs to, with which options, and the state of its inputs. The last
     * two take in those of the steps that kept an operand. */
    uint64_t identity, recipe, fingerprint;

    /* The operation fills these in. */
    bool is_repeat; /* in native arithmetic, after integer products gave no good result */
    HomeKind home;
    Index slabs, resumed_lines;
    bool has_stored; /* `slabs` then counts those of the stored matrix that took the most */
} Budget;

static inline const char *home_name(HomeKind home)
{
    return home == HOME_DISK ? "disk" : home == HOME_HOST ? "host" : "device";
}

static inline Index budget_slabs(const Budget *budget)
{
    return budget->home == HOME_DEVICE ? 1 : index_max(budget->slabs, 1);
}
