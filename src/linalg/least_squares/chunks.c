#include "linalg/least_squares/chunks.h"

#include "local/entrywise/entries.h"
#include "runtime/all_to_all.h"

/* On a GPU enough to fill it, in launches that spare a watchdog; on a CPU one for each core, or as many as
 * stay in its cache. */
static Index batch_for(const DeviceInfo *device, Index chunk_entries)
{
    if (!device->is_gpu)
        return device->compute_units * index_max((1 << 18) / chunk_entries, 1);
    return (device->family == FAMILY_TENSOR ? 1 << 28 : 1 << 24) / chunk_entries;
}

Index best_batch(const Context *cx, Index rows, Index chunk_rows, Index columns)
{
    const int ranks = comm_size(cx->comm);
    Index batch = ceil_div(ceil_div(rows, chunk_rows), ranks);
    for (int rank = 0; rank < ranks; rank++)
        batch = index_min(batch, batch_for(&cx->placements[rank].device, chunk_rows * columns));
    return index_max(batch, 1);
}

typedef struct {
    Queue *queue;
    Range rows;
    Index height;
} Move;

static Index rows_in_common(Move move, Layout from, Layout to)
{
    Index count = 0;
    for (Index row = move.rows.begin; row < move.rows.end; row += move.height)
        if (layout_owns(from, row) && layout_owns(to, row))
            count += index_min(move.height, move.rows.end - row);
    return count;
}

/* Between a matrix and the piece that holds those of its triangles that lie on `other` too. */
static void copy_piece(Move move, Matrix A, Layout other, View piece, bool packs)
{
    for (Index row = move.rows.begin, at = 0; row < move.rows.end; row += move.height) {
        if (!layout_owns(A.layout, row) || !layout_owns(other, row))
            continue;
        const View own =
            matrix_sub(A, range(row, index_min(row + move.height, move.rows.end)), range(0, A.columns));
        const View packed = view_rows(piece, range(at, at + own.rows));
        local_copy(move.queue, packs ? own : packed, packs ? packed : own);
        at += own.rows;
    }
}

void move_triangles(Context *cx, Matrix from, Matrix to, Range rows, Index height)
{
    const Move move = {cx->bulk, rows, height};
    const Index width = from.columns;
    const View mine = matrix_sub(from, rows, range(0, width)), wanted = matrix_sub(to, rows, range(0, width));
    if (from.layout.ranks == 1) {
        local_copy(cx->bulk, mine, wanted);
        return;
    }
    AllToAll exchange;
    if (all_to_all_open(cx, &exchange, mine.type, mine.rows * width, wanted.rows * width) == STATUS_OK) {
        for (int rank = 0; rank < from.layout.ranks; rank++) {
            const Layout receiver = layout_of_rank(to.layout, rank),
                         sender = layout_of_rank(from.layout, rank);
            const View piece =
                all_to_all_send(&exchange, rank, rows_in_common(move, from.layout, receiver), width);
            copy_piece(move, from, receiver, piece, true);
            all_to_all_expect(&exchange, rank, rows_in_common(move, sender, to.layout), width);
        }
        all_to_all_run(&exchange);
        for (int rank = 0; rank < from.layout.ranks; rank++)
            copy_piece(move, to, layout_of_rank(from.layout, rank), exchange.received[rank], false);
    }
    all_to_all_close(&exchange);
}

Index triangles_in_flight(const Context *cx, Index batch, Index merged)
{
    const Index ranks = comm_size(cx->comm);
    return ranks == 1 ? 0 : batch + index_min(batch * ranks, batch + 2 * merged);
}
