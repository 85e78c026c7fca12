/* Hermitian positive definite matrices, distributed by rows and row-major, of which the upper triangle
 * counts. */
#pragma once

#include "matrix/matrix.h"

/* Collective. Overwrites A with U, where A = U^H U, or with PART_LOWER with U^H; the rest becomes zero.
 * *failed_minor is the order of the first leading minor that is not positive, or 0. A matrix that is out of
 * core takes only PART_UPPER, and its backing store keeps no more. */
Status cholesky(Context *cx, Matrix A, int part, Index *failed_minor);
/* Its workspace on this rank. */
double cholesky_bytes(Context *cx, Matrix A);

/* Collective. Overwrites U with the inverse of U^H U. `work` has U's shape. */
Status cholesky_invert(Context *cx, Matrix U, Matrix work);
