/* Copies that reorder rows or columns, or transpose. A list is one row of TYPE_INDEX. */
#pragma once

#include "local/row_map.h"

/* Move i concerns global row origin + list[i], or origin + i without a list. */
typedef struct {
    View matrix, list;
    Layout layout;
    Index origin;
} RowPicks;

static inline RowPicks rows_listed(View matrix, View list)
{
    return (RowPicks){matrix, list, LAYOUT_WHOLE, 0};
}

static inline RowPicks rows_in_order(View matrix)
{
    return rows_listed(matrix, NO_VIEW);
}

/* Makes the moves whose two rows are on this rank. A negative source is a row of zeros, and a negative
 * target is no move. No row may be both read and written. */
void local_move_rows(Queue *queue, Index count, RowPicks from, RowPicks to);

/* to[i][j] = from[i][list[j]], and the reverse. */
void local_gather_columns(Queue *queue, View from, View list, View to);
void local_scatter_columns(Queue *queue, View from, View list, View to);

/* transposed[j][map(i)] = rows[i][j], and the reverse. */
void local_transpose_rows(Queue *queue, View rows, RowMap map, View transposed);
void local_transpose_back(Queue *queue, View transposed, View rows, RowMap map);

/* A view, and where its rows and its columns stand in the whole matrix. */
typedef struct {
    View view;
    RowMap down, across;
} Patch;

/* to[i][j] = conj(from[j][i]) in the whole matrix's lower or upper triangle. With an allowance for each index
 * of the whole, an entry further from that value than the product of its two stays as it is, and `mark`
 * (entries.h) falls to the later of its indices. */
void local_mirror(Queue *queue, View from, Patch to, bool is_lower, View allowance, View mark);
