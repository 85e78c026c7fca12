/* Rounds in which every rank hands every rank one dense view, packed and unpacked on the bulk lane. */
#pragma once

#include "device/workspace.h"
#include "matrix/context.h"

typedef struct {
    Context *cx;
    Workspace work; /* the caller may take more from it */
    View outbox, inbox;
    View *sent, *received; /* by rank */
    Index packed, expected;
} Parcels;

/* Collective. Room for so many entries a round, each way. A rank's parcel to itself counts as received.
 * Close them after a failure too. */
Status parcels_open(Context *cx, Parcels *parcels, ScalarType type, Index sent, Index received);
void parcels_close(Parcels *parcels);

/* Local. Each is called once a round for every rank but this one, which needs only the first. */
View parcel_to(Parcels *parcels, int rank, Index rows, Index columns);
void parcel_expect(Parcels *parcels, int rank, Index rows, Index columns);
/* Collective. Ends the round: `received` can be read until the next is packed. */
void parcels_exchange(Parcels *parcels);

/* A square matrix's lines, cut into strips so that every rank has one in each round. */
enum { STRIP_LIMIT = 1024 };

/* The entries that hold a round's strips of columns on one rank, or one whole strip of rows. */
static inline Index strip_room(Layout layout, Index lines)
{
    const Index most = layout_rows_before(layout_of_rank(layout, 0), lines);
    return index_min(index_min(layout.block, STRIP_LIMIT) * layout.ranks, lines) * most;
}

/* The local indices of the strips that follow those in `last`; they lie within one block. */
static inline Range strip_after(Layout layout, Range last)
{
    return range(last.end, index_min(last.end + STRIP_LIMIT, round_up(last.end + 1, layout.block)));
}

/* A rank's global lines for those local indices. */
static inline Range strip_of(Layout layout, int rank, Range local, Index lines)
{
    const Index first = layout_global_row(layout_of_rank(layout, rank), local.begin);
    return range(index_min(first, lines), index_min(first + range_size(local), lines));
}
