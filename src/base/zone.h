/* Time zones, from the system's database. The C library tells their rules only by way of the variable TZ,
 * which a library must not change. Local. */
#pragma once

#include "base/fault.h"

enum { SECONDS_IN_DAY = 86400 };

/* A yearly change of the clocks: on that weekday of that week of the month, where week 5 is the last. */
typedef struct {
    int month, week, weekday;
    int64_t seconds;
} ClockChange;

/* Offsets are seconds east of Greenwich. A zeroed one is UTC. */
typedef struct {
    Index count;
    int64_t *starts, *offsets; /* offsets[i] holds before starts[i] */
    int64_t standard, summer;  /* from the last start on */
    ClockChange begin, end;    /* of summer, if its offset differs */
} Zone;

/* By a name such as "Europe/Paris". False if the system lacks it. Destroy it either way. */
bool zone_load(Fault *fault, const char *name, Zone *zone);
void zone_destroy(Zone *zone);
/* At so many seconds after the start of 1970 in Greenwich. */
int64_t zone_offset(const Zone *zone, int64_t seconds);
