/* Transposing a distributed matrix, and dealing it the other way. Matrices are dealt and stored either way.
 */
#pragma once

#include "matrix/matrix.h"

/* Collective. `to` has the shape of `from`, or of its transpose. Their blocks may differ, unless every line
 * stays a line. */
Status matrix_copy(Context *cx, Matrix from, Matrix to);
Status matrix_transpose(Context *cx, Matrix from, Matrix to);

/* The most workspace that those take on several ranks, in shares of a rank's lines, when `to` has so many. */
double matrix_transpose_share(const Context *cx, Index lines, Index block);

/* Collective. For a square matrix, with two strips (parcels.h) of workspace. */
Status matrix_transpose_in_place(Context *cx, Matrix A);

/* Collective. Makes a square *A the same matrix in the same memory, dealt the other way. On one rank that
 * is free, and the storage stays. On several the storage turns too, as the memory keeps its shape:
 * column-major by rows becomes row-major by columns, and row-major by rows column-major by columns. */
Status matrix_redeal(Context *cx, Matrix *A);
