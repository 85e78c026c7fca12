/* Triangular solves with THIN_VECTORS host vectors, through the inverses of the diagonal blocks. That is a
 * few launches a block, and accurate enough for estimates, though not for results. All collective. */
#pragma once

#include "dist/vectors.h"

typedef struct {
    Matrix T;
    int part;
    View inverses;
} QuickTriangle;

/* One lower and one upper triangle can be in use at a time. */
QuickTriangle quick_triangle(Context *cx, Matrix T, int part);

/* x = T^-1 x, or T^-H x. */
typedef struct {
    const QuickTriangle *triangle;
    bool is_adjoint;
} QuickStep;

void quick_solve(Context *cx, QuickStep first, QuickStep second, Scalar *vectors);
