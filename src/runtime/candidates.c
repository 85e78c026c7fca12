#include "runtime/candidates.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_named(DeviceChoice choice, const char *name)
{
    return strcmp(choice.devices ? choice.devices : "auto", name) == 0;
}

static int parse_list(Fault *fault, const char *text, const Catalog *catalog, int *candidates)
{
    int count = 0;
    for (const char *at = text;; at++) {
        char *end;
        const long index = strtol(at, &end, 10);
        if (!isdigit((unsigned char)*at) || (*end != ',' && *end != '\0') || count == CATALOG_LIMIT) {
            fault_set(fault, STATUS_USAGE,
                      "--device takes auto, gpu, cpu or up to %d indices such as 0,1, not \"%s\"",
                      CATALOG_LIMIT, text);
            return 0;
        }
        if (index >= catalog->count) {
            fault_set(fault, STATUS_RESOURCE,
                      "there is no device %ld: the indices end at %d; `echelon devices` lists them", index,
                      catalog->count - 1);
            return 0;
        }
        candidates[count++] = (int)index;
        at = end;
        if (*at == '\0')
            return count;
    }
}

Search candidates_search(DeviceChoice choice)
{
    if (!is_named(choice, "auto") && !is_named(choice, "gpu"))
        return SEARCH_ALL;
    return choice.single_suffices ? SEARCH_GPU : SEARCH_GPU_WITH_DOUBLE;
}

/* Cards of one model report a little more or less, with their firmware or a display. */
static bool has_less_memory(const CatalogEntry *a, const CatalogEntry *b)
{
    return a->info.memory_bytes < b->info.memory_bytes - b->info.memory_bytes / 10;
}

static bool is_better(const CatalogEntry *a, const CatalogEntry *b, DeviceChoice choice)
{
    if (!choice.single_suffices && a->info.has_double != b->info.has_double)
        return a->info.has_double;
    return a->tier != b->tier ? a->tier < b->tier : a->info.is_gpu && has_less_memory(b, a);
}

/* Unequal GPUs are not mixed, since the slowest would set the pace and the smallest the size; and neither are
 * two drivers of one CPU. */
static bool are_twins(const CatalogEntry *a, const CatalogEntry *b)
{
    return a->info.is_gpu && a->tier == b->tier && a->info.has_double == b->info.has_double &&
           strcmp(a->info.platform, b->info.platform) == 0 && strcmp(a->info.name, b->info.name) == 0 &&
           !has_less_memory(a, b) && !has_less_memory(b, a);
}

int candidates_list(Fault *fault, DeviceChoice choice, const Catalog *catalog, int candidates[CATALOG_LIMIT])
{
    const bool wants_gpu = is_named(choice, "gpu"), wants_cpu = is_named(choice, "cpu");
    if (!wants_gpu && !wants_cpu && !is_named(choice, "auto"))
        return parse_list(fault, choice.devices, catalog, candidates);
    const CatalogEntry *best = NULL;
    for (int i = 0; i < catalog->count; i++) {
        const CatalogEntry *entry = &catalog->entries[i];
        if (!(entry->info.is_gpu ? wants_cpu : wants_gpu) && (!best || is_better(entry, best, choice)))
            best = entry;
    }
    int count = 0;
    for (int i = 0; best && i < catalog->count; i++)
        if (&catalog->entries[i] == best || are_twins(&catalog->entries[i], best))
            candidates[count++] = i;
    if (count == 0)
        fault_set(
            fault, STATUS_RESOURCE,
            "no %s device was found; `echelon devices` lists what there is, and --device auto takes it%s",
            wants_gpu ? "GPU" : "CPU",
            wants_gpu ? "" : ". PoCL offers none if it cannot write its cache, which POCL_CACHE_DIR moves");
    return count;
}
