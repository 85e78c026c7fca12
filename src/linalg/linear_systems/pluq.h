/* A = P L U Q, from LU or from Cholesky, however the two triangles are distributed. */
#pragma once

#include "matrix/slabs/iterator.h"
#include "pblas/triangular.h"

/* A[row_order][:, column_order] = lower upper. An order of NULL is the natural one. A single triangle, of
 * either kind, stands in `lower` beside a zeroed `upper`. */
typedef struct {
    Triangular lower, upper;
    const Index *row_order, *column_order;
} PLUQ;

/* From what `cholesky` and `eliminate` leave. */
PLUQ pluq_of_cholesky(Matrix triangle, int part);
PLUQ pluq_of_elimination(Matrix LU, const Index *permutation);

/* The factors of A's transpose, and of its conjugate. */
PLUQ pluq_transposed(PLUQ F);
PLUQ pluq_conjugated(PLUQ F);

/* The lower factor alone, to solve with. */
PLUQ pluq_lower_half(PLUQ F);

/* Collective. B = A^-1 B, for a B as pblas_trsm takes it, or one that is out of core and distributed by
 * columns. */
Status pluq_solve(Context *cx, PLUQ F, Matrix B);
/* Its pass over the latter, whose reserve is all that it takes beside B; and the least device memory. */
SlabPass pluq_slab_pass(Context *cx, Matrix B);
double pluq_bytes_in_slabs(Context *cx, Matrix B);
/* Collective. The same for THIN_VECTORS host vectors, which lie end to end. */
Status pluq_solve_vectors(Context *cx, PLUQ F, Scalar *vectors);
