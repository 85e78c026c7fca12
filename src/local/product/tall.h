/* Products with tall, narrow matrices, in little workspace whatever their depth. All views are row-major. */
#pragma once

#include "local/product/product.h"

typedef struct {
    Engine engine;
    Index depth; /* of one of the engine's products */
    View partial;
} TallEngine;

/* For matrices of `height` rows, results `width` columns wide, and inner products of at most `rows` rows. A
 * thrifty one takes about as much memory as `rows` columns do, and is slower. */
TallEngine tall_engine_create(Workspace *work, Queue *queue, ScalarType type, Index height, Index rows,
                              Index width, bool is_thrifty);
/* Starts building the kernels. */
void tall_engine_prepare(Queue *queue, ScalarType type);

/* C -= A B, and C = -A B. */
void local_tall_subtract(const TallEngine *tall, View A, View B, View C);
void local_tall_negated(const TallEngine *tall, View A, View B, View C);
/* C = X^H Y */
void local_inner_products(const TallEngine *tall, View X, View Y, View C);
