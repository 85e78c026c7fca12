/* How much of a device's memory a rank may use. */
#pragma once

#include "device/device.h"

/* From now on this is the device's `memory_bytes`, which no allocation passes. */
void device_limit_memory(Device *device, size_t bytes);
/* What buffers hold now, apart from the spares, which are freed on demand. */
size_t device_used_bytes(const Device *device);
/* What they held when the driver, since the limit was set, had no memory to give; 0 if it never refused. */
size_t device_refused_bytes(const Device *device);

/* Work between these calls counts against neither the limit nor the peak, and no fault is injected into it.
 * So a run is the same whether or not a cache spared it that work. */
typedef struct {
    size_t limit, peak;
    FaultSite injected_site;
} Aside;

Aside device_begin_aside(Device *device);
void device_end_aside(Device *device, Aside aside);
