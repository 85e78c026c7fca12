/* The steps between local transforms, and the direct method, on dense complex views.
 * Below, w(k, N) is exp(sign 2 pi i k / N), and `layout` says where this rank's rows or entries stand. */
#pragma once

#include "device/queue.h"

/* The entries of workspace, called `workspace` below, that the roots of unity of an order take. */
Index root_factor_count(Index order);
/* Every root of this order is the product of two of these, which is far quicker than a sine and a cosine. */
View local_list_root_factors(Queue *queue, View workspace, Index order, int sign);

/* A[r][c] *= w(r c, length) */
void local_twiddle(Queue *queue, View A, Layout layout, Index length, int sign, View workspace);

/* Bluestein's method turns a transform of any length into a convolution with w(n n, 2 length). */
typedef struct {
    Layout layout;
    Index length, padded;
    int sign;
    View workspace; /* for the order 2 length */
} Chirp;

/* to[n] = scale from[n] w(n n, 2 length), or 0 past the length. */
void local_modulate(Queue *queue, Chirp chirp, View from, double scale, View to);
/* The conjugate chirp, wrapped round the padded length and divided by it. */
void local_chirp_filter(Queue *queue, Chirp chirp, View to);
/* A = conj(A filter), entry by entry. */
void local_filter_and_conjugate(Queue *queue, View A, View filter);
/* A = scale conj(A) - B */
void local_subtract_from_conjugate(Queue *queue, View A, double scale, View B);

/* roots[k] = w(k, its length) */
void local_list_roots(Queue *queue, View roots, int sign);

/* to[i][j] = the sum over n of from[i][n] roots[n k mod N], where column j is bin k of `bins`. */
typedef struct {
    View from, roots;
    View totals; /* two rows, which carry unfinished sums from one call to the next */
    View to;
    Layout bins;
} DirectSums;

/* Adds the given terms to the given entries of `to`, counted along its rows. An entry's terms come in order.
 */
void local_direct_sums(Queue *queue, DirectSums sums, Range entries, Range terms);

/* From a real view of the same shape and precision. */
void local_make_complex(Queue *queue, View real, View to);
