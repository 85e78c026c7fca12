/* A matrix whose rows, or else whose columns, are distributed to the ranks. They go in blocks, cyclically. */
#pragma once

#include "runtime/context.h"

typedef struct Slabs Slabs;

typedef struct {
    View local; /* this rank's share, in order; one of the strides is 1 */
    Index rows, columns;
    Layout layout;
    bool is_distributed_by_columns;
    Slabs *slabs; /* NULL, unless it is out of core: see slabs/out_of_core.h */
} Matrix;

/* Local; a failure is a recorded fault. Distributed by rows and row-major, with uninitialised content. Long
 * rows are padded, so that a column does not fall into one cache set. */
Matrix matrix_create(Context *cx, ScalarType type, Index rows, Index columns, Index block);
/* The same with no padding. */
Matrix matrix_create_dense(Context *cx, ScalarType type, Index rows, Index columns, Index block);
/* Row-major too, but distributed by columns, so that every exchange of rows is local and contiguous. */
Matrix matrix_create_by_columns(Context *cx, ScalarType type, Index rows, Index columns, Index block);
/* One of those without memory, to measure workspace by. */
Matrix matrix_shape(const Context *cx, ScalarType type, Index rows, Index columns, Index block,
                    bool is_distributed_by_columns);
/* The stride that those give a row of so many entries. */
Index matrix_padded_stride(ScalarType type, Index columns);
/* Accepts a zeroed Matrix, and leaves one. */
void matrix_destroy(Matrix *matrix);

static inline ScalarType matrix_type(Matrix A)
{
    return A.local.type;
}

/* The same entries in the same memory. */
static inline Matrix matrix_transposed(Matrix A)
{
    return (Matrix){view_transposed(A.local),     A.columns, A.rows, A.layout,
                    !A.is_distributed_by_columns, A.slabs};
}

static inline Matrix matrix_conjugated(Matrix A)
{
    A.local = view_conjugated(A.local);
    return A;
}

/* A or its transpose, whichever is distributed by rows. */
static inline Matrix matrix_by_rows(Matrix A)
{
    return A.is_distributed_by_columns ? matrix_transposed(A) : A;
}

static inline Layout matrix_row_layout(Matrix A)
{
    return A.is_distributed_by_columns ? LAYOUT_WHOLE : A.layout;
}

static inline Layout matrix_column_layout(Matrix A)
{
    return A.is_distributed_by_columns ? A.layout : LAYOUT_WHOLE;
}

/* This rank's share of the given global rows and columns. */
static inline View matrix_sub(Matrix A, Range rows, Range columns)
{
    return view_sub(A.local, layout_local_range(matrix_row_layout(A), rows),
                    layout_local_range(matrix_column_layout(A), columns));
}

/* The first rows and columns. */
static inline Matrix matrix_leading(Matrix A, Index rows, Index columns)
{
    return (Matrix){matrix_sub(A, range(0, rows), range(0, columns)),
                    rows,
                    columns,
                    A.layout,
                    A.is_distributed_by_columns,
                    A.slabs};
}

/* The indices of block k, among `count` in all. */
static inline Range block_range(Matrix A, Index k, Index count)
{
    return range(index_min(k * A.layout.block, count), index_min((k + 1) * A.layout.block, count));
}

static inline Index matrix_block_count(Matrix A, Index count)
{
    return ceil_div(count, A.layout.block);
}
