/* The stages are System V segments: unlike files in /dev/shm they have room in a container too, and once
 * marked they vanish with their last process, however it ends. */
#include "scalapack/stage.h"

#include "base/quota.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE /* Linux 6.1 has it, and glibc 2.37 its name */
#define MADV_COLLAPSE 25
#endif

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* Fresh pages cost more than the copies into them, so a stage that takes no more than this share of the free
 * memory stays for the next call. */
#define KEPT_SHARE 0.125
#define MOST_SHARE 0.9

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

/* At a multiple of the huge page, without which it could have none. */
static char *attach(int number, size_t bytes)
{
    const size_t page = (size_t)getpagesize(), length = (bytes + page - 1) / page * page;
    char *room = mmap(NULL, length + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    const size_t before = -(uintptr_t)room % HUGE_PAGE_BYTES;
    if (shmat(number, room + before, SHM_REMAP) != room + before) {
        munmap(room, length + HUGE_PAGE_BYTES);
        return NULL;
    }
    if (before > 0)
        munmap(room, before);
    munmap(room + before + length, HUGE_PAGE_BYTES - before);
    return room + before;
}

static Segment create_own(Grid *grid)
{
    const int number = shmget(IPC_PRIVATE, grid->stage.bytes, IPC_CREAT | 0600);
    if (number >= 0) {
        grid->stage.memory[grid->own_number] = attach(number, grid->stage.bytes);
        shmctl(number, IPC_RMID, NULL);
    }
    return describe(number);
}

/* Of this node's, those below that one. */
static int count_neighbours(const Grid *grid, int below)
{
    int count = 0;
    for (int rank = 0; rank < below; rank++)
        count += grid->members[rank].node == grid->members[grid->rank].node;
    return count;
}

/* Each rank of the node gives its own share of a new segment its pages, and huge ones if it can. Left to the
 * copies, every small page would cost several ranks a fault, for which they would wait on each other. */
static void populate(const Grid *grid, char *memory)
{
    const size_t pages = grid->stage.bytes / HUGE_PAGE_BYTES,
                 ranks = (size_t)index_max(count_neighbours(grid, grid->size), 1);
    const size_t before = (size_t)count_neighbours(grid, grid->rank), small = (size_t)getpagesize();
    char *begin = memory + pages * before / ranks * HUGE_PAGE_BYTES;
    char *end = memory + pages * (before + 1) / ranks * HUGE_PAGE_BYTES;
    for (char *at = begin; at < end; at += HUGE_PAGE_BYTES)
        *at = 0;
    if (begin < end && madvise(begin, (size_t)(end - begin), MADV_COLLAPSE) != 0)
        for (char *at = begin; at < end; at += small)
            *at = 0;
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
                stage->memory[number] = attach((int)offered.number, stage->bytes);
            if (stage->memory[number])
                populate(grid, stage->memory[number]);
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
        if (memory != MAP_FAILED)
            madvise(memory, bytes, MADV_HUGEPAGE);
    }
    return !grid_any(grid, memory == MAP_FAILED);
}

/* Of this node's free memory, what its stages would take, with so much `beside` for each rank. The other
 * ranks are taken to hold as much as this one does. */
static double share_of_free_memory(const Grid *grid, size_t bytes, size_t beside)
{
    const int node = grid->members[grid->rank].node;
    const int ranks = count_neighbours(grid, grid->size);
    int stages = 0;
    for (int number = 0; number < grid->computing_count; number++)
        stages += grid->members[grid->computing[number]].node == node;
    const double available = quota_of_free_memory_bytes(ranks * quota_of_resident_bytes());
    return available > 0 ? (stages * (double)bytes + ranks * (double)beside) / available : 1;
}

/* A shared stage has its pages already. */
bool stage_leaves_room(const Grid *grid, size_t bytes)
{
    return share_of_free_memory(grid, grid->stage.is_shared ? 0 : grid->stage.bytes, bytes) <= MOST_SHARE;
}

bool stage_reserve(Grid *grid, size_t bytes)
{
    StagingArea *stage = &grid->stage;
    if (bytes <= stage->bytes)
        return true;
    stage_release(grid);
    const double taken = grid->own_number < 0 ? 0 : share_of_free_memory(grid, bytes, 0);
    Index excess[] = {taken > MOST_SHARE, taken > KEPT_SHARE};
    grid_maximum(grid, excess, COUNT_OF(excess));
    if (excess[0])
        return false;
    stage->bytes = bytes;
    stage->is_kept = !excess[1];
    if (share(grid) || keep_private(grid, bytes))
        return true;
    stage_release(grid);
    return false;
}
