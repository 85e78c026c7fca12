/* A[i][i] += values[i], for a distributed matrix. Local; a failure is a recorded fault. */
#pragma once

#include "matrix/slabs/out_of_core.h"

void matrix_add_diagonal(Context *cx, Matrix A, const Scalar *values);
void slab_add_diagonal(Context *cx, Slab slab, const Scalar *values);
