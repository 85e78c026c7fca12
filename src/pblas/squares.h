/* The squared 2-norms of a distributed matrix's columns. */
#pragma once

#include "matrix/matrix.h"

/* Collective. The squares must stay in range, and an out-of-core A is distributed by columns. The bits do not
 * depend on the rank count. */
Status pblas_column_squares(Context *cx, Matrix A, double *squares);
