/* Entry-by-entry work on one device. Vectors are single rows, and matrices are stored either way. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"

void local_fill(Queue *queue, View A, Mask mask, Scalar value);
/* The views have one shape and type; either may be transposed. */
void local_copy(Queue *queue, View from, View to);
/* Zeros stand outside the mask. */
void local_copy_part(Queue *queue, View from, Mask mask, View to);
/* A = scale A + shift I. A conjugated view is conjugated first. */
void local_scale_and_shift(Queue *queue, View A, RowMap map, Scalar scale, Scalar shift);
/* A[i][j] *= row_weights[i] column_weights[j], by their real parts. Either may be NO_VIEW. */
void local_scale(Queue *queue, View A, Mask mask, View row_weights, View column_weights);
/* to[i] = the diagonal entry of row i. */
void local_take_diagonal(Queue *queue, View A, RowMap map, View to);
/* From double precision to single, and back. */
void local_narrow(Queue *queue, View from, View to);
void local_add_widened(Queue *queue, View from, View to);

/* Kernels that search lower a mark to the first row they find; reading it waits, and gives -1 for none. */
View mark_take(Queue *queue, Workspace *work);
Index mark_read(Queue *queue, View mark);

/* Waits. The first row with NaN or infinity, or -1. */
Index local_find_nonfinite_row(Queue *queue, View A, Mask mask);
