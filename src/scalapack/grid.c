#include "scalapack/grid.h"

#include "base/profile.h"
#include "base/wait.h"
#include "scalapack/stage.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_get(int context, int what, int *value);
MPI_Comm Cblacs2sys_handle(int handle);

enum { BLACS_GET_COMMUNICATOR = 10 };

void await_requests(int count, MPI_Request *requests)
{
    double quiet_since = clock_seconds();
    int are_done = 0;
    while (MPI_Testall(count, requests, &are_done, MPI_STATUSES_IGNORE) == MPI_SUCCESS && !are_done)
        waiting_pause(&(Waiting){0}, &quiet_since);
}

void grid_maximum(const Grid *grid, Index *values, int count)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, grid->all, &request);
    await_requests(1, &request);
}

bool grid_any(const Grid *grid, bool holds)
{
    Index any = holds;
    grid_maximum(grid, &any, 1);
    return any;
}

void grid_broadcast(const Grid *grid, void *bytes, size_t count, int root)
{
    MPI_Request request;
    MPI_Ibcast(bytes, (int)count, MPI_BYTE, root, grid->all, &request);
    await_requests(1, &request);
}

void grid_gather(const Grid *grid, const void *mine, size_t count, void *all)
{
    MPI_Request request;
    MPI_Iallgather(mine, (int)count, MPI_BYTE, all, (int)count, MPI_BYTE, grid->all, &request);
    await_requests(1, &request);
}

cpu_set_t grid_borrow_cores(const Grid *grid)
{
    cpu_set_t own;
    if (sched_getaffinity(0, sizeof own, &own) == 0)
        sched_setaffinity(0, sizeof own, &grid->node_cores);
    else
        CPU_ZERO(&own);
    return own;
}

void grid_return_cores(const cpu_set_t *own)
{
    if (CPU_COUNT(own) > 0)
        sched_setaffinity(0, sizeof *own, own);
}

static Index least_order_of_environment(void)
{
    static bool has_complained;
    const char *text = getenv("ECHELON_SCALAPACK_MIN");
    if (!text || !*text)
        return MEASURED_THRESHOLD;
    char *end;
    const Index order = strtoll(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end)
        return order;
    if (!has_complained)
        fprintf(stderr, "echelon: ECHELON_SCALAPACK_MIN is \"%s\", not a whole number, and is ignored\n",
                text);
    has_complained = true;
    return MEASURED_THRESHOLD;
}

/* MPI calls it as BLACS frees the grid's communicator. */
static int forget(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)unused;
    Grid *grid = value;
    if (!grid)
        return MPI_SUCCESS;
    stage_release(grid);
    if (grid->messages != MPI_COMM_NULL)
        MPI_Comm_free(&grid->messages);
    free(grid->stage.memory);
    free(grid->members);
    free(grid->computing);
    free(grid);
    return MPI_SUCCESS;
}

/* A launcher may give its variables to some ranks only, so those of rank 0 count. */
static Grid *introduce(Grid draft)
{
    MPI_Comm_rank(draft.all, &draft.rank);
    MPI_Comm_size(draft.all, &draft.size);
    const char *log = getenv("ECHELON_SCALAPACK_LOG");
    draft.logs = draft.rank == 0 && log && *log && strcmp(log, "0") != 0;
    Grid *grid = malloc(sizeof *grid);
    Index agreed[] = {!grid, draft.rank == 0 ? least_order_of_environment() : MEASURED_THRESHOLD};
    MPI_Allreduce(MPI_IN_PLACE, agreed, COUNT_OF(agreed), MPI_INT64_T, MPI_MAX, draft.all);
    if (agreed[0] || !grid) {
        free(grid);
        return NULL;
    }
    *grid = draft;
    grid->least_order = agreed[1];
    return grid;
}

Grid *grid_of(int context)
{
    static int key = MPI_KEYVAL_INVALID;
    int shape[2], place[2], handle, is_known;
    Cblacs_gridinfo(context, &shape[0], &shape[1], &place[0], &place[1]);
    if (shape[0] < 1 || place[0] < 0)
        return NULL;
    Cblacs_get(context, BLACS_GET_COMMUNICATOR, &handle);
    MPI_Comm all = Cblacs2sys_handle(handle);
    if (key == MPI_KEYVAL_INVALID)
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, NULL);
    Grid *grid;
    MPI_Comm_get_attr(all, key, (void *)&grid, &is_known);
    if (is_known)
        return grid;
    grid = introduce((Grid){.all = all,
                            .shape = {shape[0], shape[1]},
                            .place = {place[0], place[1]},
                            .messages = MPI_COMM_NULL,
                            .own_number = -1});
    MPI_Comm_set_attr(all, key, grid);
    return grid;
}
