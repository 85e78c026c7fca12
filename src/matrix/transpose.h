/* Copying and transposing a distributed matrix into another. Both are dealt and stored either way.
 */
#pragma once

#include "matrix/matrix.h"

/* Collective. `to` has the shape of `from`, or of its transpose. Their blocks may differ, unless every line
 * stays a line. */
Status matrix_copy(Context *cx, Matrix from, Matrix to);
Status matrix_transpose(Context *cx, Matrix from, Matrix to);

/* The most workspace that those take on several ranks, in shares of a rank's lines, when `to` has so many. */
double matrix_transpose_share(const Context *cx, Index lines, Index block);
