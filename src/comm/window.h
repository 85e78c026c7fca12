/* Host memory that the ranks of a node share. MPI's own shared windows are not used: where one rank cannot
 * allocate them, the others hang. */
#pragma once

#include "comm/attach.h"

typedef struct {
    char *memory; /* zeroed and page-aligned; NULL if there is none at all */
    size_t bytes;
    int keeper;          /* the lowest rank that shares it */
    int member, members; /* this rank's place among those that do */
    int refusal;         /* the errno for which this rank's node has to do without sharing, or 0 */
} Window;

/* Collective. Where a node cannot share one, each of its ranks gets its own.
 * ECHELON_WINDOW=off asks for that; for tests, ECHELON_NODES=2,1,2 pretends nodes of so many ranks. */
Window window_open(Comm *comm, size_t bytes);
void window_close(Window *window);
