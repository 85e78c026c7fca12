/* A = U diag(values) V^H, by rounds of the Hermitian eigensolver. All is collective, and no bit depends on
 * the rank count.
 *
 * A has no fewer rows than columns, and is overwritten. It is row-major, and distributed by rows in any
 * block. Its entries are finite and of any size, as long as the values are within a double's range. */
#pragma once

#include "matrix/matrix.h"

#include <math.h>

/* Builds the kernels and proves them, once the plan is made. */
Status singular_ready(Context *cx, ScalarType type);

/* All values, descending, each right to a few roundings of the largest. *U is shaped as A, and *V is square;
 * their columns are in any phase. Both are created as matrix_create does, in A's block, and the caller
 * destroys them, after a failure too. */
Status singular_triples(Context *cx, Matrix A, double *values, Matrix *U, Matrix *V);
/* The most device memory that this holds at once on this rank, with U and V and without A, which may be a
 * matrix_shape. */
double singular_triples_bytes(Context *cx, Matrix A);

/* Local. Values up to this share of the largest count as zero, unless the user says otherwise. Without the
 * cap, a million rows in single precision would lose real columns. */
static inline double singular_tolerance(ScalarType type, Index rows, Index columns)
{
    return fmin(2 * type_epsilon(type) * (double)index_max(rows, columns), sqrt(type_epsilon(type)));
}

/* Local. How many of the descending values lie above `tolerance` times the first. */
static inline Index singular_rank(const double *values, Index count, double tolerance)
{
    Index rank = 0;
    while (rank < count && values[rank] > tolerance * values[0])
        rank++;
    return rank;
}
