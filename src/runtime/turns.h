/* A card serves its processes in time slices of about 2 ms. Each change costs a twelfth of that, and a short
 * kernel that all wait for gets no more of the card than a long one. So ranks that share a card take turns
 * with their long work. */
#pragma once

#include "runtime/context.h"

typedef struct {
    int next; /* the rank to hand on to, or -1 */
} Turn;

#define NO_TURN ((Turn){-1})

/* Collective among the ranks of a card. Their order is that from rank `first` round all ranks, by a `step` of
 * 1 or -1. It waits for those before this one. */
Turn turn_begin(Context *cx, int first, int step);
/* Waits for the work queued so far, if another rank does. */
void turn_end(Context *cx, Turn turn);
