/* The transpose of a distributed matrix, into another. */
#pragma once

#include "matrix/matrix.h"

/* Collective. The two may have different blocks. */
Status matrix_transpose(Context *cx, Matrix from, Matrix to);

/* The most scratch that it takes on several ranks, in shares of a rank's rows, when `to` has these rows. */
double matrix_transpose_share(const Context *cx, Index rows, Index block);
