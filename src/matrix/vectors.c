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

static View put_weights(Context *cx, View to, Layout layout, const double *weights, Index count)
{
    Scalar *values = to.buffer ? allocate(cx->fault, count, sizeof *values) : NULL;
    for (Index i = 0; values && i < count; i++)
        values[i] = weights ? weights[i] : 1;
    if (values)
        upload_share(cx, values, count, layout, to);
    free(values);
    return to;
}

View(weights_upload)(Context *cx, Workspace *work, ScalarType type, Layout layout, const double *weights,
                     Index count)
{
    return put_weights(cx, workspace_take(work, type, 1, layout_rows_before(layout, count)), layout, weights,
                       count);
}

View(list_upload)(Context *cx, Workspace *work, const Index *list, Index count)
{
    const View to = workspace_take(work, TYPE_INDEX, 1, count);
    if (to.buffer)
        lane_write(cx->bulk, to, list);
    return to;
}

View weights_upload_named(Context *cx, const char *name, ScalarType type, Layout layout,
                          const double *weights, Index count)
{
    return put_weights(cx, lane_scratch(cx->bulk, name, type, 1, layout_rows_before(layout, count)), layout,
                       weights, count);
}

View list_upload_named(Context *cx, const char *name, const Index *list, Index count)
{
    const View to = lane_scratch(cx->bulk, name, TYPE_INDEX, 1, count);
    lane_write(cx->bulk, to, list);
    return to;
}

/* One side of a thin product: an entry for each row of A or for each column, dealt out as they are. */
typedef struct {
    Layout layout;
    Index length, held;
} Side;

static Side side_of(Matrix A, bool is_rows)
{
    return is_rows ? (Side){matrix_row_layout(A), A.rows, A.local.rows}
                   : (Side){matrix_column_layout(A), A.columns, A.local.columns};
}

void matrix_apply(Context *cx, Matrix A, Mask mask, Direction direction, const Scalar *x, Scalar *y)
{
    const Side in = side_of(A, direction == FOR_COLUMNS), out = side_of(A, direction == FOR_ROWS);
    Workspace work = workspace_on(cx->device);
    const View given = workspace_take(&work, matrix_type(A), THIN_VECTORS, in.held);
    const View product = workspace_take(&work, matrix_type(A), THIN_VECTORS, out.held);
    upload_share(cx, x, in.length, in.layout, given);
    local_apply(cx->bulk, A.local, mask, direction, given, product);
    download_share(cx, product, out.layout, out.length, y);
    workspace_release(&work);
    add_up(cx, y, THIN_VECTORS * out.length);
}

void matrix_norms(Context *cx, Matrix A, Mask mask, Direction direction, const double *weights, Norms norms)
{
    const Side in = side_of(A, direction == FOR_COLUMNS), out = side_of(A, direction == FOR_ROWS);
    Workspace work = workspace_on(cx->device);
    const View given =
        weights ? weights_upload(cx, &work, matrix_type(A), in.layout, weights, in.length) : NO_VIEW;
    const View found = workspace_take(&work, matrix_type(A), 2, out.held);
    local_norms(cx->bulk, A.local, mask, direction, given, found);

    Scalar *values = allocate(cx->fault, 2 * out.length, sizeof *values);
    if (values)
        download_share(cx, found, out.layout, out.length, values);
    for (Index i = 0; values && i < out.length; i++) {
        norms.largest[i] = creal(values[i]);
        norms.sums[i] = creal(values[out.length + i]);
    }
    free(values);
    workspace_release(&work);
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
    A = matrix_by_lines(A);
    Workspace work = workspace_on(cx->device);
    const View own = workspace_take(&work, matrix_type(A), 1, A.local.rows);
    local_take_diagonal(cx->bulk, A.local, row_map(A.layout, 0, 0), own);
    download_share(cx, own, A.layout, A.rows, diagonal);
    workspace_release(&work);
    for (Index i = 0; A.local.conjugated && i < A.rows; i++)
        diagonal[i] = conj(diagonal[i]);
    add_up(cx, diagonal, A.rows);
}

void matrix_fetch(Context *cx, Matrix A, Range rows, Range columns, Scalar *values)
{
    const Index width = range_size(columns);
    memset(values, 0, (size_t)(range_size(rows) * width) * sizeof *values);
    const View own = matrix_sub(A, rows, columns);
    Workspace work = workspace_on(cx->device);
    const View dense = workspace_take(&work, own.type, own.rows, own.columns);
    void *held = allocate(cx->fault, own.rows * own.columns, type_size(own.type));
    local_copy(cx->bulk, own, dense);
    lane_read(cx->bulk, dense, held);
    workspace_release(&work);

    const Layout down = matrix_row_layout(A), across = matrix_column_layout(A);
    const Index top = layout_rows_before(down, rows.begin), left = layout_rows_before(across, columns.begin);
    for (Index i = 0; held && i < own.rows; i++) {
        Scalar *row = values + (layout_global_row(down, top + i) - rows.begin) * width;
        for (Index j = 0; j < own.columns; j++)
            row[layout_global_row(across, left + j) - columns.begin] =
                scalar_get(own.type, held, i * own.columns + j);
    }
    free(held);
    add_up(cx, values, range_size(rows) * width);
}

static View side_weights(Context *cx, Workspace *work, Matrix A, bool is_rows, const double *weights)
{
    const Side side = side_of(A, is_rows);
    return weights ? weights_upload(cx, work, matrix_type(A), side.layout, weights, side.length) : NO_VIEW;
}

void matrix_scale(Context *cx, Matrix A, int part, const double *row_weights, const double *column_weights)
{
    Workspace work = workspace_on(cx->device);
    const View rows = side_weights(cx, &work, A, true, row_weights);
    const View columns = side_weights(cx, &work, A, false, column_weights);
    local_scale(cx->bulk, A.local, matrix_mask(A, part, 0, 0), rows, columns);
    workspace_release(&work);
}

Index first_of_any_rank(Context *cx, Layout layout, Index local)
{
    double first = local < 0 || faulted(cx->fault) ? INFINITY : (double)layout_global_row(layout, local);
    comm_reduce_all(cx->comm, &first, 1, REDUCE_MIN);
    return isinf(first) ? -1 : (Index)first;
}

bool matrix_find_nonfinite(Context *cx, Matrix A, int part, Index *row, Index *column)
{
    *row = first_of_any_rank(cx, matrix_row_layout(A),
                             local_find_nonfinite_row(cx->bulk, A.local, matrix_mask(A, part, 0, 0)));
    if (*row < 0)
        return false;
    const View line = matrix_sub(A, range(*row, *row + 1), range(0, A.columns));
    const Index along = local_find_nonfinite_row(cx->bulk, view_transposed(line),
                                                 mask_transposed(matrix_mask(A, part, *row, 0)));
    *column = index_max(first_of_any_rank(cx, matrix_column_layout(A), along), 0);
    return true;
}
