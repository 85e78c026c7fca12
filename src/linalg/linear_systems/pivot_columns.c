#include "linalg/linear_systems/pivot_columns.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "matrix/vectors.h"

Status pivot_columns_find(Context *cx, Workspace *work, Matrix R, const Pivots *pivots, PivotColumns *found)
{
    *found = (PivotColumns){R, pivots, .order = allocate(cx->fault, R.local.columns, sizeof(Index))};
    TRY(agree(cx));
    for (Index i = 0; i < pivots->rank; i++)
        if (layout_owns(R.layout, pivots->columns[i]))
            found->order[found->own_pivots++] = layout_rows_before(R.layout, pivots->columns[i]);
    for (Index j = 0, passed = 0; j < R.local.columns; j++)
        if (passed < found->own_pivots && found->order[passed] == j)
            passed++;
        else
            found->order[found->own_pivots + j - passed] = j;
    found->list = list_upload(cx, work, found->order, R.local.columns);
    return STATUS_OK;
}

/* The places in a rising list of the values in a range. */
static Range places_of(const Index *list, Index count, Range values)
{
    Index ends[2] = {values.begin, values.end};
    for (int end = 0; end < 2; end++) {
        Range left = range(0, count);
        while (range_size(left) > 0) {
            const Index middle = (left.begin + left.end) / 2;
            left = list[middle] < ends[end] ? range(middle + 1, left.end) : range(left.begin, middle);
        }
        ends[end] = left.begin;
    }
    return range(ends[0], ends[1]);
}

Range pivot_rows(const PivotColumns *split, Range columns)
{
    return places_of(split->pivots->columns, split->pivots->rank, columns);
}

Range own_pivot_columns(const PivotColumns *split, Range columns)
{
    return places_of(split->order, split->own_pivots, layout_local_range(split->R.layout, columns));
}

Range own_free_columns(const PivotColumns *split, Range columns)
{
    const Range places =
        places_of(split->order + split->own_pivots, split->R.local.columns - split->own_pivots,
                  layout_local_range(split->R.layout, columns));
    return range(split->own_pivots + places.begin, split->own_pivots + places.end);
}

/* A few rows at a time. */
void pivot_columns_reorder(Context *cx, const PivotColumns *split, bool goes_back)
{
    const Index rank = split->pivots->rank, height = index_min(split->R.layout.block, ceil_div(rank, 8));
    if (split->own_pivots == 0 || split->order[split->own_pivots - 1] == split->own_pivots - 1)
        return;
    Workspace work = workspace_on(cx->device);
    const View spare = workspace_take(&work, matrix_type(split->R), height, split->R.local.columns);
    for (Index first = 0; first < rank; first += height) {
        const View rows = view_rows(split->R.local, range(first, index_min(first + height, rank)));
        const View moved = view_rows(spare, range(0, rows.rows));
        (goes_back ? local_scatter_columns : local_gather_columns)(cx->bulk, rows, split->list, moved);
        local_copy(cx->bulk, moved, rows);
    }
    workspace_release(&work);
}
