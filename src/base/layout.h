/* Rows are distributed to ranks in blocks, cyclically. */
#pragma once

#include "base/index.h"

/* Kernels take this by value, so prelude.cl must declare the same struct. */
typedef struct {
    Index block, ranks, rank;
} Layout;

/* One rank that holds every row. */
#define LAYOUT_WHOLE ((Layout){1, 1, 0})

static inline Layout layout_of_rank(Layout layout, Index rank)
{
    return (Layout){layout.block, layout.ranks, rank};
}

static inline int layout_owner(Layout layout, Index row)
{
    return (int)(row / layout.block % layout.ranks);
}

static inline bool layout_owns(Layout layout, Index row)
{
    return layout_owner(layout, row) == layout.rank;
}

/* How many of the rows before `row` this rank holds: for a row of its own, the local index. */
static inline Index layout_rows_before(Layout layout, Index row)
{
    const Index cycle = layout.block * layout.ranks;
    const Index into_own_block = row % cycle - layout.rank * layout.block;
    return row / cycle * layout.block + index_min(index_max(into_own_block, 0), layout.block);
}

static inline Range layout_local_range(Layout layout, Range rows)
{
    return range(layout_rows_before(layout, rows.begin), layout_rows_before(layout, rows.end));
}

static inline Index layout_global_row(Layout layout, Index local)
{
    return (local / layout.block * layout.ranks + layout.rank) * layout.block + local % layout.block;
}
