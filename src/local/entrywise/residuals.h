/* The entry-by-entry steps of refinement on one device. All views are row-major. */
#pragma once

#include "device/queue.h"

/* to = sign |from|; they may be the same. */
void local_copy_moduli(Queue *queue, View from, double sign, View to);
/* R -= A X and sizes -= |A| |X| in one pass, for at most THIN_VECTORS columns. `x` and `moduli` are the
 * transposes of X and |X|. */
void local_subtract_with_sizes(Queue *queue, View A, View x, View moduli, View R, View sizes);
/* Each size becomes |residual| / |size|. A residual for which that is at most `rounding` becomes zero. */
void local_weigh_residuals(Queue *queue, View residuals, View sizes, double rounding);
/* X += correction, but zeros are favoured, or the true ones would shrink step by step and never vanish. An
 * entry that all but cancels becomes zero, and a zero takes no correction under its column's `noise`. */
void local_add_correction(Queue *queue, View correction, View noise, View X);
