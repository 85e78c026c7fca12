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

/* The caller gives the arrays. If A is to be Hermitian, the products are of the Hermitian matrix that has A's
 * upper triangle, and the columns have nothing else. */
typedef struct {
    bool is_hermitian;
    /* Both or neither, where census_may_weigh: this rank's share of vectors that replace the probes in the
     * rows' products, and a weight for each row in the columns' sums. Only those and the rows' norms are then
     * found. */
    View x;
    const double *weights;
    CensusLines rows, columns;
    Scalar *diagonal;
    double *gaps;     /* of a Hermitian A: how far a row's products may be from those of the lower triangle */
    void *spare;      /* census_spare_entries of A's type */
    View held;        /* for the products, of census_held_rows; may be empty */
    bool are_held;    /* they are there, and not in the host's arrays */
    double threshold; /* a guess, which depends on the ranks and the slabs */
    double largest_off_diagonal;
    bool is_finite; /* false also where only a sum overflowed */
    bool has_begun;
} Census;

/* The rows of a dense view in which the device may keep a square A's products, as the host takes longer over
 * them than the device over A; or 0. */
static inline Index census_held_rows(Matrix A, bool is_hermitian)
{
    const bool is_whole = A.layout.ranks == 1 && !A.slabs && !A.local.conjugated && A.rows == A.columns;
    return !is_whole ? 0 : is_hermitian ? THIN_VECTORS : 2 * THIN_VECTORS;
}

/* Local. Brings those to the host after all. */
void census_fetch_products(Context *cx, View held, Scalar *of_rows, Scalar *of_columns);

static inline bool census_may_weigh(Matrix A)
{
    return !type_is_complex(matrix_type(A)) && !view_is_column_major(A.local);
}

Index census_spare_entries(Index rows, Index columns);

/* Both are collective; the second follows the last slab, or a fault. */
void census_add_slab(Context *cx, Census *census, Slab slab);
void census_finish(Context *cx, Census *census, Matrix A);
