#include "local/reduction/census.h"

#include "local/launch.h"

#include <math.h>

enum { MOST_TOTALS = 2 * THIN_VECTORS + CENSUS_NORMS, TALLEST_TILE = 512 };

/* The matrix goes in bands of rows, so that the tiles' parts of its lines take little memory. */
typedef struct {
    Index height, band; /* of a tile, and the rows of one launch */
    Index row_parts, column_parts;
} Tiles;

static Tiles tiles_of(Index height, Index band, Index columns)
{
    return (Tiles){height, band, (ceil_div(columns, CENSUS_STRIP) + 1) * CENSUS_FIELDS,
                   (ceil_div(band, height) + 1) * CENSUS_FIELDS};
}

static Index part_entries(Tiles tiles, Index columns)
{
    return tiles.row_parts * tiles.band + tiles.column_parts * columns;
}

Index local_census_totals(Index rows, Index columns)
{
    return MOST_TOTALS * (rows + columns) + 1;
}

double local_census_bytes(ScalarType type, Index side)
{
    const Tiles least = tiles_of(CENSUS_STEP, index_min(CENSUS_STEP, side), side);
    return (double)(local_census_totals(side, side) + part_entries(least, side)) * (double)type_size(type);
}

/* Tall tiles leave fewer parts, but every compute unit needs several. A CPU's parts stay in its cache. */
static Tiles choose_tiles(const Queue *queue, View A, double bytes)
{
    const bool is_cpu = queue_family(queue) == FAMILY_CPU;
    const Index busy = (Index)queue_info(queue)->compute_units * (is_cpu ? 4 : 6);
    const double share = (double)view_bytes(A) / 64; /* three bands or so */
    bytes = fmin(bytes, is_cpu ? 0x1p22 : fmin(fmax(share, 0x1p26), 0x1p28));
    for (Index bands = 1;; bands += ceil_div(bands, 4)) {
        const Index band = index_min(round_up(ceil_div(A.rows, bands), CENSUS_STEP), A.rows);
        const Index height = band / ceil_div(busy, ceil_div(A.columns, CENSUS_STRIP));
        Tiles tiles =
            tiles_of(round_up(index_min(index_max(height, 1), TALLEST_TILE), CENSUS_STEP), band, A.columns);
        for (; tiles.height < 2 * TALLEST_TILE; tiles = tiles_of(2 * tiles.height, band, A.columns))
            if ((double)(part_entries(tiles, A.columns) * (Index)type_size(A.type)) <= bytes ||
                band <= CENSUS_STEP)
                return tiles;
    }
}

static View next_view(View all, Index *used, Index rows, Index columns)
{
    *used += rows * columns;
    return view_reshaped(all, *used - rows * columns, rows, columns);
}

static void launch_bands(Queue *queue, Patch A, Tiles tiles, View parts, CensusTotals totals, CensusKind kind)
{
    const View whole = A.view;
    const bool is_weighted = !view_is_empty(kind.weights);
    if (is_weighted) /* as if it lay wholly above the diagonal */
        A = (Patch){whole, MAP_IDENTITY, {LAYOUT_WHOLE, whole.rows, 0}};
    const View row_parts = view_reshaped(parts, 0, tiles.row_parts, tiles.band),
               column_parts =
                   view_reshaped(parts, tiles.row_parts * tiles.band, tiles.column_parts, whole.columns);
    const Index middle = whole.rows / 2, strips = ceil_div(whole.columns, CENSUS_STRIP);
    const View sample =
        view_sub(whole, range(middle, middle + 1), range(0, index_min(whole.columns, CENSUS_STRIP)));
    const Index diagonal =
        layout_rows_before(A.across.layout, layout_global_row(A.down.layout, A.down.first + middle)) -
        A.across.first;
    for (Index top = 0; top < whole.rows; top += tiles.band) {
        const Range rows = range(top, index_min(top + tiles.band, whole.rows));
        const View band = view_rows(whole, rows);
        const RowMap down = {A.down.layout, A.down.first + top, 0};
        LAUNCH(queue, dense_kernel("tally_tiles", whole.type),
               group_grid(queue, strips, ceil_div(band.rows, tiles.height)), VIEW(band), ROW_MAP(down),
               ROW_MAP(A.across), INDEX(tiles.height), VIEW(sample),
               INDEX(diagonal < sample.columns ? diagonal : -1), VIEW(row_parts), VIEW(column_parts),
               VIEW(totals.threshold), VIEW(kind.x),
               VIEW(is_weighted ? view_columns(kind.weights, rows) : NO_VIEW));
        LAUNCH(queue, dense_kernel("join_tiles", whole.type),
               group_grid(queue, ceil_div(band.rows, CENSUS_STRIP) + strips, CENSUS_FIELDS), VIEW(band),
               ROW_MAP(down), ROW_MAP(A.across), INDEX(tiles.height), VIEW(row_parts), VIEW(column_parts),
               INDEX(kind.is_hermitian), INDEX(top > 0), VIEW(view_columns(totals.rows.products, rows)),
               VIEW(view_columns(totals.rows.norms, rows)), VIEW(totals.columns.products),
               VIEW(totals.columns.norms), VIEW(view_columns(totals.diagonal, rows)));
    }
}

static CensusTotals lay_out(View all, Patch A, Patch stored, CensusKind kind)
{
    const Index m = A.view.rows, n = A.view.columns,
                products = kind.is_hermitian ? 2 * THIN_VECTORS : THIN_VECTORS;
    const bool holds = !view_is_empty(kind.held);
    CensusTotals totals = {.diagonal_map = stored.down, .rows.map = A.down, .columns.map = A.across};
    Index used = 0;
    totals.threshold = next_view(all, &used, 1, 1);
    totals.diagonal = next_view(all, &used, 1, stored.view.rows);
    totals.gaps = next_view(all, &used, holds && kind.is_hermitian, m);
    totals.rows.norms = next_view(all, &used, CENSUS_NORMS, m);
    totals.columns.norms = next_view(all, &used, kind.is_hermitian ? 0 : CENSUS_NORMS, n);
    const Index without_products = used;
    totals.rows.products = next_view(all, &used, products, m);
    const Index without_columns = used;
    totals.columns.products = next_view(all, &used, products, n);
    totals.for_host = view_columns(all, range(0, holds                         ? without_products
                                                 : view_is_empty(kind.weights) ? used
                                                                               : without_columns));
    if (holds && !kind.is_hermitian) {
        totals.rows.products = view_rows(kind.held, range(0, THIN_VECTORS));
        totals.columns.products = view_rows(kind.held, range(THIN_VECTORS, 2 * THIN_VECTORS));
    }
    return totals;
}

CensusTotals local_census(Queue *queue, Workspace *work, double bytes, Patch A, CensusKind kind)
{
    static_assert(CENSUS_STRIP == GROUP_THREADS, "a work-item to a column");
    const ScalarType type = A.view.type;
    const bool is_turned = view_is_column_major(A.view);
    const Patch stored = is_turned ? (Patch){view_transposed(A.view), A.across, A.down} : A;
    const View all = workspace_take(work, type, 1, local_census_totals(A.view.rows, A.view.columns));
    /* Ranks are often taken for their memory, so there the parts stay well under the rank's share. */
    const bool is_share = A.down.layout.ranks * A.across.layout.ranks > 1;
    const double most = is_share ? (double)view_bytes(A.view) / 4 : INFINITY;
    const Tiles tiles = choose_tiles(queue, stored.view, fmin(bytes - (double)view_bytes(all), most));
    const View parts = workspace_take(work, type, 1, part_entries(tiles, stored.view.columns));
    const CensusTotals totals = lay_out(all, A, stored, kind);
    CensusTotals as_stored = totals;
    if (is_turned) {
        as_stored.rows = totals.columns;
        as_stored.columns = totals.rows;
    }
    launch_bands(queue, stored, tiles, parts, as_stored, kind);
    if (!view_is_empty(totals.gaps))
        LAUNCH(queue, dense_kernel("fold_sides", type),
               group_grid(queue, ceil_div(A.view.rows, CENSUS_STRIP), 1), VIEW(totals.rows.products),
               VIEW(totals.columns.products), REAL(CENSUS_HIDDEN_ROUNDINGS * type_epsilon(type)),
               VIEW(kind.held), VIEW(totals.gaps));
    return totals;
}
