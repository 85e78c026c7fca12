/* Subtracting means from a matrix that is dealt by rows. */
#pragma once

#include "local/thin.h"
#include "matrix/matrix.h"

/* A mean is rounded like the entries, which may be far larger than their spread. The mean of what it leaves
 * is then subtracted too. */
enum { CENTERING_PASSES = 2 };

/* Collective; a fault is recorded. Adds the given rows' share of each row's mean, or each column's, to
 * `means`. The bits do not depend on the rank count. */
void matrix_add_means(Context *cx, Matrix A, Range rows, Direction direction, Scalar *means);
/* Local. From the given rows. */
void matrix_subtract_means(Context *cx, Matrix A, Range rows, Direction direction, const Scalar *means);
