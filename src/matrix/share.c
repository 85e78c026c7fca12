#include "matrix/share.h"

#include <string.h>

Range first_owned_run(Layout layout, Range rows)
{
    if (layout.ranks == 1)
        return rows;
    const Index first = layout_global_row(layout, layout_rows_before(layout, rows.begin));
    return range(first, index_min(rows.end, round_up(first + 1, layout.block)));
}

Extent share_extent(Layout layout, Tile tile, bool is_transposed)
{
    return (Extent){range_size(is_transposed ? tile.rows : layout_local_range(layout, tile.rows)),
                    range_size(is_transposed ? layout_local_range(layout, tile.columns) : tile.columns)};
}

View share_view(Matrix A, Tile tile, bool is_transposed)
{
    return is_transposed ? matrix_sub(A, tile.columns, tile.rows) : matrix_sub(A, tile.rows, tile.columns);
}

void share_move(Layout layout, Tile tile, bool is_transposed, size_t size, ShareMove move, void *whole,
                void *share)
{
    const Range dealt = is_transposed ? tile.columns : tile.rows;
    const Index lines = is_transposed ? range_size(tile.rows) : 1;
    const size_t unit = is_transposed ? size : size * (size_t)range_size(tile.columns);
    char *next = share;
    for (Index line = 0; line < lines; line++)
        for (Range run = first_owned_run(layout, dealt); range_size(run) > 0;
             run = first_owned_run(layout, range(run.end, dealt.end))) {
            char *place = (char *)whole + (size_t)(line * range_size(dealt) + run.begin - dealt.begin) * unit;
            const size_t bytes = (size_t)range_size(run) * unit;
            if (place != next)
                memmove(move == TILE_TO_SHARE ? next : place, move == TILE_TO_SHARE ? place : next, bytes);
            next += bytes;
        }
}

Index tiles_per_step(Tiling tiling, Layout layout, bool is_transposed)
{
    if (is_transposed || layout.ranks == 1)
        return 1;
    const Index bands = ceil_div(layout.ranks * layout.block, tiling.tile.rows);
    return bands * ceil_div(tiling.whole.columns, tiling.tile.columns);
}
