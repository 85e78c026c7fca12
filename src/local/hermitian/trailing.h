/* A CPU's one pass over the trailing matrix for each panel: the update of the panel before, and the product
 * with this one's reflectors. A panel has cpu_band_width columns, and all views are row-major. An entry's
 * bits do not depend on which of A's rows a rank has. */
#pragma once

#include "device/workspace.h"
#include "local/hermitian/band.h"

typedef struct {
    Queue *queue;
    View right; /* [W V]^H, packed, with a row for each of the matrix's columns */
    View narrow, partial;
} TrailingEngine;

/* For so many rows of a matrix of that order. */
TrailingEngine trailing_engine_create(Workspace *work, Queue *queue, ScalarType type, Index rows,
                                      Index order);

/* pair = [V W], and the engine keeps [W V]^H. They have the matrix's last rows, from a panel's first on. */
void local_keep_pair(const TrailingEngine *engine, View V, View W, View pair);

/* A -= left [W V]^H, and then out = [A U, A's first columns]. A has the matrix's last columns. `left` has its
 * rows of the pair, or no columns for no update; it is dense, and CPU_ROWS more rows follow it. */
void local_update_and_multiply(const TrailingEngine *engine, View A, View left, View U, View out);
