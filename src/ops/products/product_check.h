/* The check of a product C = A B, or of C = A conj(B) for a Gram matrix. All are collective. */
#pragma once

#include "matrix/vectors.h"
#include "ops/task.h"

typedef struct {
    Task *task;
    Index rows, inner, columns;
    double probe_size;         /* so small that a sum along a row cannot overflow */
    double *weights;           /* probe_size for each column */
    Scalar *z, *whole, *found; /* THIN_VECTORS random vectors z, with A (B z) and C z */
    /* For each row i, the mean of |A[i][k]| times the 2-norm, or the 1-norm, of B's row k, in that size. */
    double *lengths, *sums;
    Norms norms; /* as long as any side */
} ProductCheck;

/* Keeps what the checks need of A and B. Under --verify off it does nothing. */
Status product_check_create(ProductCheck *check, Task *task, Matrix A, Matrix B, bool conjugates);

/* C z against A (B z). */
double product_probe_ratio(ProductCheck *check, Matrix C);
/* For --verify full: the residual C - A B over K eps |A| |B|, in infinity-norms. Records its largest entry.
 */
double product_residual_ratio(ProductCheck *check, Matrix residual);
