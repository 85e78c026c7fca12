/* A matrix in factored form, whichever way it was factored and however its factors lie. */
#pragma once

#include "pblas/triangular.h"

/* A[row_order][:, column_order] = lower upper. An order of NULL is the natural one. */
typedef struct {
    Factor lower, upper;
    const Index *row_order, *column_order;
} Factored;

/* From what `cholesky` and `eliminate` leave. */
Factored factored_by_cholesky(Matrix triangle, int part);
Factored factored_by_elimination(Matrix LU, const Index *permutation);

/* The factors of A's transpose, and of its conjugate. */
Factored factored_transposed(Factored F);
Factored factored_conjugated(Factored F);

/* The lower factor alone, to solve with. */
Factored factored_lower_half(Factored F);

/* Collective. B = A^-1 B, for a B as triangular_solve takes it, or one that is out of core and distributed by
 * columns. */
Status factored_solve(Context *cx, Factored F, Matrix B);
/* The least device memory that it takes for the latter. */
double factored_bytes_in_slabs(Context *cx, Matrix B);
/* Collective. The same for THIN_VECTORS host vectors, which lie end to end. */
Status factored_solve_vectors(Context *cx, Factored F, Scalar *vectors);
