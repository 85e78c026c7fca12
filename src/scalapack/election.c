/* Which of a grid's ranks compute: one for each device. */
#include "scalapack/grid.h"

#include "base/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEVICE_LIMIT = 16 };

/* The devices that a rank would use. Starting the drivers takes time and memory, so one rank looks for all
 * those of its node that must see the same. */
typedef struct {
    Member member;
    uint64_t view; /* equal for those */
    int scout;     /* the rank that looks for this one */
    int count, are_cards;
    int64_t identities[DEVICE_LIMIT];
} Sight;

typedef struct {
    int scout, device;
} Seat;

/* Opening a device takes far longer than making a grid, so a context serves every grid with the same
 * computing ranks. They made it together, and so either all have it or none. */
typedef struct Team {
    struct Team *next;
    MPI_Group ranks;
    echelon_context context;
} Team;

static Team *teams;

static uint64_t own_view(void)
{
    static const char *const filters[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                          "HIP_VISIBLE_DEVICES",  "GPU_DEVICE_ORDINAL",
                                          "ZE_AFFINITY_MASK",     "ECHELON_SCALAPACK_DEVICE"};
    uint64_t view = HASH_START;
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        const char *value = getenv(filters[i]);
        view = hash_text(view, value ? value : "all");
    }
    FILE *groups = fopen("/proc/self/cgroup", "re"); /* they can hide devices too */
    for (char line[256]; groups && fgets(line, sizeof line, groups);)
        view = hash_text(view, line);
    if (groups)
        fclose(groups);
    return view;
}

static void refuse_as_the_library(Grid *grid)
{
    snprintf(grid->refusal, sizeof grid->refusal, "%s", echelon_message());
}

/* NULL, with a refusal, if that fails. */
static echelon_settings settings_of_environment(Grid *grid)
{
    static const char *const variables[][2] = {{"ECHELON_SCALAPACK_DEVICE", "device"},
                                               {"ECHELON_SCALAPACK_DEVICE_MEMORY", "device-memory"}};
    echelon_settings settings;
    echelon_status status = echelon_settings_create(&settings);
    for (size_t i = 0; i < COUNT_OF(variables) && status == ECHELON_OK; i++) {
        const char *value = getenv(variables[i][0]);
        if (value && *value)
            status = echelon_settings_set_text(settings, variables[i][1], value);
    }
    if (status != ECHELON_OK) {
        refuse_as_the_library(grid);
        echelon_settings_destroy(&settings);
    }
    return settings;
}

/* Collective. Gives all ranks the refusal of the first that has one. */
static bool any_refuses(Grid *grid)
{
    Index from_end = *grid->refusal ? grid->size - grid->rank : 0;
    grid_maximum(grid, &from_end, 1);
    if (from_end > 0)
        grid_broadcast(grid, grid->refusal, sizeof grid->refusal, grid->size - (int)from_end);
    return from_end > 0;
}

static Member meet_node(Grid *grid)
{
    Member me = {{grid->place[0], grid->place[1]}, grid->rank};
    if (sched_getaffinity(0, sizeof grid->node_cores, &grid->node_cores) != 0)
        CPU_ZERO(&grid->node_cores);
    MPI_Comm node;
    MPI_Comm_split_type(grid->all, MPI_COMM_TYPE_SHARED, grid->rank, MPI_INFO_NULL, &node);
    MPI_Bcast(&me.node, 1, MPI_INT, 0, node);
    MPI_Allreduce(MPI_IN_PLACE, &grid->node_cores, sizeof grid->node_cores, MPI_BYTE, MPI_BOR, node);
    MPI_Comm_free(&node);
    return me;
}

/* Where only a card would be used, a node without any GPU's kernel driver need not start OpenCL. */
static bool is_worth_a_look(const Grid *grid)
{
    static const char *const signs[] = {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/kfd", "/dev/dri"};
    bool is_worth_it = grid->least_order != MEASURED_THRESHOLD || getenv("ECHELON_SCALAPACK_DEVICE");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        is_worth_it |= access(signs[i], F_OK) == 0;
    return is_worth_it;
}

/* A node without a device only lends its data. A wrong setting is reported at once. */
static void look(Grid *grid, echelon_settings settings, Sight *sight, char *why_none)
{
    const cpu_set_t own = grid_borrow_cores(grid);
    const echelon_status status =
        echelon_find_devices(settings, DEVICE_LIMIT, sight->identities, &sight->count, &sight->are_cards);
    grid_return_cores(&own);
    snprintf(why_none, REASON_SIZE, "%s", echelon_message());
    if (status == ECHELON_USAGE) {
        refuse_as_the_library(grid);
        if (grid->rank == 0)
            fprintf(stderr, "echelon: ECHELON_SCALAPACK_DEVICE or _DEVICE_MEMORY: %s\n", grid->refusal);
    }
}

static void survey(Grid *grid, echelon_settings settings, Sight *sights, char *why_none)
{
    Sight mine = {.member = meet_node(grid), .view = own_view()};
    grid_gather(grid, &mine, sizeof mine, sights);
    while (sights[mine.scout].member.node != mine.member.node || sights[mine.scout].view != mine.view)
        mine.scout++;
    if (mine.scout == grid->rank && is_worth_a_look(grid))
        look(grid, settings, &mine, why_none);
    grid_gather(grid, &mine, sizeof mine, sights);
}

/* A list that names one device twice asks for two ranks on it. */
static bool is_taken(const Grid *grid, const Sight *sights, const Seat *seats, Seat wanted)
{
    const Sight *own = &sights[wanted.scout];
    for (const Seat *seat = seats; seat < seats + grid->computing_count; seat++) {
        const Sight *other = &sights[seat->scout];
        if (other == own ? seat->device == wanted.device
                         : other->member.node == own->member.node &&
                               other->identities[seat->device] == own->identities[wanted.device])
            return true;
    }
    return false;
}

/* Every rank finds the same. Beside a card, a CPU would only set the pace. */
static void seat_ranks(Grid *grid, const Sight *sights, Seat *seats)
{
    bool needs_card = grid->least_order == MEASURED_THRESHOLD;
    for (int rank = 0; rank < grid->size; rank++)
        needs_card |= sights[rank].are_cards != 0;
    for (int rank = 0; rank < grid->size; rank++) {
        grid->members[rank] = sights[rank].member;
        Seat seat = {sights[rank].scout, 0};
        const int count = needs_card && !sights[seat.scout].are_cards ? 0 : sights[seat.scout].count;
        while (seat.device < count && is_taken(grid, sights, seats, seat))
            seat.device++;
        if (seat.device == count)
            continue;
        if (rank == grid->rank)
            grid->own_number = grid->computing_count;
        seats[grid->computing_count] = seat;
        grid->computing[grid->computing_count++] = rank;
    }
}

/* MPI calls it as it is finalized. */
static int disband(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)unused;
    Team *team = value;
    echelon_context_destroy(&team->context);
    MPI_Group_free(&team->ranks);
    free(team);
    teams = NULL;
    return MPI_SUCCESS;
}

static const Team *find_team(MPI_Group ranks)
{
    for (const Team *team = teams; team; team = team->next) {
        int likeness;
        MPI_Group_compare(team->ranks, ranks, &likeness);
        if (likeness == MPI_IDENT)
            return team;
    }
    return NULL;
}

/* Collective over `computing`. Takes `team` over, unless it fails. */
static bool form_team(Grid *grid, MPI_Comm computing, echelon_settings settings, Team *team)
{
    const cpu_set_t own = grid_borrow_cores(grid);
    const echelon_status status = echelon_context_create_mpi(computing, settings, &grid->context);
    grid_return_cores(&own);
    if (status != ECHELON_OK) {
        refuse_as_the_library(grid);
        return false;
    }
    *team = (Team){.next = teams, .context = grid->context};
    MPI_Comm_group(computing, &team->ranks);
    teams = team;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, disband, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, team);
    MPI_Comm_free_keyval(&key);
    return true;
}

/* True if it has taken `spare` over. */
static bool open_devices(Grid *grid, echelon_settings settings, Team *spare)
{
    MPI_Comm computing;
    MPI_Comm_dup(grid->all, &grid->messages);
    MPI_Comm_split(grid->all, grid->own_number < 0 ? MPI_UNDEFINED : 0, grid->rank, &computing);
    if (computing == MPI_COMM_NULL)
        return false;
    MPI_Group ranks;
    MPI_Comm_group(computing, &ranks);
    const Team *known = find_team(ranks);
    MPI_Group_free(&ranks);
    if (known)
        grid->context = known->context;
    const bool is_new = !known && form_team(grid, computing, settings, spare);
    MPI_Comm_free(&computing);
    return is_new;
}

bool grid_elect(Grid *grid)
{
    if (*grid->refusal || grid->members)
        return !*grid->refusal;
    const size_t size = (size_t)grid->size;
    Sight *sights = calloc(size, sizeof *sights);
    Seat *seats = calloc(size, sizeof *seats);
    Team *spare = calloc(1, sizeof *spare);
    grid->members = calloc(size, sizeof *grid->members);
    grid->computing = calloc(size, sizeof *grid->computing);
    grid->stage.memory = calloc(size, sizeof *grid->stage.memory);
    const bool has_memory =
        sights && seats && spare && grid->members && grid->computing && grid->stage.memory;
    if (!has_memory)
        snprintf(grid->refusal, sizeof grid->refusal, "host memory is short");
    echelon_settings settings = settings_of_environment(grid);
    if (!any_refuses(grid) && has_memory) {
        char why_none[REASON_SIZE] = "";
        survey(grid, settings, sights, why_none);
        seat_ranks(grid, sights, seats);
        if (grid->computing_count == 0 && grid->rank == 0 && !*grid->refusal)
            snprintf(grid->refusal, sizeof grid->refusal, "%s",
                     *why_none ? why_none : "no GPU; ECHELON_SCALAPACK_MIN lets other devices take calls");
        if (!any_refuses(grid) && open_devices(grid, settings, spare))
            spare = NULL;
    }
    echelon_settings_destroy(&settings);
    free(sights);
    free(seats);
    free(spare);
    return !any_refuses(grid);
}
