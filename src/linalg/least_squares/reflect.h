/* Applying a block reflector H = I - V T V^H, which every rank holds, to a rank's own columns. */
#pragma once

#include "local/product/product.h"
#include "matrix/matrix.h"

typedef struct {
    Engine inner, update;
    Index slice;  /* of V's rows, for one inner product */
    Index narrow; /* up to so many columns in all, the inner products are summed in `partial` */
    View W, X, partial;
} Reflecting;

/* For a V of up to rows x width, and so many columns on this rank. */
Reflecting reflecting_create(Context *cx, Workspace *work, ScalarType type, Index rows, Index width,
                             Index columns);

/* W = V^H C, for as many columns at a time as `partial` serves: see batch_inner_products. */
void tall_inner_products(Queue *queue, View V, View C, View W, View partial);

/* Local, on the engines' queue. C = H C; pass T^H for H^H C. C is this rank's share of `all_columns`, on
 * which the bits depend. */
void reflect(const Reflecting *work, LeftOperand *V, View T, View C, Index all_columns);
