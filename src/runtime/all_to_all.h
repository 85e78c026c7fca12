/* Rounds in which every rank hands every rank one dense view, packed and unpacked on the bulk queue. */
#pragma once

#include "device/workspace.h"
#include "runtime/context.h"

typedef struct {
    Context *cx;
    Workspace work; /* the caller may take more from it */
    View outbox, inbox;
    View *sent, *received; /* by rank */
    Index packed, expected;
} AllToAll;

/* Collective. For so many entries a round, each way. A rank's piece to itself counts as received.
 * Close them after a failure too. */
Status all_to_all_open(Context *cx, AllToAll *exchange, ScalarType type, Index sent, Index received);
void all_to_all_close(AllToAll *exchange);

/* Local. Each is called once a round for every rank but this one, which needs only the first. */
View all_to_all_send(AllToAll *exchange, int rank, Index rows, Index columns);
void all_to_all_expect(AllToAll *exchange, int rank, Index rows, Index columns);
/* Collective. Ends the round: `received` can be read until the next is packed. */
void all_to_all_run(AllToAll *exchange);
