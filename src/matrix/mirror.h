/* Making a square matrix Hermitian from its upper triangle. It is distributed and stored either way. */
#pragma once

#include "matrix/matrix.h"

/* Collective; a fault is recorded. Writes the upper triangle's conjugate into the lower one, and makes the
 * diagonal real. With `allowance`, an entry further than allowance[i] allowance[j] from its new value stays
 * as it is, and the first row with one is returned; otherwise -1. */
Index matrix_mirror(Context *cx, Matrix A, const double *allowance);
/* Its workspace on a rank, apart from vectors, for an A that is on the devices or a matrix_shape. */
double matrix_mirror_bytes(Matrix A);
