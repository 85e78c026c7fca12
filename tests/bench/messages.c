/* messages [DEVICE], on several ranks: the time of one broadcast between their devices, by its length.
 * The roots take turns, and each message is begun only when the one before has arrived.
 * First come the times of plain copies of the longest, between rank 0's device and pinned memory. */
#include "comm/attach.h"
#include "command/drivers.h"
#include "device/workspace.h"
#include "runtime/stream.h"

#include <stdio.h>

enum { LONGEST = 1 << 25, FEWEST_ROUNDS = 8, MOST_ROUNDS = 400, COPIES = 4 };

static double seconds_for(Context *cx, View data, Index rounds)
{
    comm_meet(cx->comm);
    const double began = clock_seconds();
    for (Index round = 0; round < rounds; round++)
        stream_reclaim(cx, stream_post(cx, cx->bulk, data, (int)(round % comm_size(cx->comm))), cx->bulk);
    comm_meet(cx->comm);
    return (clock_seconds() - began) / (double)rounds;
}

static double seconds_to_copy(Context *cx, View data, Staging *pinned, bool is_read)
{
    const double began = clock_seconds();
    for (int round = 0; round < COPIES; round++) {
        if (is_read)
            queue_start_read(cx->link, data, pinned);
        else
            queue_start_write(cx->link, data, pinned);
        staging_memory(pinned);
    }
    return (clock_seconds() - began) / COPIES;
}

static void time_copies(Context *cx, View data)
{
    Staging *pinned = staging_create(cx->device, view_bytes(data));
    if (!pinned)
        return;
    queue_read(cx->link, data, staging_memory(pinned));
    const double to_host = seconds_to_copy(cx, data, pinned, true);
    printf("%.9f %.9f\n", to_host, seconds_to_copy(cx, data, pinned, false));
    staging_destroy(pinned);
}

static Status measure(Context *cx)
{
    Workspace work = workspace_on(cx->device);
    const View longest = workspace_take(&work, TYPE_INDEX, 1, LONGEST);
    seconds_for(cx, longest, comm_size(cx->comm));
    if (comm_rank(cx->comm) == 0)
        time_copies(cx, longest);
    for (Index length = 1; length <= LONGEST; length *= 32) {
        const View data = view_columns(longest, range(0, length));
        const double seconds =
            seconds_for(cx, data, index_min(MOST_ROUNDS, index_max(FEWEST_ROUNDS, LONGEST / length)));
        if (comm_rank(cx->comm) == 0)
            printf("%zu %.9f\n", view_bytes(data), seconds);
    }
    workspace_release(&work);
    return agree(cx);
}

int main(int argc, char **argv)
{
    static Fault fault;
    static Profile profile;
    static Notes warnings;
    MPI_Init(&argc, &argv);
    Context cx = {.fault = &fault,
                  .profile = &profile,
                  .warnings = &warnings,
                  .before_drivers = drivers_set_environment};
    cx.comm = comm_attach(MPI_COMM_WORLD, &fault, &profile);
    if (!cx.comm || context_attach(&cx, (DeviceChoice){.devices = argv[1]}) != STATUS_OK ||
        measure(&cx) != STATUS_OK)
        fprintf(stderr, "messages: %s\n", fault.message);
    context_detach(&cx);
    comm_detach(cx.comm);
    MPI_Finalize();
    return (int)fault.status;
}
