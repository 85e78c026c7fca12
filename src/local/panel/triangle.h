/* Triangles on one device, by recursion: products between the halves, substitution at the leaves.
 * Inverting diagonal blocks would be quicker, but breaks down on kernel matrices. */
#pragma once

#include "local/product/product.h"

/* The inner dimension of the products that these calls make, at most, for triangles of this order. */
Index triangle_depth(const Queue *queue, ScalarType type, Index order);

/* Beyond so many columns, a GPU substitutes with its kernel for many. */
Index triangle_narrow_columns(const Queue *queue);

/* B = T^-1 B, for the triangle `part` of any square view T. B has unit column stride, and a column's bits do
 * not depend on the others. */
void local_trsm(const Engine *engine, View T, int part, View B);

/* Turns the block row [A11 A12] of a Hermitian matrix into [U11 U12], reading the upper triangle only.
 * At a pivot that is not positive, `mark` (entries.h) falls to first_row plus its row. */
void local_cholesky_rows(const Engine *engine, View rows, Index first_row, View mark);

/* Factors a whole matrix in one launch, with the bits of local_cholesky_rows and local_herk for one `block`
 * of rows after another. False, with nothing done, where that cannot be done or would be slower. */
bool local_cholesky_at_once(const Engine *engine, View A, Index block, View mark);

/* to[i] -= from[map(i)], for rows of a few entries. */
void local_subtract_rows(Queue *queue, View from, RowMap map, View to);
