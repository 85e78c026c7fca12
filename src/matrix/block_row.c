#include "matrix/block_row.h"

#include "local/entries.h"
#include "matrix/transfer.h"

BlockRow block_row_begin(Context *cx, Lane *lane, Matrix A, Range rows, Range columns, Index turn)
{
    const View own = matrix_sub(A, rows, columns);
    if (A.layout.ranks == 1)
        return (BlockRow){own, 0};
    const View copy = lane_scratch(cx->link, turn % 2 ? "odd block row" : "even block row", matrix_type(A),
                                   range_size(rows), range_size(columns));
    if (layout_owns(A.layout, rows.begin))
        local_copy(lane, own, copy);
    lane_after(cx->link, lane);
    return (BlockRow){copy, layout_owner(A.layout, rows.begin)};
}

View block_row_finish(Context *cx, BlockRow row)
{
    if (comm_size(cx->comm) > 1)
        transfer_broadcast(cx, row.view, row.root);
    return row.view;
}

View block_row_broadcast(Context *cx, Matrix A, Range rows, Range columns)
{
    return block_row_finish(cx, block_row_begin(cx, cx->bulk, A, rows, columns, 0));
}
