/* Host vectors, the same on every rank, against a distributed matrix, distributed and stored either way.
 * A set of them lies end to end. All is collective unless it says otherwise; after a fault the values mean
 * nothing. */
#pragma once

#include "device/workspace.h"
#include "local/reduction/thin.h"
#include "matrix/parts.h"

#include <math.h>

static inline double scalar_modulus(Scalar value)
{
    return cimag(value) == 0 ? fabs(creal(value)) : cabs(value);
}

/* Local. Between a dense view and host values, on the bulk queue. */
void values_upload(Context *cx, const Scalar *values, View to);
void values_download(Context *cx, View from, Scalar *values);
/* The same for any view, by way of a dense one of its shape. */
void values_upload_through(Context *cx, const Scalar *values, View dense, View to);
void values_download_through(Context *cx, View from, View dense, Scalar *values);
/* The same, where a dense view holds the layout's share of each row of `length` values. The others come as
 * zeros.
 */
void share_of_values_upload(Context *cx, const Scalar *values, Index length, Layout layout, View to);
void share_of_values_download(Context *cx, View from, Layout layout, Index length, Scalar *values);
/* Local. One row of workspace with the layout's share of `count` weights; LAYOUT_WHOLE takes them all. */
View weights_upload(Context *cx, Workspace *work, ScalarType type, Layout layout, const double *weights,
                    Index count);
/* Local. A list for local/entrywise/moves.h. */
View list_upload(Context *cx, Workspace *work, const Index *list, Index count);

/* y = A x or, FOR_COLUMNS, the transpose of A times x, for THIN_VECTORS vectors. */
void matrix_apply(Context *cx, Matrix A, Mask mask, Direction direction, const Scalar *x, Scalar *y);

/* Of the moduli in each row or column. */
typedef struct {
    double *largest, *sums;
} Norms;

/* `weights` may be NULL; else there is one for each entry along the row or column. */
void matrix_norms(Context *cx, Matrix A, Mask mask, Direction direction, const double *weights, Norms norms);

/* An upper bound of the 2-norm, seldom far from it, that squares nothing. */
static inline double norms_length(Norms norms, Index at)
{
    return sqrt(norms.largest[at]) * sqrt(norms.sums[at]);
}

/* NaN wins, so that no check overlooks it. */
static inline double larger(double a, double b)
{
    return isnan(a) ? a : a > b ? a : b;
}

double largest_of(const double *values, Index count);

/* Local. The power of two that brings `size` to between 1/2 and 1, as far as `type` can hold it. */
double scale_to_one(double size, ScalarType type);

/* The diagonal of a square matrix. */
void matrix_diagonal(Context *cx, Matrix A, Scalar *diagonal);
/* A small part of A, by rows. */
void matrix_fetch(Context *cx, Matrix A, Range rows, Range columns, Scalar *values);

/* Local. One real value for each row, of an A that is on the devices and distributed by rows. */
void matrix_set_column(Context *cx, Matrix A, Index column, const double *values);

/* A[i][j] *= row_weights[i] column_weights[j]; NULL stands for ones. Local. */
void matrix_scale(Context *cx, Matrix A, int part, const double *row_weights, const double *column_weights);

/* The lowest global index among the ranks' local ones, where -1 stands for none. */
Index first_of_any_rank(Context *cx, Layout layout, Index local);
/* Finds the first NaN or infinity, by rows. */
bool matrix_find_nonfinite(Context *cx, Matrix A, int part, Index *row, Index *column);
