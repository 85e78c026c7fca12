/* One pass over a matrix, stored either way, against up to THIN_VECTORS vectors: the rows of x and y. */
#pragma once

#include "local/row_map.h"

/* Whether y has an entry for each row of A (A x), or for each column (the transpose of A times x). */
typedef enum { FOR_ROWS, FOR_COLUMNS } Direction;

/* y = A x, and y -= A x. */
void local_apply(Queue *queue, View A, Mask mask, Direction direction, View x, View y);
void local_subtract_applied(Queue *queue, View A, Mask mask, Direction direction, View x, View y);

/* The two rows of y become the largest and the sum of the moduli, each times its weight. `weights` may
 * be NO_VIEW. NaN shows in the sum only. */
void local_norms(Queue *queue, View A, Mask mask, Direction direction, View weights, View y);
