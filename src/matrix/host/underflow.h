/* Refusing, or warning of, entries that were too small for their type. */
#pragma once

#include "base/underflow.h"
#include "matrix/matrix.h"

/* Collective, once the ranks together have noted every entry. Refuses a matrix that vanishes as a whole, or a
 * square one that `needs_every_row_and_column` and loses one. Otherwise a lost row or column draws a warning:
 * it may be the covariances of one far point, or the edge of a pulse. `is_reversed` says that the notes are
 * of the transpose. */
Status refuse_vanishing(Context *cx, const Underflow *notes, bool is_reversed,
                        bool needs_every_row_and_column, const char *name, ScalarType type);
/* Collective. A = scale A + shift I, for a scale that need not lie in the type's range. Refuses a result that
 * would vanish as a whole. */
Status scale_without_loss(Context *cx, Matrix A, Scalar scale, Scalar shift);
