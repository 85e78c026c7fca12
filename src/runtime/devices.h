/* Which devices there are, and which one each rank takes. Nothing here opens a device. */
#pragma once

#include "device/catalog.h"
#include "runtime/context.h"

typedef struct {
    DeviceInfo *devices; /* all that this rank sees, GPUs first */
    int device_count;
    Placement *placements; /* one for each rank */
} Survey;

/* Collective. Needs only the fields of `cx` that its caller fills in, and gives the warnings of
 * context_attach. If only the choice fails, `devices` is still filled in. Destroy the survey either way. */
Status devices_survey(Context *cx, DeviceChoice choice, Survey *survey);
void survey_destroy(Survey *survey);

/* Those that a node's ranks would take in turn. */
typedef struct {
    uint64_t identities[CATALOG_LIMIT];
    int count;
    bool are_discrete;
} Candidates;

/* Local. `before_drivers` is as in a Context, and is told of all the cores that this thread may use. */
Candidates devices_find(Fault *fault, DeviceChoice choice, void (*before_drivers)(int cores));
