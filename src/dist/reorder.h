/* Permuting a distributed matrix in place, through a block's worth of scratch. All collective. */
#pragma once

#include "dist/matrix.h"

/* Row i becomes what row order[i] was. */
Status matrix_gather_rows(Context *cx, Matrix A, const Index *order);
/* Row order[i], or column order[j], becomes what row i or column j was. */
Status matrix_scatter_rows(Context *cx, Matrix A, const Index *order);
Status matrix_scatter_columns(Context *cx, Matrix A, const Index *order);
