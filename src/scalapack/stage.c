/* The stages are System V segments: unlike files in /dev/shm they have room in a container too, and once
 * marked they vanish with their last process, however it ends. */
#include "scalapack/stage.h"

#include "base/quota.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

/* Fresh pages cost more than the copies into them, so a stage that takes no more than this share of the free
 * memory stays for the next call. */
#define KEPT_SHARE 0.125

/* Ranks in containers of their own may have different segments under one number. */
typedef struct {
    Index number, creator, time;
} Segment;

void stage_release(Grid *grid)
{
    StagingArea *stage = &grid->stage;
    for (int number = 0; number < grid->computing_count; number++) {
        if (stage->memory[number] && stage->is_shared)
            shmdt(stage->memory[number]);
        else if (stage->memory[number])
            munmap(stage->memory[number], stage->bytes);
        stage->memory[number] = NULL;
    }
    stage->bytes = 0;
}

static Segment describe(int number)
{
    struct shmid_ds state;
    if (shmctl(number, IPC_STAT, &state) != 0)
        return (Segment){-1, -1, -1};
    return (Segment){number, state.shm_cpid, state.shm_ctime};
}

static char *attach(int number)
{
    void *memory = shmat(number, NULL, 0);
    return (intptr_t)memory == -1 ? NULL : memory;
}

static Segment create_own(Grid *grid)
{
    const int number = shmget(IPC_PRIVATE, grid->stage.bytes, IPC_CREAT | 0600);
    if (number >= 0) {
        grid->stage.memory[grid->own_number] = attach(number);
        shmctl(number, IPC_RMID, NULL);
    }
    return describe(number);
}

static bool share(Grid *grid)
{
    StagingArea *stage = &grid->stage;
    const char *window = getenv("ECHELON_WINDOW");
    Segment *segments = calloc((size_t)grid->size, sizeof *segments);
    stage->is_shared = !grid_any(grid, !segments || (window && strcmp(window, "off") == 0));
    bool has_failed = !stage->is_shared;
    if (stage->is_shared && segments) {
        const Segment own = grid->own_number < 0 ? (Segment){0} : create_own(grid);
        grid_gather(grid, &own, sizeof own, segments);
        for (int number = 0; number < grid->computing_count; number++) {
            if (!stage_is_reachable(grid, grid->rank, number))
                continue;
            const Segment offered = segments[grid->computing[number]], seen = describe((int)offered.number);
            if (number != grid->own_number && seen.number >= 0 && memcmp(&seen, &offered, sizeof seen) == 0)
                stage->memory[number] = attach((int)offered.number);
            has_failed |= !stage->memory[number];
        }
    }
    free(segments);
    return !grid_any(grid, has_failed);
}

static bool keep_private(Grid *grid, size_t bytes)
{
    stage_release(grid);
    grid->stage.bytes = bytes;
    grid->stage.is_shared = false;
    void *memory = NULL;
    if (grid->own_number >= 0) {
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        grid->stage.memory[grid->own_number] = memory == MAP_FAILED ? NULL : memory;
    }
    return !grid_any(grid, memory == MAP_FAILED);
}

/* Of this node's free memory, what its stages would take. The other ranks are taken to hold as much as this
 * one does. */
static double share_of_free_memory(const Grid *grid, size_t bytes)
{
    const int node = grid->members[grid->rank].node;
    int ranks = 0, stages = 0;
    for (int rank = 0; rank < grid->size; rank++)
        ranks += grid->members[rank].node == node;
    for (int number = 0; number < grid->computing_count; number++)
        stages += grid->members[grid->computing[number]].node == node;
    const double available = quota_of_free_memory_bytes(ranks * quota_of_resident_bytes());
    return available > 0 ? stages * (double)bytes / available : 1;
}

bool stage_reserve(Grid *grid, size_t bytes)
{
    StagingArea *stage = &grid->stage;
    if (bytes <= stage->bytes)
        return true;
    stage_release(grid);
    const double taken = grid->own_number < 0 ? 0 : share_of_free_memory(grid, bytes);
    Index excess[] = {taken > 0.9, taken > KEPT_SHARE};
    grid_maximum(grid, excess, COUNT_OF(excess));
    if (excess[0])
        return false;
    stage->bytes = bytes;
    stage->is_kept = !excess[1];
    if (!share(grid) && !keep_private(grid, bytes)) {
        stage_release(grid);
        return false;
    }
    for (int number = 0; number < grid->computing_count; number++)
        if (stage->memory[number])
            madvise(stage->memory[number], bytes, MADV_HUGEPAGE);
    return true;
}
