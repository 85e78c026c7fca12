/* Large blocks are broadcast on the stream, from device to device. Small ones would each cost a message's
 * latency, so they go through the host, many in one collective. */
#include "pblas/collectives.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "runtime/stream.h"

#include <string.h>

enum { STREAMED_BLOCK_BYTES = 1 << 18 };

/* As many whole cycles of blocks as one staging buffer holds, or else a part of one block. */
static Range next_stretch(Layout layout, Index begin, View whole)
{
    const Index capacity = (Index)(STAGING_BYTES / type_size(whole.type)) / layout.ranks;
    const Index end = layout.block <= capacity
                          ? begin + capacity / layout.block * layout.block * layout.ranks
                          : index_min(begin + capacity, round_up(begin + 1, layout.block));
    return range(begin, index_min(end, whole.columns));
}

static void gather_stretch(Context *cx, View mine, Layout layout, View whole, Range stretch)
{
    const size_t size = type_size(whole.type);
    const Layout first_owner = layout_of_rank(layout, layout_owner(layout, stretch.begin));
    const size_t slot = (size_t)range_size(layout_local_range(first_owner, stretch)) * size;
    queue_start_read(cx->bulk, view_columns(mine, layout_local_range(layout, stretch)), cx->staging[0]);
    char *by_rank = staging_memory(cx->staging[1]), *in_order = staging_memory(cx->staging[2]);
    comm_gather_all(cx->comm, staging_memory(cx->staging[0]), slot, by_rank);
    for (Index at = stretch.begin, end; at < stretch.end; at = end) {
        end = index_min(round_up(at + 1, layout.block), stretch.end);
        const Layout owner = layout_of_rank(layout, layout_owner(layout, at));
        const Index skipped = range_size(layout_local_range(owner, range(stretch.begin, at)));
        memcpy(in_order + (size_t)(at - stretch.begin) * size,
               by_rank + (size_t)owner.rank * slot + (size_t)skipped * size, (size_t)(end - at) * size);
    }
    queue_start_write(cx->bulk, view_columns(whole, stretch), cx->staging[2]);
}

static View as_row(View dense)
{
    return view_reshaped(dense, 0, 1, dense.rows * dense.columns);
}

static void gather_through_host(Context *cx, View mine, Layout layout, View whole)
{
    layout.block *= whole.columns;
    for (Range stretch = range(0, 0); stretch.end < whole.rows * whole.columns;) {
        stretch = next_stretch(layout, stretch.end, as_row(whole));
        gather_stretch(cx, as_row(mine), layout, as_row(whole), stretch);
    }
}

static void gather_on_stream(Context *cx, View mine, Layout layout, View whole)
{
    local_move_rows(cx->bulk, whole.rows, (RowPicks){mine, NO_VIEW, layout, 0}, rows_in_order(whole));
    const Index count = ceil_div(whole.rows, layout.block);
    Message messages[STREAM_DEPTH] = {{0}};
    for (Index k = 0; k < count + STREAM_DEPTH; k++) {
        Message *message = &messages[k % STREAM_DEPTH];
        stream_reclaim(cx, *message, cx->bulk);
        const Range rows = range(k * layout.block, index_min((k + 1) * layout.block, whole.rows));
        if (k < count)
            *message = stream_post(cx, cx->bulk, view_rows(whole, rows), layout_owner(layout, rows.begin));
    }
}

void pblas_allgather(Context *cx, View mine, Layout layout, View whole)
{
    const View block = view_rows(whole, range(0, index_min(layout.block, whole.rows)));
    if (layout.ranks == 1)
        local_copy(cx->bulk, as_row(mine), as_row(whole));
    else if (view_bytes(block) < STREAMED_BLOCK_BYTES)
        gather_through_host(cx, mine, layout, whole);
    else
        gather_on_stream(cx, view_reshaped(mine, 0, mine.rows, whole.columns), layout,
                         view_reshaped(whole, 0, whole.rows, whole.columns));
}

View pblas_gather_vectors(Context *cx, Workspace *work, Matrix X, Range columns)
{
    const View own = view_columns(X.local, columns);
    const View vectors = workspace_take(work, own.type, own.columns, X.rows);
    Workspace passing = workspace_on(cx->device);
    View whole = own;
    if (X.layout.ranks > 1) {
        const View dense = view_reshaped(vectors, 0, own.rows, own.columns);
        whole = workspace_take(&passing, own.type, X.rows, own.columns);
        local_copy(cx->bulk, own, dense);
        pblas_allgather(cx, dense, X.layout, whole);
    }
    local_copy(cx->bulk, view_transposed(whole), vectors);
    workspace_release(&passing);
    return vectors;
}
