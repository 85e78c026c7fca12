/* The steps between local transforms, and the direct method, on dense complex views.
 * Below, w(k, N) is exp(sign 2 pi i k / N), and `layout` says where this rank's rows or entries stand. */
#pragma once

#include "device/lane.h"

/* A[r][c] *= w(r c, length) */
void local_twiddle(Lane *lane, View A, Layout layout, Index length, int sign);

/* Bluestein's method turns a transform of any length into a convolution with w(n n, 2 length). */
typedef struct {
    Layout layout;
    Index length, padded;
    int sign;
} Chirp;

/* to[n] = scale from[n] w(n n, 2 length), or 0 past the length. */
void local_modulate(Lane *lane, Chirp chirp, View from, double scale, View to);
/* The conjugate chirp, wrapped round the padded length and divided by it. */
void local_chirp_filter(Lane *lane, Chirp chirp, View to);
/* A = conj(A filter), entry by entry. */
void local_filter_and_conjugate(Lane *lane, View A, View filter);
/* A = scale conj(A) - B */
void local_subtract_from_conjugate(Lane *lane, View A, double scale, View B);

/* roots[k] = w(k, its length) */
void local_list_roots(Lane *lane, View roots, int sign);
/* to[i][j] = the sum over n of from[i][n] roots[n k mod N], where column j is bin k of `bins`.
 * Only the given entries of `to`, counted along its rows, are computed. */
void local_direct_sums(Lane *lane, View from, View roots, View to, Layout bins, Range entries);

/* From a real view of the same shape and precision. */
void local_make_complex(Lane *lane, View real, View to);
