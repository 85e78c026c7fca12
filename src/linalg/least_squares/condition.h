/* The extreme singular values of a triangle, and its inverse. All is collective, and no bit depends on the
 * ranks. The triangle is distributed by rows, and has zeros on its other side. */
#pragma once

#include "matrix/parts.h"
#include "pblas/triangular.h"

typedef struct {
    double largest, smallest;
} Extremes;

/* By a few steps of the power method, so both lie inside the true ones; as a rule by a few percent, and next
 * to never by a factor of ESTIMATE_MARGIN together. The smallest is 0 if a solve overflows. */
enum { ESTIMATE_MARGIN = 4 };
Status estimate_extremes(Context *cx, Triangular T, Extremes *extremes);

/* The 2-norms of a matrix's rows, whose squares must stay in range. */
Status row_norms(Context *cx, Matrix A, double *norms);

static inline void matrix_set_identity(Context *cx, Matrix A)
{
    matrix_fill(cx, A, PART_ALL, 0);
    matrix_fill(cx, A, PART_DIAGONAL, 1);
}
