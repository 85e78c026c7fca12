#include "matrix/transpose.h"

#include "local/moves.h"
#include "matrix/transfer.h"

#include <math.h>
#include <stdlib.h>

enum { ROUNDS = 4 }; /* more would save memory, and send shorter messages */

/* The rows of the transpose that one round fills: equally many on each rank. */
static Index rows_per_round(Index rows, Index block, int ranks)
{
    const Index cycle = index_min(block, rows) * ranks;
    return ceil_div(ceil_div(rows, cycle), ROUNDS) * cycle;
}

double matrix_transpose_share(const Context *cx, Index rows, Index block)
{
    const int ranks = comm_size(cx->comm);
    return ranks == 1 ? 0 : 2 * fmin((double)rows_per_round(rows, block, ranks) / (double)rows, 1);
}

/* A parcel is the part of the receiver's rows that the sender holds as columns. */
static void exchange_rows(Context *cx, Matrix from, Matrix to, Range rows, View *sent, View *received)
{
    const int ranks = comm_size(cx->comm), me = comm_rank(cx->comm);
    const View mine = matrix_sub(to, rows, range(0, to.columns));
    const View outbox = lane_scratch(cx->bulk, "outbox", mine.type, range_size(rows), from.local.rows);
    const View inbox = lane_scratch(cx->bulk, "inbox", mine.type, mine.rows, to.columns);
    Index packed = 0, expected = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const Layout receiver = layout_of_rank(to.layout, rank), sender = layout_of_rank(from.layout, rank);
        sent[rank] =
            view_reshaped(outbox, packed, range_size(layout_local_range(receiver, rows)), outbox.columns);
        received[rank] = view_reshaped(inbox, expected, mine.rows, layout_rows_before(sender, from.rows));
        packed += sent[rank].rows * sent[rank].columns;
        expected += received[rank].rows * received[rank].columns;
        local_transpose_back(cx->bulk, from.local, sent[rank], row_map(receiver, rows.begin, 0));
    }
    lane_after(cx->link, cx->bulk);
    transfer_exchange(cx, sent, received);
    for (int rank = 0; rank < ranks; rank++)
        local_transpose_rows(cx->bulk, view_transposed(rank == me ? sent[rank] : received[rank]),
                             row_map(layout_of_rank(from.layout, rank), 0, 0), mine);
}

static void exchange_all(Context *cx, Matrix from, Matrix to)
{
    const int ranks = comm_size(cx->comm);
    const Index step = rows_per_round(to.rows, to.layout.block, ranks);
    View *parcels = allocate(cx->fault, 2 * (Index)ranks, sizeof *parcels);
    const Status status = agree(cx);
    for (Index row = 0; status == STATUS_OK && row < to.rows; row += step)
        exchange_rows(cx, from, to, range(row, index_min(row + step, to.rows)), parcels, parcels + ranks);
    free(parcels);
}

Status matrix_transpose(Context *cx, Matrix from, Matrix to)
{
    const Phase phase = lane_phase(cx->bulk, PHASE_SWAP);
    if (comm_size(cx->comm) == 1)
        local_transpose_rows(cx->bulk, from.local, MAP_IDENTITY, to.local);
    else
        exchange_all(cx, from, to);
    lane_phase(cx->bulk, phase);
    return agree(cx);
}
