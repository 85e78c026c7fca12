/* Consecutive panels of an elimination, none of which skips a column, taken as one wide panel. */
#pragma once

#include "local/panel/pivot.h"

/* `earlier` holds the transposed multipliers of the panels before this one, from its first row on. They take
 * its exchanges, and those of its pivot rows go into `lower`, with its own L11 to their right. With `clears`,
 * zeros take their place. */
void local_join_pivots(Queue *queue, PivotPanel panel, View earlier, View lower, bool clears);
