/* What a person reads when a command ends. */
#pragma once

#include "app/report/record.h"

#include <stdio.h>

/* `with_devices` adds the rank-to-device map, which a job shows only once. */
void summary_print(FILE *out, const Record *record, bool with_devices);
/* One line of the rank-to-device map. */
void print_placement(FILE *out, int rank, const char *host, const DeviceInfo *device);
