/* Which of a node's devices a choice stands for. */
#pragma once

#include "device/catalog.h"
#include "runtime/context.h"

/* How much of the catalog the choice needs. */
Search candidates_search(DeviceChoice choice);
/* Gives the indices that the node's ranks take in turn, and returns their number: 0 with a fault. */
int candidates_list(Fault *fault, DeviceChoice choice, const Catalog *catalog, int candidates[CATALOG_LIMIT]);
