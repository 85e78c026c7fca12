/* A CPU's work on the trailing matrix A22 for each panel I - V T V^H of cpu_band_width columns:
 *
 *   X = A22 V T      W = X - V (T^H V^H X) / 2      A22 -= [V W] [W V]^H
 *
 * That update waits for the next panel's X, and shares its pass over the matrix. V and T are dense, and V has
 * the matrix's last rows. An entry's bits do not depend on which of the rows a rank has. */
#pragma once

#include "device/workspace.h"
#include "local/hermitian/band.h"

typedef struct {
    Queue *queue;
    Layout layout; /* of the matrix's rows, in blocks of whole panels */
    Index order;
    View left, right; /* of the update that waits: this rank's rows of [V W], and [W V]^H, packed */
    View shares;      /* each rank's rows of [X, the next panel], one rank after the other */
    View columns, expanded, partial, parts, totals;
} TrailingEngine;

TrailingEngine trailing_engine_create(Workspace *work, Queue *queue, ScalarType type, Layout layout,
                                      Index order);
/* That rank's share, for a V of so many rows. It is dense. */
View trailing_share(const TrailingEngine *engine, Index rank, Index rows);

/* V holds a panel, and becomes V as in local/householder/panel.h. Zeros fill it up to a multiple of its
 * width, and it has room for them. R's lower triangle stays as it is. */
void local_factor_panel(const TrailingEngine *engine, View V, View T, View R);
/* A is this rank's rows of A22. It takes the update that waits, unless the panel is the first, and gives this
 * rank's share. */
void local_update_and_multiply(const TrailingEngine *engine, View A, View V, View T, bool is_first);
/* From all ranks' shares, makes the update that is to wait. With `advances`, the next panel takes V's place,
 * and has that update already. */
void local_form_pair(const TrailingEngine *engine, View V, View T, bool advances);
