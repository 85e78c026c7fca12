/* Gaussian elimination with partial pivoting. All collective. */
#pragma once

#include "matrix/matrix.h"

/* The caller provides the arrays, which end up the same on every rank. */
typedef struct {
    Index *permutation; /* for each row, the row of A that it came from */
    Index *columns;     /* for each of the `rank` pivots, its column */
    Scalar *candidates; /* for each column, its pivot, or the largest entry if it was skipped */
    Index rank;
} Pivots;

#define NO_THRESHOLD (-1.0)

/* Overwrites A with the multipliers L and the echelon form U, where A[permutation] = L U. A column whose
 * entries are no larger than `threshold` is skipped; with NO_THRESHOLD this is the usual LU. */
Status eliminate(Context *cx, Matrix A, double threshold, Pivots *pivots);

/* Overwrites A with its inverse, by Gauss-Jordan. After a zero pivot only `pivots` means anything. */
Status invert(Context *cx, Matrix A, Pivots *pivots);

/* The most scratch that one rank takes for either, or for Cholesky. */
double factoring_bytes(const Context *cx, ScalarType type, Index rows, Index columns, Index block);
