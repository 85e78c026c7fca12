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

void local_mirror(Lane *lane, View upper, View rows, RowMap map, View allowance, View mark)
{
    LAUNCH(lane, support_kernel("mirror", rows.type), tile_grid(lane, rows, TRANSPOSE_TILE), VIEW(rows),
           ROW_MAP(map), VIEW(upper), VIEW(allowance), BUFFER(mark.buffer));
}
