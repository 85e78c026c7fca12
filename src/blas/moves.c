#include "blas/moves.h"

#include "blas/launch.h"

#define PICKS(picks) VIEW((picks).matrix), VIEW((picks).list), LAYOUT((picks).layout), INDEX((picks).origin)

void blas_move_rows(Lane *lane, Index count, RowPicks from, RowPicks to)
{
    LAUNCH(lane, support_kernel("move_rows", to.matrix.type), entry_grid(lane, count, to.matrix.columns),
           INDEX(count), PICKS(from), PICKS(to));
}

void blas_gather_columns(Lane *lane, View from, View list, View to)
{
    LAUNCH(lane, support_kernel("gather_columns", to.type), entry_grid(lane, to.rows, to.columns), VIEW(from),
           VIEW(list), VIEW(to));
}

void blas_scatter_columns(Lane *lane, View from, View list, View to)
{
    LAUNCH(lane, support_kernel("scatter_columns", to.type), entry_grid(lane, from.rows, from.columns),
           VIEW(from), VIEW(list), VIEW(to));
}

static Grid tile_grid(const Lane *lane, View rows, Index cpu_width)
{
    const Index width = lane_family(lane) == FAMILY_CPU ? cpu_width : TURN_TILE;
    return group_grid(lane, ceil_div(rows.rows, TURN_TILE), ceil_div(rows.columns, width));
}

void blas_turn_rows(Lane *lane, View rows, RowMap map, View turned)
{
    LAUNCH(lane, support_kernel("turn_rows", rows.type), tile_grid(lane, rows, TURN_CPU_COLUMNS), VIEW(rows),
           ROW_MAP(map), VIEW(turned));
}

void blas_turn_back(Lane *lane, View turned, View rows, RowMap map)
{
    LAUNCH(lane, support_kernel("turn_back", rows.type), tile_grid(lane, rows, TURN_CPU_COLUMNS), VIEW(rows),
           ROW_MAP(map), VIEW(turned));
}

void blas_mirror(Lane *lane, View upper, View rows, RowMap map, View allowance, View mark)
{
    LAUNCH(lane, support_kernel("mirror", rows.type), tile_grid(lane, rows, TURN_TILE), VIEW(rows),
           ROW_MAP(map), VIEW(upper), VIEW(allowance), BUFFER(mark.buffer));
}
