/* The product of a large matrix, which is read where it lies, with at most band_width columns. All views are
 * row-major, and none is conjugated. An entry's bits do not depend on which of A's rows a rank has. */
#pragma once

#include "device/workspace.h"
#include "local/hermitian/band.h"

typedef struct {
    Queue *queue;
    View packed, partial;
} NarrowEngine;

/* For an A of at most that order. */
NarrowEngine narrow_engine_create(Workspace *work, Queue *queue, ScalarType type, Index order);

/* C = A B, and C -= A B. All ranks together have `all_rows` rows of A. */
void local_narrow_multiply(const NarrowEngine *engine, View A, Index all_rows, View B, View C);
void local_narrow_subtract(const NarrowEngine *engine, View A, Index all_rows, View B, View C);
/* C = A B, for a wide A that every rank holds whole. */
void local_narrow_multiply_wide(const NarrowEngine *engine, View A, View B, View C);
