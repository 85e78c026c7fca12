/* The devices of every OpenCL platform, GPUs first. */
#pragma once

#include "device/device.h"

enum { CATALOG_LIMIT = 64 };

/* In the order of preference. */
typedef enum { TIER_DISCRETE_GPU, TIER_INTEGRATED_GPU, TIER_OTHER } Tier;

typedef struct {
    DeviceInfo info; /* with the best family that the device runs */
    Tier tier;
    uint64_t identity;     /* equal for the ranks of a node that see the same hardware */
    bool uses_host_memory; /* its buffers can be plain host allocations */
    bool rounds_correctly; /* in single-precision division and square root */
    void *handle;
} CatalogEntry;

typedef struct {
    CatalogEntry entries[CATALOG_LIMIT];
    int count;
} Catalog;

/* Once a discrete GPU of the kind searched for is found, a slow-starting CPU platform is left out. */
typedef enum { SEARCH_ALL, SEARCH_GPU, SEARCH_GPU_WITH_DOUBLE } Search;

/* Finding no device is a fault. */
void catalog_load(Catalog *catalog, Fault *fault, Search search);

/* NULL after a fault. */
Device *device_open(const CatalogEntry *entry, Fault *fault, Profile *profile);
void device_close(Device *device);
