/* Subtraction, entry by entry, on one device. */
#pragma once

#include "device/queue.h"

/* Subtracts the single row `values` from every row of A. */
void local_subtract_row(Queue *queue, View A, View values);
/* A = 0 - A, which unlike -1 A leaves no negative zero. */
void local_negate(Queue *queue, View A);
