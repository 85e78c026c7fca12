/* messages [DEVICE], on several ranks: the time of one broadcast between their devices, by its length.
 * The roots take turns, and each message is begun only when the one before has arrived.
 * First come the times of plain copies of the longest, between rank 0's device and pinned memory: to the
 * host, back, and both at once. */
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

/* Either may be NULL. The first row of `data` is read, and the second written. */
static double seconds_to_copy(Context *cx, View data, Staging *read_into, Staging *written_from)
{
    const double began = clock_seconds();
    for (int round = 0; round < COPIES; round++) {
        if (read_into)
            queue_start_read(cx->link, view_rows(data, range(0, 1)), read_into);
        if (written_from)
            queue_start_write(cx->bulk, view_rows(data, range(1, 2)), written_from);
    }
    device_finish(cx->device);
    return (clock_seconds() - began) / COPIES;
}

static void time_copies(Context *cx, View data)
{
    const size_t bytes = view_bytes(data) / 2;
    Staging *in = staging_create(cx->device, bytes), *out = staging_create(cx->device, bytes);
    if (in && out) {
        seconds_to_copy(cx, data, in, out);
        const double to_host = seconds_to_copy(cx, data, in, NULL),
                     to_device = seconds_to_copy(cx, data, NULL, out);
        printf("%.9f %.9f %.9f\n", to_host, to_device, seconds_to_copy(cx, data, in, out));
    }
    staging_destroy(in);
    staging_destroy(out);
}

static Status measure(Context *cx)
{
    Workspace work = workspace_on(cx->device);
    const View both = workspace_take(&work, TYPE_INDEX, 2, LONGEST), longest = view_rows(both, range(0, 1));
    seconds_for(cx, longest, comm_size(cx->comm));
    if (comm_rank(cx->comm) == 0)
        time_copies(cx, both);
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
