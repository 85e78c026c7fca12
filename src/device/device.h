/* One OpenCL device: its memory and its programs. After a fault every call here does nothing. */
#pragma once

#include "base/fault.h"
#include "base/profile.h"
#include "device/view.h"

typedef struct Device Device;
typedef enum { FAMILY_AUTO, FAMILY_TENSOR, FAMILY_GPU, FAMILY_CPU, FAMILY_MMA, FAMILY_COUNT } Family;

/* In reals: the least inner dimension, and the shortest side of C, at which an integer product is faster. */
typedef struct {
    Index depth, side;
} Gain;

#define GAIN_AT_BEST ((Gain){64, 512})
#define GAIN_NEVER ((Gain){INT32_MAX, INT32_MAX})

typedef struct {
    int index; /* as `echelon devices` lists it */
    char name[128], platform[128];
    bool is_gpu, has_double;
    bool is_in_host_memory; /* as a CPU and an integrated GPU are */
    bool has_slow_double;   /* known to run at a 32nd of single precision's rate, or less */
    Family family;          /* never FAMILY_AUTO */
    Family integer_family;  /* of an open device: whose kernels form integer products */
    int compute_units;      /* those that this rank uses */
    int vector_bytes;       /* of a CPU's vector registers */
    size_t memory_bytes, largest_buffer_bytes;
    size_t local_bytes;             /* that a work-group may have */
    Gain gains[WORKING_TYPE_COUNT]; /* of the mma family, as device_set_gain left them */
} DeviceInfo;

const char *family_name(Family family);
const DeviceInfo *device_info(const Device *device);
Fault *device_fault(const Device *device);

/* NULL after a fault. Zero bytes is allowed. A buffer may be destroyed while queued work uses it. */
Buffer *buffer_create(Device *device, size_t bytes);
void buffer_destroy(Buffer *buffer);
/* Adds a holder: the memory lasts until each has destroyed it. These two accept NULL. */
void buffer_share(Buffer *buffer);
bool buffer_is_shared(const Buffer *buffer);

/* The most that buffers held at once since the last reset. */
size_t device_peak_bytes(const Device *device);
void device_reset_peak(Device *device);

/* Starts building kernels/<program>/ for a type in the background, unless that is under way or done. */
void device_prepare(Device *device, const char *program, ScalarType type);
/* Waits for those builds. Such a wait, here or in a launch, counts as STAGE_BUILD. */
void device_await_programs(Device *device);

/* Drops every program, and builds these families' from now on. With another `family`, the
 * fast queue is not to be used. */
void device_take_kernels(Device *device, Family family, Family integer_family);
void device_set_gain(Device *device, ScalarType type, Gain gain);

/* Submits every queue's work, so that it runs while the host waits for something else. The queues' spans
 * end with that work, or they would count the wait too. */
void device_flush(Device *device);
/* Waits for every queue, and moves their timings into the profile. */
void device_finish(Device *device);
/* Frees the buffers that workspaces have released. */
void device_release_spares(Device *device);
