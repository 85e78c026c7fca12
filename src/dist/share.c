#include "dist/share.h"

#include "blas/entries.h"
#include "dist/transfer.h"

Share share_begin(Context *cx, Lane *lane, Matrix A, Range rows, Range columns, Index turn)
{
    const View own = matrix_sub(A, rows, columns);
    if (A.layout.ranks == 1)
        return (Share){own, 0};
    const View copy = lane_scratch(cx->link, turn % 2 ? "odd share" : "even share", matrix_type(A),
                                   range_size(rows), range_size(columns));
    if (layout_owns(A.layout, rows.begin))
        blas_copy(lane, own, copy);
    lane_after(cx->link, lane);
    return (Share){copy, layout_owner(A.layout, rows.begin)};
}

View share_finish(Context *cx, Share share)
{
    if (comm_size(cx->comm) > 1)
        transfer_broadcast(cx, share.view, share.root);
    return share.view;
}

View share_rows(Context *cx, Matrix A, Range rows, Range columns)
{
    return share_finish(cx, share_begin(cx, cx->bulk, A, rows, columns, 0));
}
