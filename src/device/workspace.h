/* Device memory that an algorithm holds while it runs. One function lays an algorithm's workspace out; given
 * a workspace without a device, it allocates nothing and so measures the need. */
#pragma once

#include "device/device.h"

enum { WORKSPACE_LIMIT = 96 };

typedef struct {
    Device *device;
    double bytes; /* taken so far */
    int count;
    Buffer *buffers[WORKSPACE_LIMIT];
} Workspace;

static inline Workspace workspace_on(Device *device)
{
    return (Workspace){.device = device};
}

#define WORKSPACE_MEASURED workspace_on(NULL)

/* Dense and uninitialised, in a buffer of its own. A failure is a recorded fault. */
View workspace_take(Workspace *work, ScalarType type, Index rows, Index columns);

/* The buffers may serve the next taker at once, in the order of the bulk queue. So another queue must follow
 * the bulk queue before it uses one, and the bulk queue must follow that queue before the release. */
void workspace_release(Workspace *work);
