/* What comes before and after the eigensolver: a size that it takes, and one phase for each vector. The
 * matrices are on the devices, distributed and stored either way, and no bit depends on the rank count. */
#pragma once

#include "matrix/matrix.h"

/* Local. The e for which 2^e `largest` is in HOUSEHOLDER_RANGE; 0 if it is there already, or is zero. An
 * infinite one stands for a modulus that overflows `type`. */
int exponent_into_range(double largest, ScalarType type);
/* Local. A *= 2^exponent, even where that is no number of A's type. */
void matrix_scale_by_power(Context *cx, Matrix A, int exponent);

/* Collective. Makes the largest entry of each column real and positive; of equal ones, the first. `turns`
 * may be NULL, or gets the number of modulus 1 by which each column was multiplied. phases_prepare
 * (local/entrywise/phases.h) builds the kernels beforehand. */
Status matrix_fix_phases(Context *cx, Matrix V, Scalar *turns);
/* Its workspace on this rank. V may be a matrix_shape. */
double matrix_phases_bytes(Matrix V);
/* Local. Column j is multiplied by turns[j]. */
void matrix_turn_columns(Context *cx, Matrix U, const Scalar *turns);
