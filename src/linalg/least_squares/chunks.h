/* What the trees over a tall matrix's rows share. A chunk is a block of rows. Its owner factors it, and its
 * triangle joins a stack, whose chunks have other owners. */
#pragma once

#include "matrix/matrix.h"

static inline Range chunks_of(Index chunk_rows, Range rows)
{
    return range(rows.begin / chunk_rows, ceil_div(rows.end, chunk_rows));
}

static inline Range rows_of(Range chunks, Index chunk_rows, Index all_rows)
{
    return range(chunks.begin * chunk_rows, index_min(chunks.end * chunk_rows, all_rows));
}

/* The rows of the stack, where a chunk leaves `kept` of them or all that it has. */
static inline Index stacked_rows(Index rows, Index chunk_rows, Index kept)
{
    return rows / chunk_rows * kept + index_min(rows % chunk_rows, kept);
}

/* A matrix of which only some rows exist: this rank's, from `first` on, as far as the view holds them. */
static inline Matrix matrix_window(View held, Index rows, Layout layout, Index first)
{
    held.offset -= layout_rows_before(layout, first) * held.row_stride;
    held.rows = layout_rows_before(layout, rows);
    return (Matrix){.local = held, .rows = rows, .columns = held.columns, .layout = layout};
}

/* Local, and the same on every rank. How many chunks a rank would like to take at once. */
Index best_batch(const Context *cx, Index rows, Index chunk_rows, Index columns);

/* Collective; a failure is a recorded fault. Copies whole triangles, each of `height` rows, between two
 * distributions of a stack. */
void move_triangles(Context *cx, Matrix from, Matrix to, Range rows, Index height);
/* The most that it holds in workspace, for a batch from each rank and a stack with `merged` in each chunk. */
Index triangles_in_flight(const Context *cx, Index batch, Index merged);
