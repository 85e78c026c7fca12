/* A test for a Hermitian matrix that sends only vectors between ranks. */
#pragma once

#include "matrix/matrix.h"

/* Collective. True if the diagonal is real and A z is so near A^H z that no entry can be further than
 * allowance[i] allowance[j] from its mirror image. False proves nothing: matrix_mirror then decides. */
bool matrix_seems_hermitian(Context *cx, Matrix A, const Scalar *diagonal, const double *allowance);
