/* A view names a strided matrix inside a device buffer. Views are values, and own nothing. */
#pragma once

#include "base/scalar.h"

typedef struct Buffer Buffer;

typedef struct {
    Buffer *buffer; /* NULL after a fault; the shape stays valid */
    ScalarType type;
    Index offset, rows, columns, row_stride, column_stride; /* in elements */
    bool conjugated;                                        /* honoured where the view is read */
} View;

static inline View view_dense(Buffer *buffer, ScalarType type, Index rows, Index columns)
{
    return (View){buffer, type, 0, rows, columns, columns, 1, false};
}

static inline View view_rows(View view, Range rows)
{
    view.offset += rows.begin * view.row_stride;
    view.rows = range_size(rows);
    return view;
}

static inline View view_columns(View view, Range columns)
{
    view.offset += columns.begin * view.column_stride;
    view.columns = range_size(columns);
    return view;
}

static inline View view_sub(View view, Range rows, Range columns)
{
    return view_columns(view_rows(view, rows), columns);
}

static inline View view_transposed(View view)
{
    return (View){view.buffer, view.type,          view.offset,     view.columns,
                  view.rows,   view.column_stride, view.row_stride, view.conjugated};
}

static inline View view_conjugated(View view)
{
    view.conjugated = !view.conjugated;
    return view;
}

static inline View view_adjoint(View view)
{
    return view_conjugated(view_transposed(view));
}

/* A dense matrix of another shape, starting `skipped` elements into a dense view. */
static inline View view_reshaped(View view, Index skipped, Index rows, Index columns)
{
    return (View){view.buffer, view.type, view.offset + skipped, rows, columns, columns, 1, false};
}

/* The others are row-major, or have a single column. */
static inline bool view_is_column_major(View view)
{
    return view.column_stride != 1 && view.row_stride == 1;
}

static inline bool view_is_empty(View view)
{
    return view.rows == 0 || view.columns == 0;
}

static inline size_t view_bytes(View view)
{
    return (size_t)(view.rows * view.columns) * type_size(view.type);
}
