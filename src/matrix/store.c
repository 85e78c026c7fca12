#include "matrix/store.h"

#include "local/entries.h"
#include "matrix/share.h"

/* Text takes so long to format that smaller tiles keep the progress and a request to stop prompt. */
enum { TEXT_TILE_ENTRIES = 1 << 19 };

static const char task_name[] = "writing";

static bool is_text(OutputFormat format)
{
    return format == OUTPUT_MARKET || format == OUTPUT_CSV;
}

void store_values(const Destination *destination, Index first, Index count, const void *values)
{
    const Array *array = &destination->array;
    const size_t size = type_size(array->type);
    if (is_text(destination->format))
        text_write_values(destination->draft, destination->format, array, first, count, values);
    else
        draft_write_at(destination->draft, array->offset + first * (Index)size, values, (size_t)count * size,
                       destination->threads);
}

static Status report_step(Context *cx, const Destination *destination, Index done, Index count)
{
    const double bytes = (double)array_bytes(&destination->array);
    return context_step(cx, task_name, bytes * (double)done / (double)count, bytes);
}

static Tile local_tile(Tiling tiling, Index number, Matrix A)
{
    const Tile tile = tiling_tile(tiling, number);
    return (Tile){range_overlap(tile.rows, range(0, A.local.rows)), tile.columns};
}

static void store_local_tile(const Destination *destination, Matrix A, Tile tile, const char *values)
{
    for (Index local = tile.rows.begin; local < tile.rows.end;) {
        const Index row = layout_global_row(A.layout, local);
        const Index rows = range_size(first_owned_run(A.layout, range(row, row + tile.rows.end - local)));
        const Index count = rows * range_size(tile.columns);
        store_values(destination, row * A.columns + tile.columns.begin, count, values);
        values += (size_t)count * type_size(matrix_type(A));
        local += rows;
    }
}

/* Each rank writes its own rows, while its next tiles come from the device. Rank 0 has the most rows. */
static Status store_own_rows(Context *cx, const Destination *destination, Matrix A)
{
    const Index depth = COUNT_OF(cx->staging),
                most_rows = layout_rows_before(layout_of_rank(A.layout, 0), A.rows);
    const Tiling tiling = tiling_plan((Extent){most_rows, A.columns}, (Extent){1, 1},
                                      (Index)(STAGING_BYTES / type_size(matrix_type(A))));
    const Index count = tiling_count(tiling);
    for (Index k = 0, started = 0; k < count; k++) {
        for (; started < index_min(count, k + depth); started++) {
            const Tile tile = local_tile(tiling, started, A);
            lane_start_read(cx->bulk, view_sub(A.local, tile.rows, tile.columns),
                            cx->staging[started % depth]);
        }
        store_local_tile(destination, A, local_tile(tiling, k, A), staging_memory(cx->staging[k % depth]));
        TRY(report_step(cx, destination, k + 1, count));
    }
    return STATUS_OK;
}

static void *fetch_share(Context *cx, Matrix A, Tile tile, bool is_transposed)
{
    View share = share_view(A, tile, is_transposed);
    if (is_transposed && share.rows > 1 && share.columns > 1) {
        const View transposed = lane_scratch(cx->bulk, "file tile", share.type, share.columns, share.rows);
        local_copy(cx->bulk, view_transposed(share), transposed);
        share = transposed;
    }
    lane_start_read(cx->bulk, share, cx->staging[0]);
    return staging_memory(cx->staging[0]);
}

/* The whole tile, on rank 0. */
static const void *gather_tile(Context *cx, Matrix A, Tile tile, bool is_transposed)
{
    void *share = fetch_share(cx, A, tile, is_transposed);
    if (A.layout.ranks == 1)
        return share;
    const size_t size = type_size(matrix_type(A));
    if (A.layout.rank != 0) {
        comm_send_receive(cx->comm, share, view_bytes(share_view(A, tile, is_transposed)), 0, NULL, 0, 0);
        return NULL;
    }
    void *whole = staging_memory(cx->staging[1]);
    for (int rank = 0; rank < A.layout.ranks; rank++) {
        const Layout layout = layout_of_rank(A.layout, rank);
        const Extent extent = share_extent(layout, tile, is_transposed);
        if (rank > 0)
            comm_send_receive(cx->comm, NULL, 0, rank, share, (size_t)(extent.rows * extent.columns) * size,
                              rank);
        share_move(layout, tile, is_transposed, size, SHARE_TO_TILE, whole, share);
    }
    return whole;
}

/* For text, whose offsets nobody knows ahead, and for column order, where every rank has a part of each line.
 */
static Status store_through_first_rank(Context *cx, const Destination *destination, Matrix A,
                                       bool is_transposed)
{
    const Extent stored = is_transposed ? (Extent){A.columns, A.rows} : (Extent){A.rows, A.columns};
    const Index capacity =
        is_text(destination->format) ? TEXT_TILE_ENTRIES : (Index)(STAGING_BYTES / type_size(matrix_type(A)));
    const Tiling tiling = tiling_plan(stored, (Extent){1, 1}, capacity);
    const Index count = tiling_count(tiling);
    for (Index k = 0; k < count; k++) {
        const Tile tile = tiling_tile(tiling, k);
        const void *values = gather_tile(cx, A, tile, is_transposed);
        if (A.layout.rank == 0)
            store_values(destination, tile.rows.begin * stored.columns + tile.columns.begin, tile_size(tile),
                         values);
        TRY(report_step(cx, destination, k + 1, count));
    }
    return STATUS_OK;
}

Status store_matrix(Context *cx, const Destination *destination, Matrix A)
{
    if (A.rows == 0 || A.columns == 0)
        return STATUS_OK;
    const bool is_transposed = destination->array.is_reversed && A.rows > 1 && A.columns > 1;
    return is_text(destination->format) || is_transposed
               ? store_through_first_rank(cx, destination, A, is_transposed)
               : store_own_rows(cx, destination, A);
}
