/* Triangular solves with THIN_VECTORS host vectors, for estimates. Through the inverses of the diagonal
 * blocks they take a few launches a block, but can be far out on a nearly singular triangle. All collective.
 */
#pragma once

#include "matrix/vectors.h"

typedef struct {
    Matrix T;
    int part;
    View inverses; /* NO_VIEW to substitute instead */
} QuickTriangle;

/* One lower and one upper triangle can be in use at a time. */
QuickTriangle quick_triangle(Context *cx, Matrix T, int part);

/* x = T^-1 x, or T^-H x. */
typedef struct {
    const QuickTriangle *triangle;
    bool is_adjoint;
} QuickStep;

void quick_solve(Context *cx, QuickStep first, QuickStep second, Scalar *vectors);
