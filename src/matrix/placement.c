#include "matrix/placement.h"

#include "base/quota.h"
#include "matrix/devices.h"

#include <ctype.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    double share;       /* this rank's: each core is split among the ranks that may run on it */
    int bound, granted; /* that the node's ranks are bound to together, and that they could have had */
} Cores;

/* What each rank tells the others. */
typedef struct {
    Placement placement;
    uint64_t identity;
    int node; /* its lowest rank */
    Cores cores;
} Claim;

typedef struct {
    cpu_set_t cores;
    int rank;
} Neighbour;

/* Widening the binding for a moment shows what the job's cpuset allows. */
static int count_granted_cores(const cpu_set_t *bound)
{
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    if (sched_setaffinity(0, sizeof all, &all) != 0 || sched_getaffinity(0, sizeof all, &all) != 0)
        all = *bound;
    sched_setaffinity(0, sizeof *bound, bound);
    return CPU_COUNT(&all);
}

static Cores share_cores(const cpu_set_t *mine, const Neighbour *neighbours, int count)
{
    Cores cores = {0};
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        int users = 0;
        for (int i = 0; i < count; i++)
            users += CPU_ISSET(core, &neighbours[i].cores) != 0;
        cores.bound += users > 0;
        if (CPU_ISSET(core, mine))
            cores.share += 1.0 / users;
    }
    const double quota = quota_of_cores();
    cores.share = fmin(cores.share, quota / count) + 1e-9;
    cores.granted = (int)fmin(count_granted_cores(mine), quota);
    return cores;
}

static Status meet_neighbours(Context *cx, Claim *claim)
{
    Neighbour me = {.rank = comm_rank(cx->comm)};
    if (sched_getaffinity(0, sizeof me.cores, &me.cores) != 0)
        memset(&me.cores, 0xff, sizeof me.cores);
    const int node_ranks = comm_node_size(cx->comm);
    Neighbour *neighbours = allocate(cx->fault, node_ranks, sizeof *neighbours);
    const Status status = agree(cx);
    if (status == STATUS_OK) {
        comm_gather_node(cx->comm, &me, sizeof me, neighbours);
        claim->node = neighbours[0].rank;
        claim->cores = share_cores(&me.cores, neighbours, node_ranks);
    }
    free(neighbours);
    gethostname(claim->placement.host, sizeof claim->placement.host - 1);
    return status;
}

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

/* The indices that a node's ranks take in turn. Unequal GPUs are not mixed, since the slowest would set
 * the pace, and neither are two drivers of one CPU. */
static int list_candidates(Fault *fault, DeviceChoice choice, const Catalog *catalog, int *candidates)
{
    const bool wants_gpu = is_named(choice, "gpu"), wants_cpu = is_named(choice, "cpu");
    if (!wants_gpu && !wants_cpu && !is_named(choice, "auto"))
        return parse_list(fault, choice.devices, catalog, candidates);
    int count = 0;
    for (int i = 0; i < catalog->count; i++) {
        const CatalogEntry *entry = &catalog->entries[i];
        if (entry->info.is_gpu ? wants_cpu : wants_gpu)
            continue;
        const CatalogEntry *first = count > 0 ? &catalog->entries[candidates[0]] : NULL;
        if (!first || (entry->info.is_gpu && entry->tier == first->tier &&
                       strcmp(entry->info.platform, first->info.platform) == 0))
            candidates[count++] = i;
    }
    if (count == 0)
        fault_set(
            fault, STATUS_RESOURCE,
            "no %s device was found; `echelon devices` lists what there is, and --device auto takes it%s",
            wants_gpu ? "GPU" : "CPU",
            wants_gpu ? "" : ". PoCL offers none if it cannot write its cache, which POCL_CACHE_DIR moves");
    return count;
}

static void choose(Context *cx, DeviceChoice choice, Deal *deal, Claim *claim)
{
    int candidates[CATALOG_LIMIT];
    const int count = list_candidates(cx->fault, choice, &deal->catalog, candidates);
    if (count == 0)
        return;
    deal->chosen = deal->catalog.entries[candidates[comm_node_rank(cx->comm) % count]];
    DeviceInfo *info = &deal->chosen.info;
    if (choice.family == FAMILY_TENSOR && info->family != FAMILY_TENSOR)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "--kernels tensor needs an NVIDIA GPU of compute capability 9.0, which %s is not; use "
                  "--kernels auto",
                  info->name);
    if (choice.family != FAMILY_AUTO)
        info->family = choice.family;
    claim->placement.device = *info;
    claim->identity = deal->chosen.identity;
}

static void count_sharers(const Claim *claims, int ranks, Placement *placements)
{
    for (int rank = 0; rank < ranks; rank++) {
        int first = 0;
        while (claims[first].node != claims[rank].node || claims[first].identity != claims[rank].identity)
            first++;
        placements[rank] = claims[rank].placement;
        placements[rank].first_sharer = first;
        placements[first].sharers++;
    }
    for (int rank = 0; rank < ranks; rank++)
        placements[rank].sharers = placements[placements[rank].first_sharer].sharers;
}

/* One warning of each kind: a large job repeats its mistake on every node. */
static void warn_of_waste(Notes *warnings, const Claim *claims, const Placement *placements, int ranks)
{
    bool told_of_gpu = false, told_of_cores = false;
    for (int rank = 0; rank < ranks; rank++) {
        const Placement *at = &placements[rank];
        const Cores cores = claims[rank].cores;
        if (at->device.is_gpu && at->sharers > 1 && !told_of_gpu) {
            notes_add(warnings,
                      "%d ranks share one GPU (%s on %s), which is slower than one; run one rank per GPU",
                      at->sharers, at->device.name, at->host);
            told_of_gpu = true;
        }
        if (!at->device.is_gpu && 2 * cores.bound <= cores.granted && !told_of_cores) {
            notes_add(warnings,
                      "core binding leaves only %d of the %d cores of %s in use; add --bind-to none to "
                      "mpirun, or --cpus-per-task to srun",
                      cores.bound, cores.granted, at->host);
            told_of_cores = true;
        }
    }
}

Status placement_deal(Context *cx, DeviceChoice choice, bool lists_all, Deal *deal)
{
    const int ranks = comm_size(cx->comm);
    Claim claim;
    memset(&claim, 0, sizeof claim);
    memset(deal, 0, sizeof *deal);
    TRY(meet_neighbours(cx, &claim));
    catalog_load(&deal->catalog, cx->fault, (int)fmax(claim.cores.share, 1),
                 !lists_all && (is_named(choice, "auto") || is_named(choice, "gpu")));
    choose(cx, choice, deal, &claim);
    deal->has_spare_core = deal->chosen.info.is_gpu && claim.cores.share >= 1;

    Claim *claims = allocate(cx->fault, ranks, sizeof *claims);
    Placement *placements = allocate(cx->fault, ranks, sizeof *placements);
    const Status status = agree(cx);
    if (status == STATUS_OK) {
        comm_gather_all(cx->comm, &claim, sizeof claim, claims);
        count_sharers(claims, ranks, placements);
        warn_of_waste(cx->warnings, claims, placements, ranks);
        deal->placements = placements;
    } else {
        free(placements);
    }
    free(claims);
    return status;
}

Status devices_survey(Context *cx, DeviceChoice choice, Survey *survey)
{
    Deal deal;
    placement_deal(cx, choice, true, &deal);
    *survey = (Survey){.devices = allocate(cx->fault, deal.catalog.count, sizeof *survey->devices),
                       .placements = deal.placements};
    for (; survey->devices && survey->device_count < deal.catalog.count; survey->device_count++)
        survey->devices[survey->device_count] = deal.catalog.entries[survey->device_count].info;
    return agree(cx);
}

void survey_destroy(Survey *survey)
{
    free(survey->devices);
    free(survey->placements);
    *survey = (Survey){0};
}
