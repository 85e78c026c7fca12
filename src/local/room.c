#include "local/room.h"

#include "local/launch.h"

#include <math.h>

/* Measured on an H100: how much slower a panel's operations run than the update's, and the fewest
 * multiprocessors that either lane is left. */
enum { PANEL_SLOWNESS = 4, FEWEST_FOR_PANEL = 16, FEWEST_FOR_UPDATE = 8 };

void room_make(Lane *bulk, Lane *fast, Index units, View signal)
{
    if (bulk == fast)
        return;
    Room *room = lane_room(bulk);
    const int ticket = room->ticket % INT32_MAX + 1;
    /* A stale signal that happens to match only ends the yielding early. */
    *room = (Room){(int)index_min(units, lane_info(bulk)->compute_units - FEWEST_FOR_UPDATE), ticket, true,
                   signal};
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
    const double share = PANEL_SLOWNESS * panel / (PANEL_SLOWNESS * panel + update + 1);
    return index_max(FEWEST_FOR_PANEL, (Index)ceil(share * lane_info(lane)->compute_units));
}
