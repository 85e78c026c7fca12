#include "runtime/placement.h"

#include "base/quota.h"
#include "runtime/candidates.h"
#include "runtime/devices.h"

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

static cpu_set_t own_cores(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, 0xff, sizeof cores);
    return cores;
}

static Status meet_neighbours(Context *cx, Claim *claim)
{
    const Neighbour me = {own_cores(), comm_rank(cx->comm)};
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

static void choose(Context *cx, DeviceChoice choice, Assignment *assignment, Claim *claim)
{
    int candidates[CATALOG_LIMIT];
    const int count = candidates_list(cx->fault, choice, &assignment->catalog, candidates);
    if (count == 0)
        return;
    assignment->chosen = assignment->catalog.entries[candidates[comm_node_rank(cx->comm) % count]];
    DeviceInfo *info = &assignment->chosen.info;
    if (choice.family == FAMILY_TENSOR && info->family != FAMILY_TENSOR)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "--kernels tensor needs an NVIDIA GPU of compute capability 9.0, which %s is not; use "
                  "--kernels auto",
                  info->name);
    if (choice.family == FAMILY_MMA && info->family != FAMILY_TENSOR && info->family != FAMILY_MMA)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "--kernels mma needs an NVIDIA GPU of compute capability 8.0 or more, which %s is not; use "
                  "--kernels auto",
                  info->name);
    if (choice.family != FAMILY_AUTO)
        info->family = choice.family;
    claim->placement.device = *info;
    claim->identity = assignment->chosen.identity;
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

Status placement_assign(Context *cx, DeviceChoice choice, bool lists_all, Assignment *assignment)
{
    const int ranks = comm_size(cx->comm);
    Claim claim;
    memset(&claim, 0, sizeof claim);
    memset(assignment, 0, sizeof *assignment);
    TRY(meet_neighbours(cx, &claim));
    if (cx->before_drivers)
        cx->before_drivers((int)fmax(claim.cores.share, 1));
    catalog_load(&assignment->catalog, cx->fault, lists_all ? SEARCH_ALL : candidates_search(choice));
    choose(cx, choice, assignment, &claim);
    assignment->has_own_core = claim.cores.share >= 1;

    Claim *claims = allocate(cx->fault, ranks, sizeof *claims);
    Placement *placements = allocate(cx->fault, ranks, sizeof *placements);
    const Status status = agree(cx);
    if (status == STATUS_OK) {
        comm_gather_all(cx->comm, &claim, sizeof claim, claims);
        count_sharers(claims, ranks, placements);
        warn_of_waste(cx->warnings, claims, placements, ranks);
        assignment->placements = placements;
    } else {
        free(placements);
    }
    free(claims);
    return status;
}

Status devices_survey(Context *cx, DeviceChoice choice, Survey *survey)
{
    Assignment assignment;
    placement_assign(cx, choice, true, &assignment);
    *survey = (Survey){.devices = allocate(cx->fault, assignment.catalog.count, sizeof *survey->devices),
                       .placements = assignment.placements};
    for (; survey->devices && survey->device_count < assignment.catalog.count; survey->device_count++)
        survey->devices[survey->device_count] = assignment.catalog.entries[survey->device_count].info;
    return agree(cx);
}

void survey_destroy(Survey *survey)
{
    free(survey->devices);
    free(survey->placements);
    *survey = (Survey){0};
}

Candidates devices_find(Fault *fault, DeviceChoice choice, void (*before_drivers)(int cores))
{
    const Neighbour alone = {own_cores(), 0};
    before_drivers((int)fmax(share_cores(&alone.cores, &alone, 1).share, 1));
    Catalog catalog;
    catalog_load(&catalog, fault, candidates_search(choice));
    int chosen[CATALOG_LIMIT];
    Candidates found = {.count = faulted(fault) ? 0 : candidates_list(fault, choice, &catalog, chosen)};
    found.are_discrete = found.count > 0;
    for (int i = 0; i < found.count; i++) {
        found.identities[i] = catalog.entries[chosen[i]].identity;
        found.are_discrete &= catalog.entries[chosen[i]].tier == TIER_DISCRETE_GPU;
    }
    return found;
}
