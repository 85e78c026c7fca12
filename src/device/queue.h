/* A device's in-order command queues. After a fault every call here does nothing, and reads give zeros.
 *
 * bulk runs the large products, fast the panels, link the transfers of messages. OpenCL leaves it
 * undefined to change one buffer from two queues, so only the tensor family and PoCL, which allow it,
 * have a fast queue of their own: elsewhere fast is bulk. Link touches only buffers of its messages. */
#pragma once

#include "base/layout.h"
#include "device/device.h"

typedef struct Queue Queue;

/* `track` is TRACK_BULK, TRACK_FAST or TRACK_LINK. */
Queue *device_queue(Device *device, Track track);
Device *queue_device(const Queue *queue);

/* Work queued on `queue` from now on waits for all that `other` holds now. The host does not wait. */
void queue_after(Queue *queue, Queue *other);
void queue_finish(Queue *queue);
/* Ends a step: submits the queue's work, and holds the host back until the step before is done. A request to
 * stop has to wait for what is queued, so the host gets a step further ahead only where steps prove quick.
 * Those after the last of a task have to prove it afresh. */
void queue_pace(Queue *queue, bool is_last);
/* Names the phase that later launches count under, and returns the one before. */
Phase queue_phase(Queue *queue, Phase phase);

/* How a queue shares the device with another: see local/product/reservation.h. */
typedef struct {
    int units;   /* compute units set aside for the fast queue; 0 when there is no sharing */
    int ticket;  /* counts the periods of sharing */
    bool yields; /* this queue keeps off those units */
    View signal; /* the fast queue posts the ticket here when it is done */
} Reservation;
Reservation *queue_reservation(Queue *queue);

/* Blocking copies between a view with unit column stride and dense host memory. */
void queue_read(Queue *queue, View from, void *to);
void queue_write(Queue *queue, View to, const void *from);

/* Where the host can reach the device's memory, waits for the queue and gives the view's first element, to
 * read or write in place. Elsewhere, and after a fault, NULL. */
void *queue_host_memory(Queue *queue, View view);

/* Pinned host memory, for copies that are fast and do not block. */
typedef struct Staging Staging;
Staging *staging_create(Device *device, size_t bytes);
void staging_destroy(Staging *staging);
/* Waits for the copy last started on this staging, then gives its memory. Valid after a fault too. */
void *staging_memory(Staging *staging);
void queue_start_read(Queue *queue, View from, Staging *to);
void queue_start_write(Queue *queue, View to, Staging *from);

/* A kernel's arguments; prelude.cl shows how the kernel declares each kind. */
typedef enum {
    ARGUMENT_VIEW,   /* MATRIX(name): the buffer, then its Shape */
    ARGUMENT_BUFFER, /* a global pointer */
    ARGUMENT_INDEX,  /* long */
    ARGUMENT_REAL,   /* real, in the launch's precision */
    ARGUMENT_SCALAR, /* scalar, in the launch's type */
    ARGUMENT_LAYOUT  /* Layout */
} ArgumentKind;

typedef struct {
    ArgumentKind kind;
    union {
        View view;
        Buffer *buffer;
        Index index;
        double real;
        Scalar scalar;
        Layout layout;
    };
} Argument;

#define VIEW(value) ((Argument){.kind = ARGUMENT_VIEW, .view = (value)})
#define BUFFER(value) ((Argument){.kind = ARGUMENT_BUFFER, .buffer = (value)})
#define INDEX(value) ((Argument){.kind = ARGUMENT_INDEX, .index = (value)})
#define REAL(value) ((Argument){.kind = ARGUMENT_REAL, .real = (value)})
#define SCALAR(value) ((Argument){.kind = ARGUMENT_SCALAR, .scalar = (value)})
#define LAYOUT(value) ((Argument){.kind = ARGUMENT_LAYOUT, .layout = (value)})

typedef struct {
    const char *program, *name; /* literals */
    ScalarType type;
} Kernel;

/* groups[0] x groups[1] work-groups of `threads` x 1 work-items. An empty grid launches nothing.
 * PoCL compiles a kernel again for each group size, so give a kernel only one. */
typedef struct {
    Index groups[2];
    int threads;
} Grid;

void queue_launch(Queue *queue, Kernel kernel, Grid grid, const Argument *arguments, size_t count);

#define LAUNCH(queue, kernel, grid, ...)                                                                     \
    queue_launch(queue, kernel, grid, (const Argument[]){__VA_ARGS__},                                       \
                 sizeof((const Argument[]){__VA_ARGS__}) / sizeof(Argument))
