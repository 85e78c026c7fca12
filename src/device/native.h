/* The OpenCL objects behind a lane, for a library that queues kernels of its own. */
#pragma once

#include "device/lane.h"

#include <CL/cl.h>

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    Fault *fault;
    Profile *profile;
} Native;

Native lane_native(const Lane *lane);
cl_mem buffer_native(const Buffer *buffer);

/* Bracket the library's work, so that it is ordered and timed like a launch. False after a fault: then
 * queue nothing, and do not call the second. */
bool lane_begin_native(Lane *lane, const char *name);
void lane_end_native(Lane *lane);
/* Counts the time since `began` as the lane's, for work that ran on another queue while the lane was idle. */
void lane_record_native(const Lane *lane, const char *name, double began);
