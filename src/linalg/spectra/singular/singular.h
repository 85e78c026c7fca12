/* A = U diag(values) V^H, by rounds of the Hermitian eigensolver. All is collective unless it says otherwise,
 * and no bit of a value or a vector depends on the rank count.
 *
 * A has no fewer rows than columns. It is row-major, and distributed by rows in any block. The values
 * descend, and each is right to a few roundings of the largest. *U and *V are created as matrix_create does,
 * in A's block, and the caller destroys them, after a failure too. Their columns are in any phase.
 *
 * Each _bytes function gives the most device memory that its namesake holds at once on this rank, with the
 * vectors and without A, which may be a matrix_shape. */
#pragma once

#include "local/row_map.h"
#include "pblas/product.h"

#include <math.h>

/* Builds the kernels and proves them, once the plan is made. */
Status singular_ready(Context *cx, ScalarType type);

/* Multiplies A by the power of two that brings it into HOUSEHOLDER_RANGE, and adds to the exponent. */
Status singular_scale(Context *cx, Matrix A, int *exponent);
/* Local. The operations of a first round for so many triples. */
double singular_operations(Matrix A, Index count, bool has_vectors);

/* Local. Whether a matrix with so many columns, distributed as A is, goes through the tree of qr_by_rows. */
static inline bool singular_takes_tree(Matrix A, Index columns)
{
    const Index block = A.layout.block;
    return block % columns == 0 && block >= 2 * columns && A.rows >= 2 * block;
}

typedef struct {
    double *values;
    Matrix U, V;
    Index rounds; /* of the eigensolver */
} Triples;

/* All triples: U is shaped as A, and V is square. A's entries are of any size, and it is overwritten. */
Status singular_decompose(Context *cx, Matrix A, Triples *triples);
/* The same, for a caller that holds the parts apart. */
Status singular_triples(Context *cx, Matrix A, double *values, Matrix *U, Matrix *V);
double singular_triples_bytes(Context *cx, Matrix A);

/* What a check needs in place of the vectors. Each holds THIN_VECTORS vectors as long as a row of A. */
typedef struct {
    Scalar *x;                    /* the caller's; becomes V^H x */
    Scalar *image;                /* U^H A x */
    Scalar *normal;               /* V^H A^H A x */
    double outside[THIN_VECTORS]; /* the squared length of what U leaves of A x */
} CarriedProbes;

/* All values, and no vectors. A's largest entry is zero or in HOUSEHOLDER_RANGE, and A is overwritten. */
Status singular_values(Context *cx, Matrix A, Triples *triples, CarriedProbes *probes);
double singular_values_bytes(Context *cx, Matrix A);

/* The `count` largest triples. A is in that range too, and is only read. *others is the sum of the other
 * values' squares. */
Status singular_leading(Context *cx, Matrix A, Index count, Triples *triples, double *others);
double singular_leading_bytes(Context *cx, Matrix A, Index count);

/* The squared 2-norms of the columns of B X - Y diag(values). X and Y are by rows, and B is as pblas_gemm
 * takes it. */
Status residual_squares(Context *cx, ProductMode mode, Matrix B, Matrix X, Matrix Y, const double *values,
                        double *squares);
/* products = A^H (U w), for THIN_VECTORS vectors and a U that is distributed as A is. For checks: its bits do
 * depend on the rank count. */
Status singular_cross_products(Context *cx, Matrix A, Matrix U, const Scalar *w, Scalar *products);

/* If A is exactly Hermitian, *copy is created as the eigensolver takes it; otherwise it stays zeroed. */
Status singular_copy_if_hermitian(Context *cx, Matrix A, Matrix *copy);
/* Makes the values their moduli, and sorts them, with the columns of those of U and V that are not zeroed. */
Status singular_sort(Context *cx, Index count, Triples *triples, CarriedProbes *probes);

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
