/* All that a factorization needs to know of its matrix as a rule, from one pass of matrix_survey. */
#pragma once

#include "matrix/slabs/out_of_core.h"
#include "matrix/vectors.h"

/* Of each row, or each column. */
typedef struct {
    Scalar *products; /* with the THIN_VECTORS probes of probe_entry */
    Norms norms;
    double *counts; /* so many moduli at least reach the census's threshold */
} CensusLines;

/* The caller gives the arrays. If A is to be Hermitian, the rows' products are of the Hermitian matrix that
 * has A's upper triangle, the columns' of the one that has its lower triangle, and the columns have nothing
 * else. */
typedef struct {
    bool is_hermitian;
    /* Both or neither, where census_may_weigh: vectors in place of the probes for the rows' products, and a
     * weight for each row in the columns' sums. Only those and the rows' norms are then found. */
    const Scalar *x;
    const double *weights;
    CensusLines rows, columns;
    Scalar *diagonal;
    void *spare;      /* census_spare_entries of A's type */
    double threshold; /* a guess, which depends on the ranks and the slabs */
    double largest_off_diagonal;
    bool is_finite; /* false also where only a sum overflowed */
    bool has_begun;
} Census;

static inline bool census_may_weigh(Matrix A)
{
    return !type_is_complex(matrix_type(A)) && !view_is_column_major(A.local);
}

Index census_spare_entries(Index rows, Index columns);

/* Both are collective; the second follows the last slab, or a fault. */
void census_add_slab(Context *cx, Census *census, Slab slab);
void census_finish(Context *cx, Census *census, Matrix A);
