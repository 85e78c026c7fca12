/* Assigns a node's devices and cores to its ranks. */
#pragma once

#include "device/catalog.h"
#include "runtime/context.h"

typedef struct {
    Catalog catalog;
    CatalogEntry chosen;   /* with the family that is to run */
    Placement *placements; /* one for each rank; the caller frees them */
    bool has_own_core;     /* so a host that spins holds up no other rank */
} Assignment;

/* Collective. Warns if the ranks waste the machine. `lists_all` asks for the devices that go unused too. */
Status placement_assign(Context *cx, DeviceChoice choice, bool lists_all, Assignment *assignment);
