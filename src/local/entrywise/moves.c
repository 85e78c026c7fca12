#include "local/entrywise/moves.h"

#include "local/launch.h"

#define PICKS(picks) VIEW((picks).matrix), VIEW((picks).list), LAYOUT((picks).layout), INDEX((picks).origin)

void local_move_rows(Queue *queue, Index count, RowPicks from, RowPicks to)
{
    LAUNCH(queue, support_kernel("move_rows", to.matrix.type), entry_grid(queue, count, to.matrix.columns),
           INDEX(count), PICKS(from), PICKS(to));
}

void local_gather_columns(Queue *queue, View from, View list, View to)
{
    LAUNCH(queue, support_kernel("gather_columns", to.type), entry_grid(queue, to.rows, to.columns),
           VIEW(from), VIEW(list), VIEW(to));
}

void local_scatter_columns(Queue *queue, View from, View list, View to)
{
    LAUNCH(queue, support_kernel("scatter_columns", to.type), entry_grid(queue, from.rows, from.columns),
           VIEW(from), VIEW(list), VIEW(to));
}

static Grid tile_grid(const Queue *queue, View rows, Index cpu_width)
{
    const Index width = queue_family(queue) == FAMILY_CPU ? cpu_width : TRANSPOSE_TILE;
    return group_grid(queue, ceil_div(rows.rows, TRANSPOSE_TILE), ceil_div(rows.columns, width));
}

void local_transpose_rows(Queue *queue, View rows, RowMap map, View transposed)
{
    LAUNCH(queue, support_kernel("transpose_rows", rows.type), tile_grid(queue, rows, TRANSPOSE_CPU_COLUMNS),
           VIEW(rows), ROW_MAP(map), VIEW(transposed));
}

void local_transpose_back(Queue *queue, View transposed, View rows, RowMap map)
{
    LAUNCH(queue, support_kernel("transpose_back", rows.type), tile_grid(queue, rows, TRANSPOSE_CPU_COLUMNS),
           VIEW(rows), ROW_MAP(map), VIEW(transposed));
}

void local_mirror(Queue *queue, View from, Patch to, bool is_lower, View allowance, View mark)
{
    if (view_is_column_major(to.view)) {
        from = view_transposed(from);
        to = (Patch){view_transposed(to.view), to.across, to.down};
        is_lower = !is_lower;
    }
    LAUNCH(queue, support_kernel("mirror", from.type), tile_grid(queue, to.view, TRANSPOSE_TILE),
           VIEW(to.view), ROW_MAP(to.down), ROW_MAP(to.across), INDEX(is_lower), VIEW(from), VIEW(allowance),
           BUFFER(mark.buffer));
}
