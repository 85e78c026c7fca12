/* A small operand, whole in every rank's host memory. */
#pragma once

#include "matrix/source.h"

/* Collective. The entries of the source or its transpose, by rows, after a conversion to `type`; free() them.
 * Refuses NaN and infinity. On failure *values is NULL. */
Status source_fetch(Context *cx, Source *source, bool transposed, ScalarType type, Scalar **values);
/* The same, but with the digits that `type` would lose: in the values if all devices have double precision,
 * and else or beyond that in *remainders, which is NULL where they lack nothing. */
Status source_fetch_exactly(Context *cx, Source *source, bool transposed, ScalarType type, Scalar **values,
                            Scalar **remainders);

/* Local. Whether every rank's device has double precision. */
bool devices_have_double(const Context *cx);
