/* What has been found out about a program's build, kept in a folder from run to run. A record holds all that
 * the build depends on, and is read only where all of that is the same. */
#pragma once

#include "device/device.h"

typedef struct {
    const char *name, *program;
    ScalarType type;
} Topic;

enum { NO_RECORD = -1 };

/* A record is a digit. One that is damaged is removed, and counts as none. */
int cache_read(const Device *device, Topic topic);
/* The first record of a topic stands, so read it back. One that cannot be written is dropped. */
void cache_write(const Device *device, Topic topic, int record);
/* Makes the folder if need be. */
bool cache_is_writable(void);
