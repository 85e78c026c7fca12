#include "pblas/replicate.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "runtime/stream.h"

View replicate_messages(Context *cx, Workspace *work, ScalarType type, Index entries)
{
    return workspace_take(work, type, 1, comm_size(cx->comm) > 1 ? entries : 0);
}

/* The ranks' shares lie one after the other. */
static View share_of(Submatrix A, View messages, Index rank)
{
    const Layout layout = A.matrix.layout;
    const Index columns = range_size(A.columns);
    Index before = 0;
    for (Index other = 0; other < rank; other++)
        before += range_size(layout_local_range(layout_of_rank(layout, other), A.rows));
    return view_reshaped(messages, before * columns,
                         range_size(layout_local_range(layout_of_rank(layout, rank), A.rows)), columns);
}

void pblas_replicate(Context *cx, Submatrix A, View messages, View whole)
{
    const Layout layout = A.matrix.layout;
    if (layout.ranks == 1) {
        local_copy(cx->bulk, submatrix_view(A), whole);
        return;
    }
    local_copy(cx->bulk, submatrix_view(A), share_of(A, messages, layout.rank));
    Message posted[STREAM_DEPTH] = {{0}};
    for (int rank = 0; rank < layout.ranks + STREAM_DEPTH; rank++) {
        Message *message = &posted[rank % STREAM_DEPTH];
        stream_reclaim(cx, *message, cx->bulk);
        if (rank < layout.ranks && !view_is_empty(share_of(A, messages, rank)))
            *message = stream_post(cx, cx->bulk, share_of(A, messages, rank), rank);
    }
    for (Index rank = 0; rank < layout.ranks; rank++) {
        const Layout sender = layout_of_rank(layout, rank);
        View share = share_of(A, messages, rank);
        if (view_is_empty(share))
            continue;
        share.offset -= layout_rows_before(sender, A.rows.begin) * share.row_stride;
        local_move_rows(cx->bulk, whole.rows, (RowPicks){share, NO_VIEW, sender, A.rows.begin},
                        rows_in_order(whole));
    }
}
