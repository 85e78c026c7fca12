/* Small steps of least squares, on one device. */
#pragma once

#include "local/householder/batch.h"

/* So many of C's first rows move to `top`, and leave zeros. If that has a further row, it becomes the 2-norms
 * of what stays in the first `measured` columns, and zeros for the others. */
void local_split_carried(Queue *queue, Batch C, Batch top, Index moved, Index measured);

/* Single rows, with an entry for each row or for each column of a matrix. */
typedef struct {
    View noise, sizes;
} NoiseLevels;

/* Clears each entry that is under the product of its two noises, if its column's size is more than `most`
 * times its row's. */
void local_drop_noise(Queue *queue, View A, NoiseLevels of_rows, NoiseLevels of_columns, double most);
