#include "operand/covariance.h"

#include "device/workspace.h"
#include "matrix/diagonal.h"
#include "runtime/admission.h"

#include <math.h>
#include <stdlib.h>

/* The most on the device at once, for the rows and for the columns: a grid's height is limited. */
enum { BATCH_POINTS = 1 << 16 };

typedef struct {
    View down, across, factors;
} Batches;

/* A point's coordinates, and then their remainders if any point has them. */
static Index point_size(const Covariance *K)
{
    return K->dimension * (K->of_rows.remainders || K->of_columns.remainders ? 2 : 1);
}

static double remainder_at(Points points, Index at)
{
    return points.remainders ? points.remainders[at] : 0;
}

static Index batch_size(const Covariance *K, Index count, Index coordinates)
{
    const Index limit = index_min(coordinates / point_size(K), BATCH_POINTS);
    return round_up(index_max(index_min(count, limit), 1), COVARIANCE_ROWS);
}

static Batches batches_take(Workspace *work, ScalarType type, const Covariance *K, View A, Index coordinates)
{
    Batches batches;
    batches.down = workspace_take(work, type, point_size(K), batch_size(K, A.rows, coordinates / 2));
    batches.across = workspace_take(work, type, point_size(K), batch_size(K, A.columns, coordinates / 2));
    batches.factors = workspace_take(work, type, 1, K->dimension + 1);
    return batches;
}

double covariance_workspace_bytes(const Context *cx, const Covariance *K)
{
    Workspace work = WORKSPACE_MEASURED;
    batches_take(&work, coordinate_type(cx->device), K, NO_VIEW, 0);
    return work.bytes;
}

/* The points that are number `held` among those that the layout owns become the columns of `to`. */
static void upload_points(Context *cx, Points points, Index dimension, Layout layout, Range held, View to)
{
    void *values = allocate(cx->fault, to.rows * to.columns, type_size(to.type));
    for (Index i = 0; values && i < range_size(held); i++) {
        const Index first = layout_global_row(layout, held.begin + i) * dimension;
        for (Index c = 0; c < to.rows; c++)
            scalar_put(to.type, values, c * to.columns + i,
                       c < dimension ? points.coordinates[first + c]
                                     : remainder_at(points, first + c - dimension));
    }
    queue_write(cx->bulk, to, values);
    free(values);
}

static void upload_factors(Context *cx, const Covariance *K, View to)
{
    void *values = allocate(cx->fault, to.columns, type_size(to.type));
    for (Index c = 0; values && c < to.columns; c++)
        scalar_put(to.type, values, c, c < K->dimension ? 1 / K->lengths[c] : K->variance);
    queue_write(cx->bulk, to, values);
    free(values);
}

/* The first rows, as many as take a moment: a request to stop waits for a batch. An entry's function counts
 * for some dozens of coordinates. */
static View rows_of_one_batch(const Context *cx, const Covariance *K, View A)
{
    enum { FUNCTION_COST = 32 };
    const Index budget = (Index)1 << (device_info(cx->device)->is_gpu ? 38 : 29);
    const Index rows = ceil_div(budget, index_max(A.columns, 1) * (K->dimension + FUNCTION_COST));
    return view_rows(A, range(0, index_min(rows, A.rows)));
}

static Status make_entries(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    const Covariance *K = (const Covariance *)source;
    const Points down = transposed ? K->of_columns : K->of_rows,
                 across = transposed ? K->of_rows : K->of_columns;
    const Range held = layout_local_range(into.layout, rows);
    const View mine = matrix_sub(into, rows, range(0, into.columns));
    if (type_is_complex(source->info.type) && K->diagonal && !type_is_complex(mine.type))
        fault_set(cx->fault, STATUS_INPUT, "%s has a complex diagonal, which %s would drop; use --type %s",
                  source->info.name, type_name(mine.type), type_name(type_complex(mine.type)));

    Workspace work = workspace_on(cx->device);
    const Batches batches =
        batches_take(&work, coordinate_type(cx->device), K, rows_of_one_batch(cx, K, mine),
                     context_tile_entries(cx, sizeof(double)));
    upload_factors(cx, K, batches.factors);
    for (Index left = 0; left < mine.columns; left += batches.across.columns) {
        const Range columns = range(left, index_min(left + batches.across.columns, mine.columns));
        upload_points(cx, across, K->dimension, LAYOUT_WHOLE, columns, batches.across);
        for (Index top = 0; top < mine.rows; top += batches.down.columns) {
            const Range band = range(top, index_min(top + batches.down.columns, mine.rows));
            upload_points(cx, down, K->dimension, into.layout,
                          range(held.begin + band.begin, held.begin + band.end), batches.down);
            local_covariance(cx->bulk, K->kind, batches.down, batches.across, batches.factors,
                             view_sub(mine, band, columns));
        }
    }
    workspace_release(&work);
    if (K->diagonal)
        slab_add_diagonal(cx, (Slab){into, rows}, K->diagonal);
    return agree(cx);
}

static void close_covariance(Source *source)
{
    Covariance *K = (Covariance *)source;
    if (K->of_columns.coordinates != K->of_rows.coordinates)
        free(K->of_columns.coordinates);
    if (K->of_columns.remainders != K->of_rows.remainders)
        free(K->of_columns.remainders);
    free(K->of_rows.remainders);
    free(K->of_rows.coordinates);
    free(K->lengths);
    free(K->diagonal);
    labels_destroy(&K->row_labels);
    labels_destroy(&K->column_labels);
    free(K);
}

Covariance *covariance_create(Fault *fault)
{
    static const SourceKind kind = {.load = make_entries, .close = close_covariance};
    Covariance *K = allocate(fault, 1, sizeof *K);
    if (K)
        K->source = (Source){.kind = &kind, .info.is_computed = true};
    return K;
}

long double covariance_entry(const Covariance *K, Index row, Index column)
{
    const Points X = K->of_rows, Y = K->of_columns;
    long double r_squared = 0;
    for (Index c = 0; c < K->dimension; c++) {
        const Index i = row * K->dimension + c, j = column * K->dimension + c;
        const long double step = ((long double)X.coordinates[i] - Y.coordinates[j] +
                                  ((long double)remainder_at(X, i) - remainder_at(Y, j))) /
                                 K->lengths[c];
        r_squared += step * step;
    }
    const long double r = sqrtl(fminl(r_squared, 1e6L));
    switch (K->kind) {
    case COVARIANCE_GAUSSIAN:
        return K->variance * expl(-r_squared / 2);
    case COVARIANCE_MATERN32:
        return K->variance * (1 + sqrtl(3) * r) * expl(-sqrtl(3) * r);
    case COVARIANCE_MATERN52:
        return K->variance * (1 + sqrtl(5) * r + 5 * r * r / 3) * expl(-sqrtl(5) * r);
    default:
        return K->variance * expl(-r);
    }
}
