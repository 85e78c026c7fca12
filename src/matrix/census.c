#include "matrix/census.h"

#include "local/reduction/census.h"
#include "runtime/admission.h"

#include <string.h>

/* Of a patch: the totals of a long, thin one would dwarf it. Counts so small are exact in every type. */
enum { LONGEST_SIDE = 1 << 17 };

Index census_spare_entries(Index rows, Index columns)
{
    return local_census_totals(index_min(rows, LONGEST_SIDE), index_min(columns, LONGEST_SIDE));
}

static bool has_host_products(const Census *census, CensusLines lines)
{
    return lines.products && !census->are_held;
}

static void clear_lines(const Census *census, CensusLines lines, Index count, bool has_norms)
{
    if (has_host_products(census, lines))
        memset(lines.products, 0, (size_t)(THIN_VECTORS * count) * sizeof *lines.products);
    double *const norms[] = {lines.norms.largest, lines.norms.sums, lines.counts};
    for (size_t k = 0; has_norms && k < COUNT_OF(norms); k++)
        memset(norms[k], 0, (size_t)count * sizeof(double));
}

static void begin(Census *census, Matrix A)
{
    if (census->has_begun)
        return;
    clear_lines(census, census->rows, A.rows, true);
    clear_lines(census, census->columns, A.columns, !census->is_hermitian);
    memset(census->diagonal, 0, (size_t)index_min(A.rows, A.columns) * sizeof *census->diagonal);
    census->threshold = INFINITY;
    census->has_begun = true;
}

/* Some totals, as they have reached the host. */
typedef struct {
    View view;
    RowMap map;
    const char *values;
} Arrived;

/* The next lines that stand side by side: where they begin among the totals, and in the matrix. */
typedef struct {
    Index first, place, count;
} Run;

static bool next_run(Arrived lines, Index limit, Run *run)
{
    const Layout layout = lines.map.layout;
    const Index first = run->first + run->count, own = lines.map.first + first,
                rest = lines.view.columns - first;
    const Index place = layout_global_row(layout, own);
    const Index count = layout.ranks == 1 ? rest : index_min(rest, layout.block - own % layout.block);
    *run = (Run){first, place, index_min(count, limit - place)};
    return run->count > 0;
}

static const void *values_of(Arrived arrived, Index row, Run run)
{
    const View view = arrived.view;
    return arrived.values + (size_t)(view.offset + row * view.columns + run.first) * type_size(view.type);
}

static void add_run(ScalarType type, const void *values, Index count, bool conjugates, Scalar *sums)
{
    if (type == TYPE_FLOAT64)
        for (Index i = 0; i < count; i++)
            sums[i] += ((const double *)values)[i];
    else
        for (Index i = 0; i < count; i++)
            sums[i] += conjugates ? conj(scalar_get(type, values, i)) : scalar_get(type, values, i);
}

static void add_scalars(Arrived arrived, Index row, bool conjugates, Index length, Scalar *sums)
{
    for (Run run = {0}; next_run(arrived, length, &run);)
        add_run(arrived.view.type, values_of(arrived, row, run), run.count, conjugates, sums + run.place);
}

static void add_products(Arrived arrived, Index row, bool conjugates, Index length, Scalar *products)
{
    for (int v = 0; products && v < THIN_VECTORS; v++)
        add_scalars(arrived, row + v, conjugates, length, products + v * length);
}

static void add_norms(Arrived arrived, Index length, CensusLines lines)
{
    const ScalarType type = arrived.view.type;
    const Index parts = type_is_complex(type) ? 2 : 1;
    const bool is_double = type_is_double(type);
    for (Run run = {0}; next_run(arrived, length, &run);) {
        const void *largest = values_of(arrived, CENSUS_LARGEST, run),
                   *sums = values_of(arrived, CENSUS_SUM, run),
                   *counts = values_of(arrived, CENSUS_COUNT, run);
        for (Index i = 0, at = run.place; i < run.count; i++, at++) {
            const double size = real_at(is_double, largest, parts * i);
            lines.norms.largest[at] = size > lines.norms.largest[at] ? size : lines.norms.largest[at];
            lines.norms.sums[at] += real_at(is_double, sums, parts * i);
            lines.counts[at] += real_at(is_double, counts, parts * i);
        }
    }
}

/* Until the end, the columns' products of a Hermitian census are those of the lower triangle. */
static void add_all_products(Census *census, Matrix A, Arrived rows, Arrived columns)
{
    enum { BEFORE = 0, AFTER = THIN_VECTORS };
    const bool conjugates = A.local.conjugated;
    if (!census->is_hermitian) {
        add_products(rows, 0, conjugates, A.rows, census->rows.products);
        add_products(columns, 0, conjugates, A.columns, census->columns.products);
        return;
    }
    add_products(rows, AFTER, conjugates, A.rows, census->rows.products);
    add_products(columns, BEFORE, !conjugates, A.rows, census->rows.products);
    add_products(rows, BEFORE, conjugates, A.rows, census->columns.products);
    add_products(columns, AFTER, !conjugates, A.rows, census->columns.products);
}

static void add_totals(Census *census, Matrix A, CensusTotals totals, const char *values)
{
    const ScalarType type = matrix_type(A);
    const LineTotals rows = totals.rows, columns = totals.columns;
    census->threshold = fmin(census->threshold, creal(scalar_get(type, values, totals.threshold.offset)));
    add_scalars((Arrived){totals.diagonal, totals.diagonal_map, values}, 0, A.local.conjugated,
                index_min(A.rows, A.columns), census->diagonal);
    add_norms((Arrived){rows.norms, rows.map, values}, A.rows, census->rows);
    if (!census->is_hermitian)
        add_norms((Arrived){columns.norms, columns.map, values}, A.columns, census->columns);
    for (Index i = 0; i < totals.gaps.rows * totals.gaps.columns; i++)
        census->gaps[i] = creal(scalar_get(type, values, totals.gaps.offset + i));
    if (!census->are_held)
        add_all_products(census, A, (Arrived){rows.products, rows.map, values},
                         (Arrived){columns.products, columns.map, values});
}

static void add_patch(Context *cx, Census *census, Matrix A, Patch patch, CensusKind kind, double bytes)
{
    Workspace work = workspace_on(cx->device);
    const CensusTotals totals = local_census(cx->bulk, &work, bytes, patch, kind);
    /* The host's first touch of its pages takes a good part of a pass, so it comes while the device works. */
    device_flush(cx->device);
    if (!census->has_begun)
        memset(census->spare, 0, view_bytes(totals.for_host));
    begin(census, A);
    queue_read(cx->bulk, totals.for_host, census->spare);
    add_totals(census, A, totals, census->spare);
    workspace_release(&work);
}

void census_add_slab(Context *cx, Census *census, Slab slab)
{
    const Matrix A = slab.matrix;
    const View own = slab_view(slab);
    const RowMap down = row_map(matrix_row_layout(A), slab_rows(slab).begin, 0),
                 across = row_map(matrix_column_layout(A), slab_columns(slab).begin, 0);
    Workspace work = workspace_on(cx->device);
    const View x = slab_share(slab, false, census->x);
    const View weights =
        census->weights
            ? slab_share(slab, true,
                         weights_upload(cx, &work, own.type, down.layout, census->weights, A.rows))
            : NO_VIEW;
    const double bytes = fmin(context_free_bytes(cx), context_largest_buffer(cx));
    Index side = index_min(index_max(own.rows, own.columns), LONGEST_SIDE);
    while (side > 1 && local_census_bytes(own.type, side) > bytes)
        side = ceil_div(side, 2);
    census->are_held = !view_is_empty(census->held) && side == A.rows;
    for (Index top = 0; top < own.rows; top += side)
        for (Index left = 0; left < own.columns && !faulted(cx->fault); left += side) {
            const Range rows = range(top, index_min(top + side, own.rows)),
                        columns = range(left, index_min(left + side, own.columns));
            const Patch patch = {view_sub(own, rows, columns),
                                 {down.layout, down.first + top, 0},
                                 {across.layout, across.first + left, 0}};
            const CensusKind kind = {census->is_hermitian,
                                     census->weights ? view_columns(x, columns) : NO_VIEW,
                                     census->weights ? view_columns(weights, rows) : NO_VIEW,
                                     census->are_held ? census->held : NO_VIEW};
            add_patch(cx, census, A, patch, kind, bytes);
        }
    workspace_release(&work);
}

/* Joins the ranks' lines, and gives them their diagonal entries. */
static void finish_lines(Context *cx, Census *census, CensusLines lines, Index count, Index diagonal_length)
{
    comm_reduce_all(cx->comm, lines.norms.largest, count, REDUCE_MAX);
    comm_reduce_all(cx->comm, lines.norms.sums, count, REDUCE_SUM);
    comm_reduce_all(cx->comm, lines.counts, count, REDUCE_SUM);
    double off_diagonal = 0;
    bool is_finite = census->is_finite;
    for (Index i = 0; i < count; i++) {
        const double size = i < diagonal_length ? scalar_modulus(census->diagonal[i]) : 0;
        off_diagonal = lines.norms.largest[i] > off_diagonal ? lines.norms.largest[i] : off_diagonal;
        lines.norms.largest[i] = larger(lines.norms.largest[i], size);
        lines.norms.sums[i] += size;
        lines.counts[i] += size > census->threshold;
        is_finite &= isfinite(lines.norms.sums[i]) != 0;
    }
    census->largest_off_diagonal = off_diagonal;
    census->is_finite = is_finite;
}

static void conjugate_into(const Scalar *values, Index count, Scalar *conjugates)
{
    for (Index at = 0; at < count; at++)
        conjugates[at] = conj(values[at]);
}

static void fold_sides(Census *census, Matrix A)
{
    const double rounding = CENSUS_HIDDEN_ROUNDINGS * type_epsilon(matrix_type(A));
    const Scalar *upper = census->rows.products, *lower = census->columns.products;
    for (Index i = 0; i < A.rows; i++) {
        double widest = 0;
        for (Index at = i; at < THIN_VECTORS * A.rows; at += A.rows)
            widest =
                larger(widest, scalar_modulus(upper[at] - lower[at]) + rounding * scalar_modulus(upper[at]));
        census->gaps[i] = widest;
    }
    conjugate_into(upper, THIN_VECTORS * A.rows, census->columns.products);
}

void census_fetch_products(Context *cx, View held, Scalar *of_rows, Scalar *of_columns)
{
    values_download(cx, view_rows(held, range(0, THIN_VECTORS)), of_rows);
    if (held.rows > THIN_VECTORS)
        values_download(cx, view_rows(held, range(THIN_VECTORS, held.rows)), of_columns);
    else
        conjugate_into(of_rows, THIN_VECTORS * held.columns, of_columns);
}

void census_finish(Context *cx, Census *census, Matrix A)
{
    const Index shorter = index_min(A.rows, A.columns);
    begin(census, A);
    comm_reduce_all(cx->comm, &census->threshold, 1, REDUCE_MIN);
    comm_reduce_all(cx->comm, (double *)census->diagonal, 2 * shorter, REDUCE_SUM);
    comm_reduce_all(cx->comm, (double *)census->rows.products, 2 * THIN_VECTORS * A.rows, REDUCE_SUM);
    if (census->columns.products)
        comm_reduce_all(cx->comm, (double *)census->columns.products, 2 * THIN_VECTORS * A.columns,
                        REDUCE_SUM);
    if (census->is_hermitian && has_host_products(census, census->columns))
        fold_sides(census, A);
    census->is_finite = true;
    finish_lines(cx, census, census->rows, A.rows, shorter);
    if (!census->is_hermitian)
        finish_lines(cx, census, census->columns, A.columns, shorter);
    census->is_finite = !comm_any(cx->comm, !census->is_finite);
    census->has_begun = false;
}
