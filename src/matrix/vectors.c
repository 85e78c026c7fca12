#include "matrix/vectors.h"

#include "local/entries.h"

#include <stdlib.h>
#include <string.h>

/* The columns of `to` get the layout's share of each of its rows of `length` values. */
static void upload_share(Context *cx, const Scalar *values, Index length, Layout layout, View to)
{
    const Index run = layout.ranks == 1 ? to.columns : layout.block;
    void *converted = allocate(cx->fault, to.rows * to.columns, type_size(to.type));
    if (!converted)
        return;
    for (Index v = 0; v < to.rows; v++)
        for (Index start = 0; start < to.columns; start += run) {
            const Scalar *own = values + v * length + layout_global_row(layout, start);
            for (Index i = 0; i < index_min(run, to.columns - start); i++)
                scalar_put(to.type, converted, v * to.columns + start + i, own[i]);
        }
    lane_write(cx->bulk, to, converted);
    free(converted);
}

static void download_share(Context *cx, View from, Layout layout, Index length, Scalar *values)
{
    const Index run = layout.ranks == 1 ? from.columns : layout.block;
    void *converted = allocate(cx->fault, from.rows * from.columns, type_size(from.type));
    if (from.columns < length || !converted)
        memset(values, 0, (size_t)(from.rows * length) * sizeof *values);
    if (!converted)
        return;
    lane_read(cx->bulk, from, converted);
    for (Index v = 0; v < from.rows; v++)
        for (Index start = 0; start < from.columns; start += run) {
            Scalar *own = values + v * length + layout_global_row(layout, start);
            for (Index i = 0; i < index_min(run, from.columns - start); i++)
                own[i] = scalar_get(from.type, converted, v * from.columns + start + i);
        }
    free(converted);
}

static void add_up(Context *cx, Scalar *values, Index count)
{
    comm_reduce_all(cx->comm, (double *)values, 2 * count, REDUCE_SUM);
}

void values_upload(Context *cx, const Scalar *values, View to)
{
    upload_share(cx, values, to.columns, LAYOUT_WHOLE, to);
}

void values_download(Context *cx, View from, Scalar *values)
{
    download_share(cx, from, LAYOUT_WHOLE, from.columns, values);
}

View weights_upload(Context *cx, const char *name, ScalarType type, Layout layout, const double *weights,
                    Index count)
{
    const View to = lane_scratch(cx->bulk, name, type, 1, layout_rows_before(layout, count));
    Scalar *values = allocate(cx->fault, count, sizeof *values);
    for (Index i = 0; values && i < count; i++)
        values[i] = weights ? weights[i] : 1;
    if (values)
        upload_share(cx, values, count, layout, to);
    free(values);
    return to;
}

View list_upload(Context *cx, const char *name, const Index *list, Index count)
{
    const View to = lane_scratch(cx->bulk, name, TYPE_INDEX, 1, count);
    lane_write(cx->bulk, to, list);
    return to;
}

/* One side of a thin product: an entry for each row of A, dealt out as they are, or for each column. */
typedef struct {
    Layout layout;
    Index length, held;
} Side;

static Side side_of(Matrix A, bool is_rows)
{
    return is_rows ? (Side){A.layout, A.rows, A.local.rows} : (Side){LAYOUT_WHOLE, A.columns, A.columns};
}

void matrix_apply(Context *cx, Matrix A, Mask mask, Direction direction, const Scalar *x, Scalar *y)
{
    const Side in = side_of(A, direction == FOR_COLUMNS), out = side_of(A, direction == FOR_ROWS);
    const View given = lane_scratch(cx->bulk, "thin in", matrix_type(A), THIN_VECTORS, in.held);
    const View product = lane_scratch(cx->bulk, "thin out", matrix_type(A), THIN_VECTORS, out.held);
    upload_share(cx, x, in.length, in.layout, given);
    local_apply(cx->bulk, A.local, mask, direction, given, product);
    download_share(cx, product, out.layout, out.length, y);
    add_up(cx, y, THIN_VECTORS * out.length);
}

void matrix_norms(Context *cx, Matrix A, Mask mask, Direction direction, const double *weights, Norms norms)
{
    const Side in = side_of(A, direction == FOR_COLUMNS), out = side_of(A, direction == FOR_ROWS);
    const View given =
        weights ? weights_upload(cx, "thin in", matrix_type(A), in.layout, weights, in.length) : NO_VIEW;
    const View found = lane_scratch(cx->bulk, "thin out", matrix_type(A), 2, out.held);
    local_norms(cx->bulk, A.local, mask, direction, given, found);

    Scalar *values = allocate(cx->fault, 2 * out.length, sizeof *values);
    if (values)
        download_share(cx, found, out.layout, out.length, values);
    for (Index i = 0; values && i < out.length; i++) {
        norms.largest[i] = creal(values[i]);
        norms.sums[i] = creal(values[out.length + i]);
    }
    free(values);
    comm_reduce_all(cx->comm, norms.largest, out.length, REDUCE_MAX);
    comm_reduce_all(cx->comm, norms.sums, out.length, REDUCE_SUM);
}

double largest_of(const double *values, Index count)
{
    double largest = 0;
    for (Index i = 0; i < count; i++)
        largest = larger(largest, values[i]);
    return largest;
}

void matrix_diagonal(Context *cx, Matrix A, Scalar *diagonal)
{
    const View own = lane_scratch(cx->bulk, "thin out", matrix_type(A), 1, A.local.rows);
    local_take_diagonal(cx->bulk, A.local, row_map(A.layout, 0, 0), own);
    download_share(cx, own, A.layout, A.rows, diagonal);
    add_up(cx, diagonal, A.rows);
}

void matrix_fetch(Context *cx, Matrix A, Range rows, Range columns, Scalar *values)
{
    const Index width = range_size(columns);
    memset(values, 0, (size_t)(range_size(rows) * width) * sizeof *values);
    for (Index i = rows.begin; i < rows.end; i++)
        if (layout_owns(A.layout, i))
            values_download(cx, matrix_sub(A, range(i, i + 1), columns), values + (i - rows.begin) * width);
    add_up(cx, values, range_size(rows) * width);
}

void matrix_scale(Context *cx, Matrix A, int part, const double *row_weights, const double *column_weights)
{
    const ScalarType type = matrix_type(A);
    const View rows = weights_upload(cx, "thin in", type, A.layout, row_weights, A.rows);
    const View columns = weights_upload(cx, "thin out", type, LAYOUT_WHOLE, column_weights, A.columns);
    local_scale(cx->bulk, A.local, matrix_mask(A, part, 0, 0), rows, columns);
}

bool matrix_find_nonfinite(Context *cx, Matrix A, int part, Index *row, Index *column)
{
    const Index local = local_find_nonfinite_row(cx->bulk, A.local, matrix_mask(A, part, 0, 0));
    double first = local < 0 || faulted(cx->fault) ? INFINITY : (double)layout_global_row(A.layout, local);
    comm_reduce_all(cx->comm, &first, 1, REDUCE_MIN);
    if (isinf(first))
        return false;

    *row = (Index)first;
    const Index skipped = part & PART_BELOW ? 0 : *row;
    const View line = matrix_sub(A, range(*row, *row + 1), range(skipped, A.columns));
    double along = (double)local_find_nonfinite_row(cx->bulk, view_transposed(line), MASK_ALL);
    comm_reduce_all(cx->comm, &along, 1, REDUCE_MAX);
    *column = skipped + (Index)along;
    return true;
}
