/* The error of an integer product [V W] [W V]^H is that of V W^H only if the two are of like size. */
#pragma once

#include "local/hermitian/band.h"

/* pair = [V D, W / D], where D's powers of two are near the fourth roots of the diagonal of `gram`. That is
 * W^H W, roughly, and V's columns have lengths near 1. All are row-major. */
static inline void local_balance_pair(Queue *queue, View V, View W, View gram, View pair)
{
    LAUNCH(queue, hermitian_kernel("balance_pair", V.type), entry_grid(queue, V.rows, V.columns), VIEW(V),
           VIEW(W), VIEW(gram), VIEW(pair));
}
