#include "matrix/gather.h"

#include "local/entrywise/entries.h"

#include <string.h>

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

void gather_vector(Context *cx, View mine, Layout layout, View whole)
{
    if (layout.ranks == 1) {
        local_copy(cx->bulk, mine, whole);
        return;
    }
    for (Range stretch = range(0, 0); stretch.end < whole.columns;) {
        stretch = next_stretch(layout, stretch.end, whole);
        gather_stretch(cx, mine, layout, whole, stretch);
    }
}
