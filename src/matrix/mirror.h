/* Making a square matrix Hermitian from its upper triangle. It is distributed and stored either way. */
#pragma once

#include "matrix/matrix.h"

/* Collective; a fault is recorded. Writes the upper triangle's conjugate into the lower one, and makes the
 * diagonal real. With `allowance`, an entry further than allowance[i] allowance[j] from its new value stays
 * as it is, and the first row with one is returned; otherwise -1. On several ranks it takes up to three
 * blocks of workspace. */
Index matrix_mirror(Context *cx, Matrix A, const double *allowance);
