/* Subtracting means from a matrix that is distributed by rows, and may be out of core. */
#pragma once

#include "matrix/vectors.h"

/* For each row or column: its mean, and about the farthest that an entry lies from that. */
typedef struct {
    Scalar *means;
    double *deviations;
} Centers;

/* Collective. Gives each row, or each column, the mean 0; a constant one becomes exactly zero. The bits do
 * not depend on the rank count. `found` may be NULL. */
Status matrix_center(Context *cx, Matrix A, Direction direction, const Centers *found);
