/* Tests for a Hermitian matrix that send only vectors between ranks. */
#pragma once

#include "matrix/census.h"

/* How far an entry may lie from its mirror image, beside the geometric mean of their two diagonal entries. */
static inline double hermitian_tolerance(ScalarType type)
{
    return sqrt(type_epsilon(type));
}

/* Collective. True if A's Hermitian census shows it to be within that. False proves nothing. */
bool census_seems_hermitian(Context *cx, const Census *census, Matrix A);

/* Collective. True if the diagonal is real and A z is so near A^H z that no entry can be further than
 * allowance[i] allowance[j] from its mirror image. False proves nothing: matrix_mirror then decides. */
bool matrix_seems_hermitian(Context *cx, Matrix A, const Scalar *diagonal, const double *allowance);

/* Collective; a fault is recorded. A cancellation leaves errors of one size throughout a matrix, however
 * small an entry is. Returns the distance of an entry from its mirror image that this may explain. */
double matrix_rounding_gap(Context *cx, Matrix A);
