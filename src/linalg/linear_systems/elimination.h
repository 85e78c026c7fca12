/* Gaussian elimination with partial pivoting, of a row-major matrix that is distributed by columns. A
 * column's search then lies on one rank, and so does every exchange of two rows' entries. */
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

/* Collective. Overwrites A with the multipliers L and the echelon form U, where A[permutation] = L U. A
 * column whose entries are no larger than `threshold` is skipped; with NO_THRESHOLD this is the usual LU, and
 * A may be out of core. */
Status eliminate(Context *cx, Matrix A, double threshold, Pivots *pivots);

/* Collective. Overwrites A with its inverse, by Gauss-Jordan. After a zero pivot only `pivots` means
 * anything. */
Status invert(Context *cx, Matrix A, Pivots *pivots);

/* The workspace of either on this rank. */
double elimination_bytes(Context *cx, Matrix A, bool skips_columns);
