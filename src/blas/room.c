#include "blas/room.h"

#include "blas/launch.h"

#include <math.h>
#include <stdlib.h>

static double tunable(const char *name, double usual)
{
    return getenv(name) ? atof(getenv(name)) : usual;
}

void room_make(Lane *bulk, Lane *fast, Index units)
{
    if (bulk == fast)
        return;
    Room *room = lane_room(bulk);
    const View signal = lane_scratch(bulk, "signal", TYPE_INDEX, 1, 1);
    const int ticket = room->ticket % INT32_MAX + 1;
    /* A stale signal that happens to match only ends the yielding early. */
    *room = (Room){(int)index_min(units, lane_info(bulk)->compute_units - 8), ticket, true, signal};
    *lane_room(fast) = (Room){room->units, ticket, false, signal};
    lane_after(fast, bulk);
}

void room_release(Lane *fast, ScalarType type)
{
    const Room *room = lane_room(fast);
    if (room->units > 0)
        LAUNCH(fast, dense_kernel("post_signal", type), ((Grid){{1, 1}, 1}), BUFFER(room->signal.buffer),
               INDEX(room->ticket));
}

void room_close(Lane *bulk, Lane *fast)
{
    *lane_room(bulk) = *lane_room(fast) = (Room){.ticket = lane_room(bulk)->ticket};
    lane_after(bulk, fast);
}

Index room_fair_share(const Lane *lane, double panel, double update)
{
    const double slowness = tunable("ROOM_SLOW", 4); /* of a panel's operations, against the update's */
    const double share = slowness * panel / (slowness * panel + update + 1);
    return index_max((Index)tunable("ROOM_MIN", 16), (Index)ceil(share * lane_info(lane)->compute_units));
}
