/* Tests for a Hermitian matrix that send only vectors between ranks. */
#pragma once

#include "matrix/matrix.h"

/* Collective. True if the diagonal is real and A z is so near A^H z that no entry can be further than
 * allowance[i] allowance[j] from its mirror image. False proves nothing: matrix_mirror then decides. */
bool matrix_seems_hermitian(Context *cx, Matrix A, const Scalar *diagonal, const double *allowance);

/* Collective; a fault is recorded. A cancellation leaves errors of one size throughout a matrix, however
 * small an entry is. Returns the distance of an entry from its mirror image that this may explain. */
double matrix_rounding_gap(Context *cx, Matrix A);
