/* The steps of a round, for this folder alone. All are collective unless they say otherwise. A matrix that
 * one creates is the caller's to destroy, after a failure too. */
#pragma once

#include "linalg/spectra/singular/singular.h"
#include "pblas/product.h"
#include "runtime/progress_span.h"

/* The eigensolver errs by a few roundings of the largest square, so a value down to this share of a round's
 * largest is as right as another round would make it. */
#define ROUND_REACH 0.25

/* Local. How many roundings of the largest value a triple's residual may have, for vectors so long. */
static inline double allowed_roundings(Index length)
{
    return 4 + 2 * sqrt((double)length);
}

/* Local. Shows a round's steps as one task. Close its span at the end. */
typedef struct {
    Stretch stretch;
    ProgressSpan span;
} Meter;

void meter_start(Context *cx, Meter *meter, Index round, double operations);
void meter_step(Context *cx, Meter *meter, double operations);

/* Local. The operations of a step on A: a product with so many columns, their QR factorization, and
 * gram_eigenpairs. */
double product_operations(Matrix A, Index count);
double orthogonal_operations(Matrix A, Index count, bool forms_Q);
double gram_operations(Matrix A, Index count);

/* Replaces *A by a copy in that block, distributed the other way. */
Status redistribute(Context *cx, Matrix *A, Index block);

/* *G = -A^H A, as the eigensolver takes it, whose values ascend. A is in range. */
Status create_gram(Context *cx, Meter *meter, Matrix A, Matrix *G);
/* All eigenvalues of -G, descending, and the first `count` eigenvectors, by rows in that block. G is
 * destroyed. */
Status solve_gram(Context *cx, Meter *meter, Matrix *G, Index count, Index block, double *squares, Matrix *V);
/* Both, for A's block. */
Status gram_eigenpairs(Context *cx, Meter *meter, Matrix A, Index count, double *squares, Matrix *V);

/* Of a matrix by rows. */
static inline Matrix from_column(Matrix A, Index first)
{
    A.local = view_columns(A.local, range(first, A.columns));
    A.columns -= first;
    return A;
}

static inline Matrix adjoint_of(Matrix A)
{
    return matrix_conjugated(matrix_transposed(A));
}

/* pblas_gemm. */
Status multiply_whole(Context *cx, ProductMode mode, Scalar alpha, Matrix A, Matrix B, Scalar beta, Matrix C);
/* *W = A V, by rows. */
Status create_product(Context *cx, ProductMode mode, Matrix A, Matrix V, Matrix *W);
/* W = Q R becomes Q. Both W and R are by rows. */
Status orthonormalize(Context *cx, Matrix W, Matrix R);
/* qr_by_rows, or qr_by_columns with the top of A for R, on columns of any size. */
Status factor_any_scale(Context *cx, Matrix A, Matrix R, Matrix Q);

/* Local. A's shape with other extents, by rows. */
Matrix shape_like(const Context *cx, Matrix A, Index rows, Index columns);
/* Local. Of this rank's share, in A's block, whichever way it is distributed that takes more. */
double either_share_bytes(const Context *cx, Matrix A, Index rows, Index columns);
/* Local. Of a share by rows. */
double row_share_bytes(const Context *cx, Matrix A, Index rows, Index columns);
/* What each holds, with the matrix that it creates. */
double create_gram_bytes(Context *cx, Matrix A);
double orthonormalize_bytes(Context *cx, Matrix W);
double gram_bytes(Context *cx, Matrix A, Index count);
/* The most workspace of a product with so many columns, of their redistribution, or of their factorization by
 * columns. */
double step_bytes(Context *cx, Matrix A, Index count, bool forms_Q);
/* Of a product of A, or of its adjoint, with so many columns, or of A's update by as many. */
double thin_product_bytes(Context *cx, Matrix A, Index count);
/* Of factor_any_scale by rows, with R. */
double tree_bytes(Context *cx, Matrix A, bool forms_Q);
