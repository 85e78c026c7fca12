/* The verdict on entries that were too small for their type. */
#pragma once

#include "base/underflow.h"
#include "matrix/matrix.h"

/* Collective, once the ranks together have noted every entry. Refuses a matrix that vanishes as a whole, or a
 * square one that loses a line and so becomes singular. Warns of a lost line in any other: it may be the
 * covariances of one far point. `is_reversed` says that the notes are of the matrix's transpose. */
Status refuse_vanishing(Context *cx, const Underflow *notes, bool is_reversed, const char *name,
                        ScalarType type);
/* Collective. A = scale A + shift I, for a scale that need not lie in the type's range. Refuses a result that
 * would vanish as a whole. */
Status scale_without_loss(Context *cx, Matrix A, Scalar scale, Scalar shift);
