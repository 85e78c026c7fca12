#include "operand/share.h"

#include "device/mark.h"
#include "local/entrywise/entries.h"

#include <string.h>

Range first_owned_run(Layout layout, Range rows)
{
    if (layout.ranks == 1)
        return rows;
    const Index first = layout_global_row(layout, layout_rows_before(layout, rows.begin));
    return range(first, index_min(rows.end, round_up(first + 1, layout.block)));
}

Cover cover_plan(Matrix stored, Range indices, Extent chunk, Index capacity, Index movers)
{
    const Tile area = stored.is_distributed_by_columns ? (Tile){{0, stored.rows}, indices}
                                                       : (Tile){indices, {0, stored.columns}};
    const Extent origin = {area.rows.begin / chunk.rows * chunk.rows,
                           area.columns.begin / chunk.columns * chunk.columns};
    const Extent whole = {area.rows.end - origin.rows, area.columns.end - origin.columns};
    const Index fair =
        round_up(ceil_div(whole.rows, movers), index_min(chunk.rows, whole.rows)) * whole.columns;
    return (Cover){tiling_plan(whole, chunk, index_min(capacity, fair)), area, origin};
}

static Range shifted(Range indices, Index by)
{
    return range(indices.begin + by, indices.end + by);
}

Tile cover_tile(Cover cover, Index number)
{
    if (number >= tiling_count(cover.tiling))
        return (Tile){{0, 0}, {0, 0}};
    const Tile tile = tiling_tile(cover.tiling, number);
    return (Tile){range_intersection(shifted(tile.rows, cover.origin.rows), cover.area.rows),
                  range_intersection(shifted(tile.columns, cover.origin.columns), cover.area.columns)};
}

size_t share_bytes(Matrix stored, int rank, Tile tile)
{
    stored.layout.rank = rank;
    return view_bytes(matrix_sub(stored, tile.rows, tile.columns));
}

void share_move(Matrix stored, int rank, Tile tile, ShareMove move, void *whole, void *share)
{
    const Layout layout = layout_of_rank(stored.layout, rank);
    const bool is_across = stored.is_distributed_by_columns;
    const Range distributed = is_across ? tile.columns : tile.rows;
    const Index extent = is_across ? range_size(tile.rows) : 1;
    const size_t unit = type_size(matrix_type(stored)) * (is_across ? 1 : (size_t)range_size(tile.columns));
    char *next = share;
    for (Index row = 0; row < extent; row++)
        for (Range run = first_owned_run(layout, distributed); range_size(run) > 0;
             run = first_owned_run(layout, range(run.end, distributed.end))) {
            char *place = (char *)whole +
                          (size_t)(row * range_size(distributed) + run.begin - distributed.begin) * unit;
            const size_t bytes = (size_t)range_size(run) * unit;
            memcpy(move == TILE_TO_SHARE ? next : place, move == TILE_TO_SHARE ? place : next, bytes);
            next += bytes;
        }
}

static bool needs_turning(View workspace, View share)
{
    return workspace.rows > 0 && view_needs_dense_copy(share);
}

View share_workspace(Workspace *work, Matrix stored, Extent tile)
{
    const View local = stored.local;
    const Index rows = view_needs_dense_copy(local) ? index_min(tile.rows, local.rows) : 0;
    return workspace_take(work, local.type, rows, index_min(tile.columns, local.columns));
}

void share_upload(Context *cx, Staging *from, View workspace, View share)
{
    const View dense =
        needs_turning(workspace, share) ? view_reshaped(workspace, 0, share.rows, share.columns) : share;
    queue_start_write(cx->bulk, dense, from);
    if (needs_turning(workspace, share))
        local_copy(cx->bulk, dense, share);
}

void share_download(Context *cx, View share, View workspace, Staging *to)
{
    const View dense =
        needs_turning(workspace, share) ? view_reshaped(workspace, 0, share.rows, share.columns) : share;
    if (needs_turning(workspace, share))
        local_copy(cx->bulk, share, dense);
    queue_start_read(cx->bulk, dense, to);
}
