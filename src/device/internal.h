/* What the files of this folder share. */
#pragma once

#include "device/catalog.h"
#include "device/mark.h"
#include "device/native.h"
#include "device/worker.h"

#include <pthread.h>

typedef struct Program Program;
typedef struct CachedKernel CachedKernel;

/* Queued work whose times the device has yet to give. It runs from the start of one event to the end of
 * another, which may be the same. */
typedef struct {
    Span span;
    cl_event first, last;
    bool follows_first; /* it begins only as `first` ends */
    double queued;      /* the host's clock just after `first` was queued */
} Timing;

typedef struct {
    cl_kernel kernel;
    size_t items;
} WidestLaunch;

enum { WIDEST_LIMIT = 64, KERNEL_BUCKETS = 512, PACE_DEPTH = 2, SPARE_LIMIT = 64, POOL_LIMIT = 128 };
enum { OPTIONS_SIZE = 2048 };

struct Buffer {
    Device *device;
    cl_mem memory;
    size_t bytes;
    char *host; /* the same bytes, where the host can reach them */
    int other_holders;
};

/* Destroyed buffers, the oldest first. */
typedef struct {
    Buffer *buffers[POOL_LIMIT];
    int count, settled; /* no queued work uses the first `settled` */
    size_t bytes;
} Pool;

struct Queue {
    Device *device;
    cl_command_queue handle;
    Track track;
    Phase phase;
    Reservation reservation;
    Timing timing;               /* the open span, if `first` is set */
    cl_event mark;               /* ends all that is queued; NULL once more has been queued */
    cl_event gates[TRACK_COUNT]; /* the mark of each queue that this one last waited for */
    cl_event paces[PACE_DEPTH];  /* the oldest first */
    double paced_at;
    Index quick_steps; /* in a row */
    bool is_unflushed, has_own_work;
    bool is_pins; /* see pin_queue */
};

struct Device {
    CatalogEntry entry;
    Fault *fault;
    Profile *profile;
    cl_context context;
    Waiting waiting;
    int bell;                          /* always 0: device_doze sleeps on it */
    double crowded_until;              /* and until then does not spin */
    const volatile sig_atomic_t *stop; /* these three: see stop.h */
    Buffer stop_flag;
    bool may_skip_work;
    Queue queues[TRACK_COUNT]; /* those in use have a queue */
    size_t held_bytes, peak_bytes, refused_bytes;
    Buffer *spares[SPARE_LIMIT]; /* released by workspaces, the oldest first; they count as held */
    int spare_count;
    Pool pool;
    WorkerCall worker; /* under way, if it has a subject */
    pthread_t runner;
    Program *programs;
    CachedKernel *kernels[KERNEL_BUCKETS];
    WidestLaunch widest[WIDEST_LIMIT]; /* since the device last finished */
    int widest_count;
    Timing *timings;
    Index timing_count, timing_capacity;
    cl_ulong clock_origin; /* a reading of the device's clock; 0 until there is one */
    double origin_seconds; /* the same moment on clock_seconds() */
};

bool device_is_threadsafe(const Device *device);
/* Counts a device call. False if it is to be skipped: for a fault, an injected one, or a request to stop. */
bool device_is_ready(Device *device);
/* Records an OpenCL error as a fault; true if there is none. */
bool device_check(Device *device, cl_int code, const char *action);

static inline void event_release(cl_event *event)
{
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

static inline void event_share(cl_event *to, cl_event event)
{
    if (event)
        clRetainEvent(event);
    event_release(to);
    *to = event;
}

bool event_is_over(cl_event event);
/* Keeps messages moving meanwhile. The event's queue must have been flushed. */
void event_await(Device *device, cl_event event, const char *action);

/* Frees the pool's oldest buffers, until it has at most `bytes` and a place for another. */
void pool_shrink(Device *device, size_t bytes);
/* Frees the oldest spares, until they add up to `bytes`. */
void spares_drop(Device *device, size_t bytes);

void queue_open(Queue *queue, Device *device, Track track);
void queue_close(Queue *queue);
void queue_flush(Queue *queue);
/* Before a call that blocks on the queue: waits for its work, if messages have to keep moving. */
void queue_settle(Queue *queue);
/* Call it after queueing a kernel or a copy. */
void queue_note_work(Queue *queue);
/* Ends the open span of launches, if there is one. */
void queue_close_span(Queue *queue);

/* Whether work queued now is to be timed. */
bool timing_is_wanted(const Device *device);
/* Takes over the event. */
Timing timing_begin(const Queue *queue, const char *name, Phase phase, cl_event first);
/* Keeps the timing, which `last` ends, until the device is done with it. A NULL `last` drops it. */
void timing_end(Device *device, Timing *timing, cl_event last);
/* Moves the timings that are complete into the profile. */
void timings_collect(Device *device);

/* For the compiler. */
void program_options(const Device *device, const char *program, ScalarType type, char options[OPTIONS_SIZE]);
/* NULL after a fault. */
cl_kernel programs_find_kernel(Device *device, Kernel kernel);
void programs_destroy(Device *device);
