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
