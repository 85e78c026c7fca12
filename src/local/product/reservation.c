#include "local/product/reservation.h"

#include "local/launch.h"

#include <math.h>

typedef struct {
    double panel_slowness;                     /* how much slower its operations run than the update's */
    Index fewest_for_panel, fewest_for_update; /* compute units */
} Sharing;

/* As measured on an H100, and on 16 cores. */
static Sharing sharing_of(const Queue *queue)
{
    return queue_family(queue) == FAMILY_TENSOR ? (Sharing){4, 16, 8} : (Sharing){6, 1, 1};
}

/* The other families' products cannot yield compute units. */
static Index most_for_panel(const Queue *queue)
{
    const bool can_yield = queue_family(queue) == FAMILY_TENSOR || queue_family(queue) == FAMILY_CPU;
    return can_yield ? queue_info(queue)->compute_units - sharing_of(queue).fewest_for_update : 0;
}

void reservation_make(Queue *bulk, Queue *fast, Index units, View signal)
{
    if (bulk == fast)
        return;
    Reservation *reservation = queue_reservation(bulk);
    const int ticket = reservation->ticket % INT32_MAX + 1;
    /* A stale signal that happens to match only ends the yielding early. */
    *reservation = (Reservation){(int)index_min(units, most_for_panel(bulk)), ticket, true, signal};
    *queue_reservation(fast) = (Reservation){reservation->units, ticket, false, signal};
    queue_after(fast, bulk);
}

void reservation_release(Queue *fast, ScalarType type)
{
    const Reservation *reservation = queue_reservation(fast);
    if (reservation->units > 0)
        LAUNCH(fast, dense_kernel("post_signal", type), ((Grid){{1, 1}, 1}),
               BUFFER(reservation->signal.buffer), INDEX(reservation->ticket));
}

void reservation_close(Queue *bulk, Queue *fast)
{
    *queue_reservation(bulk) = *queue_reservation(fast) =
        (Reservation){.ticket = queue_reservation(bulk)->ticket};
    queue_after(bulk, fast);
}

Index reservation_fair_share(const Queue *queue, double panel, double update)
{
    const Sharing sharing = sharing_of(queue);
    const double share = sharing.panel_slowness * panel / (sharing.panel_slowness * panel + update + 1);
    return index_max(sharing.fewest_for_panel, (Index)ceil(share * queue_info(queue)->compute_units));
}
