/* A block of one rank's rows, made readable on every rank. */
#pragma once

#include "matrix/parts.h"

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
