/* The first half of least squares: from M rows to min(M, N).
 *
 *   Q^H [A B Z] = [R C  D ]
 *                 [0 B2 Z2]
 *
 * Of B2 only the columns' norms are kept. Z has THIN_VECTORS random columns, and is there for the check:
 * Z^H [A B] - [0, Z2^H B2] must be D^H [R C]. Each column of A and B is first scaled by a power of two.
 *
 * All is collective unless it says otherwise, and no bit of R, C or those norms depends on the ranks. */
#pragma once

#include "linalg/least_squares/probes.h"
#include "local/reduction/thin.h"
#include "matrix/slabs/out_of_core.h"

/* Both are distributed by rows in one block, may be out of core, and are only read. B may be zeroed. */
typedef struct {
    Matrix A, B;
    bool has_intercept;    /* a column of ones stands before A's */
    const Scalar *origins; /* with that, one to subtract from each column of B; or NULL */
} Design;

typedef struct {
    Index rows, unknowns, sides; /* M; N, with the intercept; B's columns */
    Index block;                 /* of the matrices here, which are distributed by rows */
    Matrix R, C, D;              /* they lie in the next two; D is zeroed if nothing was factored */
    Matrix held, carried;
    double *remainders; /* the norms of B2's columns */

    /* These have an entry for each column of [A B]. */
    int *exponents;   /* of the scales */
    double *largest;  /* before scaling */
    double *squares;  /* their sum after it, as it was measured on the way in */
    Scalar *sketch;   /* THIN_VECTORS rows: Z^H [A B] - [0, Z2^H B2] */
    bool knows_sizes; /* an earlier pass has chosen the scales */

    /* NaN or infinity ends the reading early, and leaves nothing but this. */
    bool is_spoiled;
    Index bad_row, bad_column;
    Scalar bad_value;
} Reduced;

static inline Index reduced_columns(const Reduced *reduced)
{
    return reduced->unknowns + reduced->sides;
}

static inline Matrix matrix_of_columns(Matrix A, Range columns)
{
    A.local = view_columns(A.local, columns);
    A.columns = range_size(columns);
    return A;
}

/* Destroy it after a failure too. The latter is local, and accepts a zeroed one. */
Status reduced_create(Context *cx, Reduced *reduced, const Design *design, Index block);
void reduced_destroy(Reduced *reduced);

/* A tall matrix, in one pass and in bounded memory. Each block of rows is a chunk, of 2 (N + 1) rows or more,
 * or 2 N without a B. The scales are taken from the first chunk; if a later one lies far outside its range, a
 * second pass follows. */
Status reduce_by_rows(Context *cx, const Design *design, Reduced *reduced);
/* The least device memory that it takes on this rank. The design's matrices may be shapes. */
double reduce_by_rows_bytes(Context *cx, const Design *design, Index block);
/* The slabs in which it would read such a design, if that is out of core. */
Index reduce_by_rows_slabs(Context *cx, const Design *design, Index block);

/* Any matrix that fits the devices, in the design's block. After the first step R is A and C is B, which is
 * all that a wide matrix needs. */
Status reduced_load(Context *cx, const Design *design, Reduced *reduced);
Status reduce_by_columns(Context *cx, Reduced *reduced);

/* Scales each column again, so that its 2-norm lies between 1/2 and 1. */
Status reduced_normalize(Context *cx, Reduced *reduced);

/* Of D^H [R C] - sketch: the largest root mean square of a column, over that column's norm. Rounding leaves a
 * few eps. */
double reduced_discrepancy(Context *cx, const Reduced *reduced);
/* Reads the design again, as it is scaled now. With E = B - A X, gives the dense N x K matrix A^H E, and the
 * sum of the squares in each column of E. */
Status reduced_residuals(Context *cx, const Design *design, const Reduced *reduced, Matrix X, Scalar *normal,
                         double *squares);

/* Local. A[i][j] *= 2^(row_exponents[i] + sign column_exponents[j]), though the powers may lie outside the
 * type's range. The former may be NULL. */
void matrix_scale_by_powers(Context *cx, Matrix A, const int *row_exponents, const int *column_exponents,
                            int sign);

/* The steps of both routes. */

/* Fills rows of [A B], unscaled. */
Status design_read(Context *cx, const Design *design, Slab into);
/* Fills rows of [A B Z] that begin at a whole cycle of blocks, and takes their measures. The first `sample`
 * rows of all choose the scales. */
Status reduced_take(Context *cx, const Design *design, Reduced *reduced, Slab slab, Index sample);
/* Local. Whether those scales have left a column out of range. The next pass will then have good ones. */
bool reduced_needs_scales(Reduced *reduced, ScalarType type);
/* Local. Takes this rank's rows of [B2 Z2] off the sketch. */
void reduced_discard(Context *cx, Reduced *reduced, View rows);
/* Adds up the ranks' sketches, once `carried` is [C D]. */
Status reduced_finish(Context *cx, Reduced *reduced);
