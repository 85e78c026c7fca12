/* A request to stop, seen from the device. It is a fault at the next launch or copy. It also ends the wait
 * for a build, and a CPU's queued products, which could otherwise run on for minutes. */
#pragma once

#include "device/device.h"

/* `stop` holds the signal or 0, and may be NULL. */
void device_set_stop(Device *device, const volatile sig_atomic_t *stop);
/* For a kernel that skips its work when the int there is not 0. Until the next device_finish, a request to
 * stop is then a fault at every wait, so that nobody takes such work for done. */
Buffer *device_stop_flag(Device *device);
