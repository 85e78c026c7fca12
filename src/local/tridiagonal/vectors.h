/* The vectors of divide and conquer on one device. A view of them has a row for each slot, and a column for
 * each of this rank's components; kernels/tridiagonal/tables.h has the other terms. */
#pragma once

#include "local/tridiagonal/secular.h"

/* The merges of one level. Each table begins its buffer. */
typedef struct {
    View numbers;
    View halves, links; /* a row for each Half and each Link */
    View rotations;     /* a row for each link: its cosine and sine */
    View members;       /* one row */
    Index order;        /* of the largest merge */
} MergeTables;

/* Follows the chains. The deflated vectors go to `after`, which holds zeros, and the members of each half to
 * `gathered`, in order. */
void local_deflate_vectors(Queue *queue, MergeTables tables, View before, View gathered, View after);
/* The roots' vectors of every merge, where no half has more than SMALL_HALF components. */
void local_merge_small(Queue *queue, MergeTables tables, View gathered, View after);

/* A merge's matrix U has a row for each root, with the vector of D + z z^T. This forms -U for the roots from
 * `first` on and the poles in the list. */
void local_form_near(Queue *queue, View numbers, View members, Index first, View strip);

/* An interval that holds some roots, and the places in a list of the poles that are not far from it. Both
 * numbers are exact in the device's type. */
typedef struct {
    double centre, radius;
    Range near;
} Neighbourhood;

/* At the far poles, U is the product of these two, with FAR_TERMS between them; at the others that is zero.
 */
void local_form_polynomials(Queue *queue, View numbers, Index first, Neighbourhood around, View polynomials);
void local_form_coefficients(Queue *queue, View numbers, View members, Neighbourhood around,
                             View coefficients);

/* to[map(i)][j] = from[slots[j]][i], or from[j][i] without a list. `to` may be complex. */
void local_place_vectors(Queue *queue, View from, View slots, RowMap map, View to);
