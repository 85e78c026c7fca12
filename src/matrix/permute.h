/* Permuting a distributed matrix in place, however it is distributed and stored, through a block or two of
 * workspace. All collective. Of a matrix that is out of core, only the dimension that is not distributed can
 * be permuted. */
#pragma once

#include "matrix/matrix.h"

/* Row i becomes what row order[i] was. */
Status matrix_permute_rows(Context *cx, Matrix A, const Index *order);
/* Row order[i], or column order[j], becomes what row i or column j was. */
Status matrix_unpermute_rows(Context *cx, Matrix A, const Index *order);
Status matrix_unpermute_columns(Context *cx, Matrix A, const Index *order);

/* Local. Column j of `to` becomes column list[j] of `from`. They are on the devices, distributed by rows
 * alike. */
void matrix_gather_columns(Context *cx, Matrix from, const Index *list, Matrix to);

/* Local. As matrix_permute_rows, `width` columns at a time. */
void view_permute_rows(Context *cx, View A, const Index *order, Index width);
