/* The eigenproblem of a real symmetric tridiagonal matrix, on the devices. All is collective, and no bit
 * depends on the rank count. The devices compute in the precision of `type`. */
#pragma once

#include "matrix/matrix.h"

/* On the host, and the same on every rank. Entry i of `off_diagonal` joins i and i + 1; the last is 0. */
typedef struct {
    Index order;
    double *diagonal, *off_diagonal;
} Tridiagonal;

/* Builds the kernels and proves them. As context_ready_program does, it comes before the plan. */
Status tridiagonal_ready(Context *cx, ScalarType type);

/* All eigenvalues, ascending, with the bits that tridiagonal_eigenpairs gives them. */
Status tridiagonal_eigenvalues(Context *cx, ScalarType type, Tridiagonal T, double *values);
/* Whether each of these lies within `distance` of the eigenvalue of its number, by Sturm counts. These
 * themselves err by up to about 4 roundings of T's norm. */
Status tridiagonal_confirm(Context *cx, ScalarType type, Tridiagonal T, const double *values, double distance,
                           bool *holds);

/* By divide and conquer: all eigenvalues, ascending, and the eigenvectors with the wanted numbers. *Z is
 * created as matrix_create_by_columns does, in `type` and that block; the caller destroys it. */
Status tridiagonal_eigenpairs(Context *cx, ScalarType type, Tridiagonal T, Range wanted, Index block,
                              double *values, Matrix *Z);
/* The most device memory that this holds at once on this rank, with Z. */
double tridiagonal_eigenpairs_bytes(Context *cx, ScalarType type, Index order, Index wanted, Index block);
