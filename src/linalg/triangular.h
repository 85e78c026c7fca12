/* Solving with a distributed triangle, and multiplying by one. All collective. */
#pragma once

#include "matrix/block_row.h"

/* A part of a matrix; or, with a list, of the matrix that those columns form. */
typedef struct {
    Matrix matrix;
    int part;
    View columns;
} Factor;

/* B = T^-1 B by substitution; T's order is B's row count. `B_part` is PART_ALL, or PART_UPPER where both
 * T and B are upper triangles. */
Status triangular_solve(Context *cx, Factor T, Matrix B, int B_part);

/* C -= A B. The inner dimension is B's row count, and B has no list. */
Status subtract_product(Context *cx, Factor A, Factor B, Matrix C);
