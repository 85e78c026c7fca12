/* The Hermitian eigenproblem, by way of a band and a tridiagonal matrix. All is collective, and no bit
 * depends on the rank count.
 *
 * A is exactly Hermitian, with both triangles, and is overwritten. It is row-major, and distributed by rows
 * in blocks of a multiple of HERMITIAN_BLOCK. Its largest entry is zero or in HOUSEHOLDER_RANGE. */
#pragma once

#include "linalg/spectra/tridiagonal/tridiagonal.h"

enum { HERMITIAN_BLOCK = 64 };

/* The default block for that order, which does not depend on the rank count. */
Index hermitian_block(const Context *cx, Index order);
/* The inner dimension of the large products, by which a plan chooses their arithmetic. */
Index hermitian_depth(const Context *cx, ScalarType type, Index order);
/* Builds the kernels and proves them. Call it before the plan is made. */
Status hermitian_ready(Context *cx, ScalarType type);

/* All eigenvalues, ascending, and the orthonormal eigenvectors with the wanted numbers, in any phase. *V is
 * created as matrix_create_by_columns does, in A's block; the caller destroys it. */
Status hermitian_eigenpairs(Context *cx, Matrix A, Range wanted, double *values, Matrix *V);

/* T = Q^H A Q, without keeping Q. Unless it is NULL, `carried` holds 2 THIN_VECTORS vectors end to end, and
 * each x becomes Q^H x. */
Status hermitian_tridiagonal(Context *cx, Matrix A, Tridiagonal T, Scalar *carried);
/* Both of those at once. */
Status hermitian_eigenpairs_carrying(Context *cx, Matrix A, Tridiagonal T, Scalar *carried, Range wanted,
                                     double *values, Matrix *V);

/* The most device memory that the first holds at once on this rank, with V and without A; or the second, if
 * no vector is wanted. A may be a matrix_shape. */
double hermitian_bytes(Context *cx, Matrix A, Index wanted);
