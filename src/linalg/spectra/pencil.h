/* A v = w B v as a standard problem. With B = U^H U, it is C y = w y for C = U^-H A U^-1, and v = U^-1 y.
 * All is collective, and the matrices are row-major, in one block size. */
#pragma once

#include "matrix/matrix.h"

/* Replaces the Hermitian *A, which is distributed by rows as U is, with an exactly Hermitian C. */
Status pencil_reduce(Context *cx, Matrix U, Matrix *A);
/* Replaces the columns y of *V, which is distributed either way, with the v, distributed by rows. */
Status pencil_transform_back(Context *cx, Matrix U, Matrix *V);

/* The most that either holds on this rank beside U and its operand. U may be a matrix_shape. */
double pencil_bytes(Context *cx, Matrix U);
