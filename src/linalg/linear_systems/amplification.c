/* With U the pivot columns, a column r has the coefficients x = U^-1 r. For random y of those columns'
 * sizes, the solution of w^T U = y^T gives the size of the terms: it is about y^T x = w^T r. */
#include "linalg/linear_systems/amplification.h"

#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Context *cx;
    Matrix R;
    const Pivots *pivots;
    const Scalar *y;
    Doubt doubt;
    Scalar *w;           /* THIN_VECTORS entries for each pivot */
    Scalar *sums, *leaf; /* of a block of columns: w^T r so far, and its pivots' rows */
    View on_device, dense;
} Estimate;

/* Local, for the owner of these columns, whose pivots are in these rows. */
static void gather_block(const Estimate *e, Range rows, Range columns)
{
    const Index width = range_size(columns);
    const View sums = view_reshaped(e->dense, 0, THIN_VECTORS, width);
    if (rows.begin > 0) {
        local_apply(e->cx->bulk, matrix_sub(e->R, range(0, rows.begin), columns), MASK_ALL, FOR_COLUMNS,
                    view_columns(e->on_device, range(0, rows.begin)), sums);
        values_download(e->cx, sums, e->sums);
    } else {
        memset(e->sums, 0, (size_t)(THIN_VECTORS * width) * sizeof *e->sums);
    }
    if (range_size(rows) > 0)
        values_download_through(e->cx, matrix_sub(e->R, rows, columns),
                                view_reshaped(e->dense, 0, range_size(rows), width), e->leaf);
}

static void substitute_in_block(const Estimate *e, Range rows, Range columns)
{
    const Index width = range_size(columns), rank = e->pivots->rank;
    for (Index at = 0, row = rows.begin; at < width; at++) {
        const Index j = columns.begin + at;
        double amplification = 0;
        for (int v = 0; v < THIN_VECTORS; v++)
            amplification = larger(amplification, scalar_modulus(e->sums[v * width + at]));
        e->doubt.limits[j] = fmin(e->doubt.error * amplification, e->doubt.ceilings[j]);
        if (row == rows.end || e->pivots->columns[row] != j)
            continue;
        const Scalar pivot = e->pivots->candidates[j], *entries = e->leaf + (row - rows.begin) * width;
        for (int v = 0; v < THIN_VECTORS && scalar_modulus(pivot) > e->doubt.limits[j]; v++) {
            Scalar *sums = e->sums + v * width;
            const Scalar w = e->w[v * rank + row] =
                (e->y[v * e->R.rows + row] * e->doubt.sizes[j] - sums[at]) / pivot;
            for (Index later = at + 1; later < width; later++)
                sums[later] += w * entries[later];
        }
        row++;
    }
}

static Status sweep_blocks(const Estimate *e)
{
    const Matrix R = e->R;
    const Index rank = e->pivots->rank;
    Range rows = {0, 0};
    for (Index k = 0; k < matrix_block_count(R, R.columns); k++) {
        const Range columns = block_range(R, k, R.columns);
        for (rows.begin = rows.end; rows.end < rank && e->pivots->columns[rows.end] < columns.end;)
            rows.end++;
        if (layout_owns(R.layout, columns.begin)) {
            gather_block(e, rows, columns);
            substitute_in_block(e, rows, columns);
        }
        const int owner = layout_owner(R.layout, columns.begin);
        comm_broadcast(e->cx->comm, e->doubt.limits + columns.begin,
                       (size_t)range_size(columns) * sizeof(double), owner);
        if (range_size(rows) > 0) {
            comm_broadcast(e->cx->comm, e->w, (size_t)(THIN_VECTORS * rank) * sizeof *e->w, owner);
            values_upload(e->cx, e->w, e->on_device);
        }
        TRY(agree(e->cx));
    }
    return STATUS_OK;
}

Status estimate_amplification(Context *cx, Matrix R, const Pivots *pivots, const Scalar *probes, Doubt doubt)
{
    const Index width = index_min(R.layout.block, R.columns), height = index_min(width, pivots->rank);
    Workspace work = workspace_on(cx->device);
    Estimate e = {cx,     R,     pivots,
                  probes, doubt, .w = allocate(cx->fault, THIN_VECTORS * pivots->rank, sizeof(Scalar))};
    e.sums = allocate(cx->fault, THIN_VECTORS * width, sizeof(Scalar));
    e.leaf = allocate(cx->fault, height * width, sizeof(Scalar));
    e.on_device = workspace_take(&work, matrix_type(R), THIN_VECTORS, pivots->rank);
    e.dense = workspace_take(&work, matrix_type(R), index_max(height, THIN_VECTORS), width);
    if (agree(cx) == STATUS_OK && e.w && e.sums && e.leaf)
        sweep_blocks(&e);
    free(e.w);
    free(e.sums);
    free(e.leaf);
    workspace_release(&work);
    return agree(cx);
}
