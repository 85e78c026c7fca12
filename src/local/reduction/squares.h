/* Sums of squares on one device. */
#pragma once

#include "device/queue.h"

/* sums[k][j] is the sum of the squared moduli in column j of A's k-th block of rows. */
void local_sum_squares(Queue *queue, View A, Index block, View sums);
