/* Carries pieces of host memory from one rank to all, without ever waiting.
 *
 * Pieces are numbered from 0 through all broadcasts, and pass through a few slots that a node's ranks share.
 * The root fills a slot, and the others read it there. One rank of each node, its gateway, passes pieces on
 * round a ring of the nodes. A slot is filled again once all of the node have released its piece. */
#pragma once

#include "base/facts.h"
#include "comm/comm.h"

typedef struct Relay Relay;

/* So many pieces can be under way on a node, and so many broadcasts. With twice the slots, a card's
 * broadcast was a seventh slower. */
enum { RELAY_SLOTS = 4, RELAY_DEPTH = 32 };

/* Collective, among several ranks. NULL on all of them after a fault on any. */
Relay *relay_open(Comm *comm, Fault *fault, Notes *warnings);
void relay_close(Relay *relay);
/* A multiple of every scalar's size. For tests, ECHELON_PIECE_BYTES sets it. */
size_t relay_piece_bytes(const Relay *relay);
/* The slots lie in a row, from that of piece 0 on. */
void *relay_slot(const Relay *relay, Index piece);

/* Every rank announces the same broadcasts in the same order. Returns the numbers of the pieces. */
Range relay_announce(Relay *relay, size_t bytes, int root);
/* Whether the root may now write this piece, or the others read it. */
bool relay_is_vacant(const Relay *relay, Index piece);
bool relay_is_filled(const Relay *relay, Index piece);
/* On clock_seconds(), for a piece that is filled and not yet released. */
double relay_filled_at(const Relay *relay, Index piece);
/* Every rank releases every piece, in order: the root when it has written it, the others when they have
 * read it. */
void relay_release(Relay *relay, Index piece, bool has_written);

/* Moves pieces between nodes; true if any did. */
bool relay_advance(Relay *relay);
/* This rank has passed on the pieces before this one. */
Index relay_forwarded(const Relay *relay);
