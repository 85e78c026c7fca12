/* How much of a device's memory a rank may use. */
#pragma once

#include "device/device.h"

/* From now on this is the device's `memory_bytes`, which no allocation passes. */
void device_limit_memory(Device *device, size_t bytes);
/* What buffers hold now, apart from the spares, which make way. */
size_t device_used_bytes(const Device *device);
