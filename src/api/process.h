/* OpenCL drivers change the process as they start. That is undone here. */
#pragma once

#include "runtime/devices.h"

/* Collective. As context_attach, leaving the environment and the handling of signals as they were. */
Status attach_without_trace(Context *cx, DeviceChoice choice);
/* Local. As devices_find, likewise. */
Candidates find_without_trace(Fault *fault, DeviceChoice choice);

/* In the child of a process that has started a driver: the driver's threads have not come along. */
bool process_is_forked(void);
