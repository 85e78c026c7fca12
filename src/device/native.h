/* The OpenCL objects behind a queue, for a library that queues kernels of its own. */
#pragma once

#include "device/queue.h"

#include <CL/cl.h>

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    Fault *fault;
    Profile *profile;
} Native;

Native queue_native(const Queue *queue);
cl_mem buffer_native(const Buffer *buffer);

/* Bracket the library's work, so that it is ordered and timed like a launch. False after a fault: then
 * queue nothing, and do not call the second. */
bool queue_begin_native(Queue *queue, const char *name);
void queue_end_native(Queue *queue);
/* Counts the time since `began` as the queue's, for work that ran on another queue while the queue was idle.
 */
void queue_record_native(const Queue *queue, const char *name, double began);
