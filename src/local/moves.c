#include "local/moves.h"

#include "local/launch.h"

#define PICKS(picks) VIEW((picks).matrix), VIEW((picks).list), LAYOUT((picks).layout), INDEX((picks).origin)

void local_move_rows(Lane *lane, Index count, RowPicks from, RowPicks to)
{
    LAUNCH(lane, support_kernel("move_rows", to.matrix.type), entry_grid(lane, count, to.matrix.columns),
           INDEX(count), PICKS(from), PICKS(to));
}

void local_gather_columns(Lane *lane, View from, View list, View to)
{
    LAUNCH(lane, support_kernel("gather_columns", to.type), entry_grid(lane, to.rows, to.columns), VIEW(from),
           VIEW(list), VIEW(to));
}

void local_scatter_columns(Lane *lane, View from, View list, View to)
{
    LAUNCH(lane, support_kernel("scatter_columns", to.type), entry_grid(lane, from.rows, from.columns),
           VIEW(from), VIEW(list), VIEW(to));
}

static Grid tile_grid(const Lane *lane, View rows, Index cpu_width)
{
    const Index width = lane_family(lane) == FAMILY_CPU ? cpu_width : TRANSPOSE_TILE;
    return group_grid(lane, ceil_div(rows.rows, TRANSPOSE_TILE), ceil_div(rows.columns, width));
}

void local_transpose_rows(Lane *lane, View rows, RowMap map, View transposed)
{
    LAUNCH(lane, support_kernel("transpose_rows", rows.type), tile_grid(lane, rows, TRANSPOSE_CPU_COLUMNS),
           VIEW(rows), ROW_MAP(map), VIEW(transposed));
}

void local_transpose_back(Lane *lane, View transposed, View rows, RowMap map)
{
    LAUNCH(lane, support_kernel("transpose_back", rows.type), tile_grid(lane, rows, TRANSPOSE_CPU_COLUMNS),
           VIEW(rows), ROW_MAP(map), VIEW(transposed));
}

void local_mirror(Lane *lane, View from, Patch to, bool is_lower, View allowance, View mark)
{
    if (view_is_column_major(to.view)) {
        from = view_transposed(from);
        to = (Patch){view_transposed(to.view), to.across, to.down};
        is_lower = !is_lower;
    }
    LAUNCH(lane, support_kernel("mirror", from.type), tile_grid(lane, to.view, TRANSPOSE_TILE), VIEW(to.view),
           ROW_MAP(to.down), ROW_MAP(to.across), INDEX(is_lower), VIEW(from), VIEW(allowance),
           BUFFER(mark.buffer));
}
