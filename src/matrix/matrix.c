#include "matrix/matrix.h"

#include "matrix/slabs/out_of_core.h"

enum { LONG_ROW_BYTES = 2048, ROW_ALIGNMENT = 128, CACHE_PERIOD = 1024 };

static View create_view(Context *cx, ScalarType type, Index rows, Index columns, Index stride)
{
    View view = view_dense(NULL, type, rows, columns);
    view.row_stride = stride;
    size_t bytes;
    if (__builtin_mul_overflow(rows, stride, &bytes) ||
        __builtin_mul_overflow(bytes, type_size(type), &bytes))
        bytes = SIZE_MAX;
    view.buffer = buffer_create(cx->device, bytes);
    return view;
}

static Matrix create(Context *cx, ScalarType type, Index rows, Index columns, Index block, Index stride)
{
    const Layout layout = {block, comm_size(cx->comm), comm_rank(cx->comm)};
    return (Matrix){create_view(cx, type, layout_rows_before(layout, rows), columns, stride),
                    rows,
                    columns,
                    layout,
                    false,
                    NULL};
}

Index matrix_padded_stride(ScalarType type, Index columns)
{
    const Index size = (Index)type_size(type);
    if (columns < LONG_ROW_BYTES / size)
        return columns;
    const Index aligned = round_up(columns, ROW_ALIGNMENT / size);
    return aligned % (CACHE_PERIOD / size) == 0 ? aligned + ROW_ALIGNMENT / size : aligned;
}

Matrix matrix_create(Context *cx, ScalarType type, Index rows, Index columns, Index block)
{
    return create(cx, type, rows, columns, block, matrix_padded_stride(type, columns));
}

Matrix matrix_create_dense(Context *cx, ScalarType type, Index rows, Index columns, Index block)
{
    return create(cx, type, rows, columns, block, columns);
}

Matrix matrix_create_by_columns(Context *cx, ScalarType type, Index rows, Index columns, Index block)
{
    const Layout layout = {block, comm_size(cx->comm), comm_rank(cx->comm)};
    const Index held = layout_rows_before(layout, columns);
    /* With a stride of 1 both ways, the view's transpose would pass for row-major. */
    const View local = create_view(cx, type, rows, held, index_max(matrix_padded_stride(type, held), 2));
    return (Matrix){local, rows, columns, layout, true, NULL};
}

Matrix matrix_shape(const Context *cx, ScalarType type, Index rows, Index columns, Index block,
                    bool is_distributed_by_columns)
{
    const Layout layout = {block, comm_size(cx->comm), comm_rank(cx->comm)};
    View local = is_distributed_by_columns
                     ? view_dense(NULL, type, rows, layout_rows_before(layout, columns))
                     : view_dense(NULL, type, layout_rows_before(layout, rows), columns);
    local.row_stride = index_max(local.row_stride, 1 + is_distributed_by_columns);
    return (Matrix){local, rows, columns, layout, is_distributed_by_columns, NULL};
}

void matrix_destroy(Matrix *matrix)
{
    buffer_destroy(matrix->local.buffer);
    slabs_destroy(matrix->slabs);
    *matrix = (Matrix){0};
}
