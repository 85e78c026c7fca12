/* The transpose of a distributed matrix, into another. */
#pragma once

#include "dist/matrix.h"

/* Collective. The two may have different blocks. */
Status dist_transpose(Context *cx, Matrix from, Matrix to);

/* The most scratch that it takes on several ranks, in shares of a rank's rows, when `to` has these rows. */
double dist_transpose_share(const Context *cx, Index rows, Index block);
