#include "linalg/least_squares/qr.h"

#include "matrix/vectors.h"

#include <stdlib.h>

double *qr_settle_signs(Context *cx, Matrix R)
{
    Scalar *diagonal = allocate(cx->fault, R.rows, sizeof *diagonal);
    double *signs = allocate(cx->fault, R.rows, sizeof *signs);
    if (agree(cx) == STATUS_OK && diagonal && signs) {
        matrix_diagonal(cx, matrix_leading(R, R.rows, R.rows), diagonal);
        for (Index i = 0; i < R.rows; i++)
            signs[i] = creal(diagonal[i]) < 0 ? -1 : 1;
        matrix_scale(cx, R, PART_UPPER, signs, NULL);
    }
    free(diagonal);
    if (agree(cx) == STATUS_OK)
        return signs;
    free(signs);
    return NULL;
}

void qr_start_orthogonal(Context *cx, Matrix Q, const double *signs, Index count)
{
    matrix_fill(cx, Q, PART_ALL, 0);
    matrix_fill(cx, Q, PART_DIAGONAL, 1);
    matrix_scale(cx, matrix_leading(Q, count, count), PART_DIAGONAL, signs, NULL);
}
