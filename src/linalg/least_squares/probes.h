/* Passes over a row-major matrix that is distributed either way, for checks. They fill a device however tall
 * the matrix is, and if it is distributed by rows, no vector as long as a column comes to the host. A set of
 * THIN_VECTORS host vectors lies end to end. All is collective. */
#pragma once

#include "matrix/matrix.h"

/* Of each column. */
typedef struct {
    double *largest; /* real or imaginary part */
    double *squares; /* their sum, which means nothing unless `largest` is far inside the range */
} ColumnSizes;

Status measure_columns(Context *cx, Matrix A, ColumnSizes sizes);
/* products = A^H (A z) */
Status normal_products(Context *cx, Matrix A, const Scalar *z, Scalar *products);
/* products = A^T z, for an A that is distributed by rows. Its sums are cut into slices, so that they stay
 * accurate where all terms are alike. */
Status transposed_products(Context *cx, Matrix A, const Scalar *z, Scalar *products);
/* Local. sums += factor X^H Y, likewise, where a row of the sums has `stride` entries. */
void add_inner_products(Context *cx, double factor, View X, View Y, Scalar *sums, Index stride);

/* Local. A z, in a matrix that is only for the next function and for matrix_destroy. */
Matrix image_create(Context *cx, Matrix A, const Scalar *z);
/* The squared 2-norms of A z - B w, for a B that is distributed as A was. It overwrites the image. */
Status image_distances(Context *cx, Matrix image, Matrix B, const Scalar *w, double *squares);
