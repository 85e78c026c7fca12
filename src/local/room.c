#include "local/room.h"

#include "local/launch.h"

#include <math.h>

typedef struct {
    double panel_slowness;                     /* how much slower its operations run than the update's */
    Index fewest_for_panel, fewest_for_update; /* compute units */
} Sharing;

/* As measured on an H100, and on 16 cores. */
static Sharing sharing_of(const Lane *lane)
{
    return lane_family(lane) == FAMILY_TENSOR ? (Sharing){4, 16, 8} : (Sharing){6, 1, 1};
}

/* The other families' products cannot make way. */
static Index most_for_panel(const Lane *lane)
{
    const bool can_yield = lane_family(lane) == FAMILY_TENSOR || lane_family(lane) == FAMILY_CPU;
    return can_yield ? lane_info(lane)->compute_units - sharing_of(lane).fewest_for_update : 0;
}

void room_make(Lane *bulk, Lane *fast, Index units, View signal)
{
    if (bulk == fast)
        return;
    Room *room = lane_room(bulk);
    const int ticket = room->ticket % INT32_MAX + 1;
    /* A stale signal that happens to match only ends the yielding early. */
    *room = (Room){(int)index_min(units, most_for_panel(bulk)), ticket, true, signal};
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
    const Sharing sharing = sharing_of(lane);
    const double share = sharing.panel_slowness * panel / (sharing.panel_slowness * panel + update + 1);
    return index_max(sharing.fewest_for_panel, (Index)ceil(share * lane_info(lane)->compute_units));
}
