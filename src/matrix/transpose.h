/* Copying and transposing a distributed matrix into another. Both are distributed and stored either way.
 */
#pragma once

#include "matrix/slabs/out_of_core.h"

/* Collective. `to` has the shape of `from`, or of its transpose. Their blocks may differ, unless the
 * distributed dimension stays the same. */
Status matrix_copy(Context *cx, Matrix from, Matrix to);
Status matrix_transpose(Context *cx, Matrix from, Matrix to);

/* The most workspace that those take on several ranks, in units of a rank's share, when `to` distributes
 * `extent` rows or columns. */
double matrix_transpose_share(const Context *cx, Index extent, Index block);

/* Collective. A slab of whole cycles of columns as a matrix that is distributed by rows, in such blocks;
 * destroy it. On one rank it shares the slab's memory. The second brings its changes back. */
Status slab_to_rows(Context *cx, Slab slab, Index block, Matrix *rows);
Status slab_from_rows(Context *cx, Matrix rows, Slab slab);
/* What a slab of B takes then, with that copy and its messages, in units of the slab. */
double slab_by_rows_copies(Matrix B);
