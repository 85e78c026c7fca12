/* A matrix whose rows are dealt to the ranks, and held row-major on their devices. */
#pragma once

#include "matrix/context.h"

typedef struct {
    View local; /* this rank's rows, in order */
    Index rows, columns;
    Layout layout;
} Matrix;

/* Local; a failure is a recorded fault. The content is uninitialised. Long rows are padded, so that a
 * column does not fall into one cache set. */
Matrix matrix_create(Context *cx, ScalarType type, Index rows, Index columns, Index block);
/* The same with no padding. */
Matrix matrix_create_dense(Context *cx, ScalarType type, Index rows, Index columns, Index block);
/* Accepts a zeroed Matrix, and leaves one. */
void matrix_destroy(Matrix *matrix);

static inline ScalarType matrix_type(Matrix A)
{
    return A.local.type;
}

/* This rank's share of the given global rows and columns. */
static inline View matrix_sub(Matrix A, Range rows, Range columns)
{
    return view_sub(A.local, layout_local_range(A.layout, rows), columns);
}

static inline Matrix matrix_columns(Matrix A, Range columns)
{
    return (Matrix){view_columns(A.local, columns), A.rows, range_size(columns), A.layout};
}

/* The indices of block k, among `count` in all. */
static inline Range block_range(Matrix A, Index k, Index count)
{
    return range(index_min(k * A.layout.block, count), index_min((k + 1) * A.layout.block, count));
}
