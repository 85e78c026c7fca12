/* Gathering and summing what the ranks hold by blocks. All is collective, and a failure is a recorded
 * fault. */
#pragma once

#include "device/workspace.h"
#include "pblas/submatrix.h"

/* Gives every rank all rows of a matrix, of which it has the layout's share in `mine`. Both views are dense,
 * and `whole` is in a buffer that holds nothing else that changes meanwhile. */
void pblas_allgather(Context *cx, View mine, Layout layout, View whole);

/* Gives every rank some columns of a matrix that is on the devices and distributed by rows, as the rows of a
 * view in `work`. */
View pblas_gather_vectors(Context *cx, Workspace *work, Matrix X, Range columns);

/* Local. What one block of this rank's rows contributes to a sum. The terms begin as zeros. */
typedef void BlockTerms(void *state, Submatrix block, Scalar *terms);

/* sum += the terms of each block of A's rows, in the order of the blocks. Both have `count` entries. A is
 * distributed by rows, and may be out of core. */
void pblas_ordered_sum(Context *cx, Matrix A, BlockTerms *terms_of, void *state, Index count, Scalar *sum);
