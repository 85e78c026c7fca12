/* A small operand, whole in every rank's host memory. */
#pragma once

#include "matrix/source.h"

/* Collective. The entries of the source or its transpose, by rows, after a conversion to `type`; free() them.
 * Refuses NaN and infinity. On failure *values is NULL. */
Status source_fetch(Context *cx, Source *source, bool transposed, ScalarType type, Scalar **values);
