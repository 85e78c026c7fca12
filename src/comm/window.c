#include "comm/window.h"

#include "comm/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    char name[64];
    int keeper, refusal;
} Offer;

/* Ranks of one node share a window if they have the same number here. */
static int circle_of(int rank)
{
    const char *setting = getenv("ECHELON_WINDOW");
    if (setting && strcmp(setting, "off") == 0)
        return rank;
    long first = 0;
    for (char *at = getenv("ECHELON_NODES"); at && *at; at += *at == ',') {
        const long count = strtol(at, &at, 10);
        if (count < 1 || count > rank - first)
            break;
        first += count;
    }
    return (int)first;
}

/* Closes the descriptor. The keeper reserves the pages, since touching one that a full /dev/shm cannot give
 * is a SIGBUS. Returns an errno. */
static int map_shared(Window *window, int descriptor)
{
    if (descriptor < 0)
        return errno;
    int refusal = window->member == 0 ? posix_fallocate(descriptor, 0, (off_t)window->bytes) : 0;
    if (!refusal) {
        void *memory = mmap(NULL, window->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        refusal = memory == MAP_FAILED ? errno : 0;
        window->memory = refusal ? NULL : memory;
    }
    close(descriptor);
    return refusal;
}

static void share(Comm *comm, MPI_Comm circle, Window *window)
{
    Offer offer = {.keeper = comm->rank};
    bool has_name = false;
    if (window->member == 0) {
        snprintf(offer.name, sizeof offer.name, "/echelon-%ld-%.0f", (long)getpid(), 1e9 * clock_seconds());
        const int descriptor = shm_open(offer.name, O_RDWR | O_CREAT | O_EXCL, 0600);
        has_name = descriptor >= 0;
        offer.refusal = map_shared(window, descriptor);
    }
    MPI_Request request;
    MPI_Ibcast(&offer, sizeof offer, MPI_BYTE, 0, circle, &request);
    comm_complete(comm, &request);
    if (window->member > 0 && !offer.refusal)
        offer.refusal = map_shared(window, shm_open(offer.name, O_RDWR, 0));
    MPI_Iallreduce(&offer.refusal, &window->refusal, 1, MPI_INT, MPI_MAX, circle, &request);
    comm_complete(comm, &request);
    if (has_name)
        shm_unlink(offer.name);
    window->keeper = offer.keeper;
}

Window window_open(Comm *comm, size_t bytes)
{
    Window window = {.bytes = bytes};
    MPI_Comm circle;
    MPI_Comm_split(comm->node, circle_of(comm->rank), comm->rank, &circle);
    MPI_Comm_rank(circle, &window.member);
    MPI_Comm_size(circle, &window.members);
    if (window.members > 1)
        share(comm, circle, &window);
    MPI_Comm_free(&circle);
    if (window.members > 1 && !window.refusal)
        return window;

    const int refusal = window.refusal;
    window_close(&window);
    void *own = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (Window){own == MAP_FAILED ? NULL : own, bytes, comm->rank, 0, 1, refusal};
}

void window_close(Window *window)
{
    if (window->memory)
        munmap(window->memory, window->bytes);
    *window = (Window){0};
}
