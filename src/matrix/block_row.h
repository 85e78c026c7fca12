/* A block of one rank's rows, made readable on every rank. */
#pragma once

#include "local/row_map.h"
#include "matrix/matrix.h"

/* For this rank's rows of A from global row `row` on, with columns counted from `column`. */
static inline Mask matrix_mask(Matrix A, int part, Index row, Index column)
{
    return (Mask){part, row_map(A.layout, row, column), NO_VIEW};
}

typedef struct {
    View view;
    int root;
} BlockRow;

/* Local. Queues on `lane` the copy of A's rows, all of one block, into one of two buffers chosen by
 * `turn`. With one rank the view is A's own. The last reader of that buffer must precede on `lane`. */
BlockRow block_row_begin(Context *cx, Lane *lane, Matrix A, Range rows, Range columns, Index turn);
/* Collective. */
View block_row_finish(Context *cx, BlockRow row);
/* Collective. Both at once, on the bulk lane. */
View block_row_broadcast(Context *cx, Matrix A, Range rows, Range columns);
