#include "runtime/turns.h"

Turn turn_begin(Context *cx, int first, int step)
{
    const int ranks = comm_size(cx->comm), own = comm_rank(cx->comm);
    const int card = cx->placements[own].first_sharer;
    if (cx->placements[card].device.family == FAMILY_CPU)
        return NO_TURN;
    Turn turn = NO_TURN;
    int previous = -1;
    for (int k = 0, last = -1; k < ranks; k++) {
        const int rank = (first + k * step + ranks) % ranks;
        if (cx->placements[rank].first_sharer != card)
            continue;
        if (rank == own)
            previous = last;
        if (last == own)
            turn.next = rank;
        last = rank;
    }
    char token = 0;
    if (previous >= 0)
        comm_send_receive(cx->comm, NULL, 0, previous, &token, sizeof token, previous);
    return turn;
}

void turn_end(Context *cx, Turn turn)
{
    if (turn.next < 0)
        return;
    queue_finish(cx->fast);
    queue_finish(cx->bulk);
    const char token = 0;
    comm_send_receive(cx->comm, &token, sizeof token, turn.next, NULL, 0, turn.next);
}
