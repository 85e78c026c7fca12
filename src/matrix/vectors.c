#include "matrix/vectors.h"

#include "file/tiling.h"
#include "local/entrywise/entries.h"
#include "matrix/slabs/iterator.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

void values_upload_through(Context *cx, const Scalar *values, View dense, View to)
{
    values_upload(cx, values, dense);
    local_copy(cx->bulk, dense, to);
}

void values_download_through(Context *cx, View from, View dense, Scalar *values)
{
    local_copy(cx->bulk, from, dense);
    values_download(cx, dense, values);
}

void share_of_values_upload(Context *cx, const Scalar *values, Index length, Layout layout, View to)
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
    queue_write(cx->bulk, to, converted);
    free(converted);
}

void share_of_values_download(Context *cx, View from, Layout layout, Index length, Scalar *values)
{
    const Index run = layout.ranks == 1 ? from.columns : layout.block;
    void *converted = allocate(cx->fault, from.rows * from.columns, type_size(from.type));
    if (from.columns < length || !converted)
        memset(values, 0, (size_t)(from.rows * length) * sizeof *values);
    if (!converted)
        return;
    queue_read(cx->bulk, from, converted);
    for (Index v = 0; v < from.rows; v++)
        for (Index start = 0; start < from.columns; start += run) {
            Scalar *own = values + v * length + layout_global_row(layout, start);
            for (Index i = 0; i < index_min(run, from.columns - start); i++)
                own[i] = scalar_get(from.type, converted, v * from.columns + start + i);
        }
    free(converted);
}

void values_upload(Context *cx, const Scalar *values, View to)
{
    share_of_values_upload(cx, values, to.columns, LAYOUT_WHOLE, to);
}

void values_download(Context *cx, View from, Scalar *values)
{
    share_of_values_download(cx, from, LAYOUT_WHOLE, from.columns, values);
}

View weights_upload(Context *cx, Workspace *work, ScalarType type, Layout layout, const double *weights,
                    Index count)
{
    const View to = workspace_take(work, type, 1, layout_rows_before(layout, count));
    Scalar *values = to.buffer ? allocate(cx->fault, count, sizeof *values) : NULL;
    for (Index i = 0; values && i < count; i++)
        values[i] = weights ? weights[i] : 1;
    if (values)
        share_of_values_upload(cx, values, count, layout, to);
    free(values);
    return to;
}

View list_upload(Context *cx, Workspace *work, const Index *list, Index count)
{
    const View to = workspace_take(work, TYPE_INDEX, 1, count);
    if (to.buffer)
        queue_write(cx->bulk, to, list);
    return to;
}

double largest_of(const double *values, Index count)
{
    double largest = 0;
    for (Index i = 0; i < count; i++)
        if (__builtin_expect(!(values[i] <= largest), 0)) /* as a branch, no entry waits for the one before */
            largest = larger(largest, values[i]);
    return largest;
}

double scale_to_one(double size, ScalarType type)
{
    const int limit = (type_is_double(type) ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    int exponent = isinf(size) ? limit : 0;
    if (isfinite(size))
        frexp(size, &exponent);
    return ldexp(1, (int)-index_max(-limit, index_min(limit, exponent)));
}

typedef struct {
    Index part, row_count, column_count; /* a count of 0 stands for ones */
    double weights[];
} Scaling;

static View upload_weights_of(Context *cx, Workspace *work, Slab slab, bool is_rows, const double *weights,
                              Index count)
{
    const Layout layout = is_rows ? matrix_row_layout(slab.matrix) : matrix_column_layout(slab.matrix);
    return count > 0 ? slab_share(slab, is_rows,
                                  weights_upload(cx, work, matrix_type(slab.matrix), layout, weights, count))
                     : NO_VIEW;
}

static void scale_slab(Context *cx, Slab slab, const void *arguments)
{
    const Scaling *scaling = arguments;
    Workspace work = workspace_on(cx->device);
    const View rows = upload_weights_of(cx, &work, slab, true, scaling->weights, scaling->row_count);
    const View columns = upload_weights_of(cx, &work, slab, false, scaling->weights + scaling->row_count,
                                           scaling->column_count);
    local_scale(cx->bulk, slab_view(slab),
                slab_mask(slab, matrix_mask(slab.matrix, (int)scaling->part, 0, 0)), rows, columns);
    workspace_release(&work);
}

static bool are_ones(const double *weights, Index count)
{
    for (Index i = 0; i < count; i++)
        if (weights[i] != 1)
            return false;
    return true;
}

void matrix_scale(Context *cx, Matrix A, int part, const double *row_weights, const double *column_weights)
{
    const Index rows = row_weights ? A.rows : 0, columns = column_weights ? A.columns : 0;
    if (are_ones(row_weights, rows) && are_ones(column_weights, columns))
        return;
    const size_t bytes = sizeof(Scaling) + (size_t)(rows + columns) * sizeof(double);
    Scaling *scaling = allocate(cx->fault, 1, bytes);
    if (!scaling)
        return;
    *scaling = (Scaling){part, rows, columns};
    for (Index i = 0; i < rows + columns; i++)
        scaling->weights[i] = i < rows ? row_weights[i] : column_weights[i - rows];
    matrix_edit(cx, A, (Edit){scale_slab, scaling, bytes, false});
    free(scaling);
}

static void fetch_own(Context *cx, Matrix A, Tile held, Tile all, Scalar *values)
{
    const View own = matrix_sub(A, held.rows, held.columns);
    Workspace work = workspace_on(cx->device);
    const View dense = workspace_take(&work, own.type, own.rows, own.columns);
    void *entries = allocate(cx->fault, own.rows * own.columns, type_size(own.type));
    local_copy(cx->bulk, own, dense);
    queue_read(cx->bulk, dense, entries);
    workspace_release(&work);

    const Layout down = matrix_row_layout(A), across = matrix_column_layout(A);
    const Index top = layout_rows_before(down, held.rows.begin),
                left = layout_rows_before(across, held.columns.begin);
    for (Index i = 0; entries && i < own.rows; i++) {
        Scalar *row = values + (layout_global_row(down, top + i) - all.rows.begin) * range_size(all.columns);
        for (Index j = 0; j < own.columns; j++)
            row[layout_global_row(across, left + j) - all.columns.begin] =
                scalar_get(own.type, entries, i * own.columns + j);
    }
    free(entries);
}

void matrix_fetch(Context *cx, Matrix A, Range rows, Range columns, Scalar *values)
{
    const Tile all = {rows, columns};
    memset(values, 0, (size_t)tile_size(all) * sizeof *values);
    SlabIterator iterator = slab_iterator(cx, A);
    iterator.rows = rows;
    iterator.columns = columns;
    while (slab_next(&iterator))
        fetch_own(cx, iterator.slab.matrix,
                  (Tile){range_intersection(rows, slab_rows(iterator.slab)),
                         range_intersection(columns, slab_columns(iterator.slab))},
                  all, values);
    comm_reduce_all(cx->comm, (double *)values, 2 * tile_size(all), REDUCE_SUM);
}

Index first_of_any_rank(Context *cx, Layout layout, Index local)
{
    double first = local < 0 || faulted(cx->fault) ? INFINITY : (double)layout_global_row(layout, local);
    comm_reduce_all(cx->comm, &first, 1, REDUCE_MIN);
    return isinf(first) ? -1 : (Index)first;
}

void matrix_set_column(Context *cx, Matrix A, Index column, const double *values)
{
    Workspace work = workspace_on(cx->device);
    local_copy(cx->bulk, view_transposed(weights_upload(cx, &work, matrix_type(A), A.layout, values, A.rows)),
               view_columns(A.local, range(column, column + 1)));
    workspace_release(&work);
}
