/* A reduction that the host finishes: each work-group of a grid leaves one row of findings. */
#pragma once

#include "device/queue.h"

#include <stdlib.h>

typedef struct {
    View view;
    void *values;
} Findings;

/* Waits, and returns the number of rows: 0 after a fault. */
static inline Index findings_read(Queue *queue, Findings *found)
{
    Fault *fault = device_fault(queue_device(queue));
    found->values = allocate(fault, found->view.rows * found->view.columns, type_size(found->view.type));
    queue_read(queue, found->view, found->values);
    return faulted(fault) ? 0 : found->view.rows;
}

static inline Scalar finding(const Findings *found, Index item, Index at)
{
    return scalar_get(found->view.type, found->values, item * found->view.columns + at);
}

static inline void findings_destroy(Findings *found)
{
    free(found->values);
}
