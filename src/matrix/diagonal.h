/* Adding a vector to a distributed matrix's diagonal. */
#pragma once

#include "matrix/matrix.h"

/* Local; a failure is a recorded fault. A[i][i] += values[i], in the given dealt lines. */
void matrix_add_diagonal(Context *cx, Matrix A, Range lines, const Scalar *values);
