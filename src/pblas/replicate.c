#include "pblas/replicate.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"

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

/* Takes the place of an earlier rank's message. */
static void post_share(Context *cx, Replication *replication, int rank)
{
    Message *message = &replication->posted[rank % STREAM_DEPTH];
    stream_reclaim(cx, *message, cx->bulk);
    if (rank >= replication->A.matrix.layout.ranks)
        return;
    const View share = share_of(replication->A, replication->messages, rank);
    if (!view_is_empty(share))
        *message = stream_post(cx, cx->bulk, share, rank);
}

Replication replicate_begin(Context *cx, Submatrix A, View messages)
{
    Replication replication = {.A = A, .messages = messages};
    if (A.matrix.layout.ranks == 1)
        return replication;
    local_copy(cx->bulk, submatrix_view(A), share_of(A, messages, A.matrix.layout.rank));
    for (int rank = 0; rank < STREAM_DEPTH; rank++)
        post_share(cx, &replication, rank);
    return replication;
}

void replicate_end(Context *cx, Replication *replication, View whole)
{
    const Submatrix A = replication->A;
    const View messages = replication->messages;
    const Layout layout = A.matrix.layout;
    if (layout.ranks == 1) {
        local_copy(cx->bulk, submatrix_view(A), whole);
        return;
    }
    for (int rank = STREAM_DEPTH; rank < layout.ranks + STREAM_DEPTH; rank++)
        post_share(cx, replication, rank);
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

void replicate_abandon(Context *cx, const Replication *replication)
{
    for (int i = 0; i < STREAM_DEPTH; i++)
        stream_reclaim(cx, replication->posted[i], cx->bulk);
}
