/* What is kept for a BLACS grid, from its first call until it is released, and the collectives on it. */
#pragma once

#include "base/index.h"
#include "echelon.h"

#include <mpi.h>
#include <sched.h>

enum { REASON_SIZE = 1024, MEASURED_THRESHOLD = -1 };

typedef struct {
    int place[2]; /* its row and column in the grid */
    int node;     /* the lowest rank there */
} Member;

/* Host memory at each computing rank, in which it has its columns of a call's operands. */
typedef struct {
    char **memory; /* for each computing rank; NULL if this process has not mapped it */
    size_t bytes;  /* of each */
    bool is_shared, is_kept;
} StagingArea;

typedef struct {
    MPI_Comm all; /* BLACS's own, for collectives only */
    int rank, size, shape[2], place[2];
    Index least_order; /* as rank 0's environment has it, or MEASURED_THRESHOLD */
    bool logs;
    char refusal[REASON_SIZE]; /* why no call can be taken, once that is known */

    /* Once grid_elect has succeeded: */
    MPI_Comm messages;
    Member *members;
    int *computing, computing_count; /* the ranks that compute */
    int own_number;                  /* among those, or -1 on a rank that only lends its data */
    echelon_context context;         /* on those */
    cpu_set_t node_cores;            /* that the grid's ranks on this node are bound to */
    StagingArea stage;
} Grid;

/* Collective on the first call for a context, and local afterwards. NULL if this process is outside. */
Grid *grid_of(int context);

/* Collective. Chooses a rank for each device, and opens the devices. If it cannot, it sets the refusal. */
bool grid_elect(Grid *grid);

/* Local. Lets this thread, and those that it starts, run on the cores of the ranks that wait for it. Gives
 * the cores that it had. */
cpu_set_t grid_borrow_cores(const Grid *grid);
void grid_return_cores(const cpu_set_t *own);

/* MPI's own waits spin. These sleep between polls, and all but the first are collective. */
void await_requests(int count, MPI_Request *requests);
void grid_maximum(const Grid *grid, Index *values, int count);
bool grid_any(const Grid *grid, bool holds);
void grid_broadcast(const Grid *grid, void *bytes, size_t count, int root);
void grid_gather(const Grid *grid, const void *mine, size_t count, void *all);
