#include "matrix/transpose.h"

#include "local/entries.h"
#include "local/moves.h"
#include "matrix/parcels.h"

#include <math.h>

enum { ROUNDS = 4 }; /* more would save memory, and send shorter messages */

/* The rows of the transpose that one round fills: equally many on each rank. */
static Index rows_per_round(Index rows, Index block, int ranks)
{
    const Index cycle = index_min(block, rows) * ranks;
    return ceil_div(ceil_div(rows, cycle), ROUNDS) * cycle;
}

double matrix_transpose_share(const Context *cx, Index lines, Index block)
{
    const int ranks = comm_size(cx->comm);
    return ranks == 1 ? 0 : 2 * fmin((double)rows_per_round(lines, block, ranks) / (double)lines, 1);
}

/* A parcel is the part of the receiver's rows that the sender holds as columns. */
static void exchange_rows(Parcels *parcels, Matrix from, Matrix to, Range rows)
{
    Lane *lane = parcels->cx->bulk;
    const View mine = matrix_sub(to, rows, range(0, to.columns));
    for (int rank = 0; rank < to.layout.ranks; rank++) {
        const Layout receiver = layout_of_rank(to.layout, rank), sender = layout_of_rank(from.layout, rank);
        const View parcel =
            parcel_to(parcels, rank, range_size(layout_local_range(receiver, rows)), from.local.rows);
        local_transpose_back(lane, from.local, parcel, row_map(receiver, rows.begin, 0));
        parcel_expect(parcels, rank, mine.rows, layout_rows_before(sender, from.rows));
    }
    parcels_exchange(parcels);
    for (int rank = 0; rank < to.layout.ranks; rank++)
        local_transpose_rows(lane, view_transposed(parcels->received[rank]),
                             row_map(layout_of_rank(from.layout, rank), 0, 0), mine);
}

/* Both are dealt by rows. */
static void transpose_across_ranks(Context *cx, Matrix from, Matrix to)
{
    const Index step = rows_per_round(to.rows, to.layout.block, comm_size(cx->comm));
    const Index most = index_min(step, to.rows);
    Parcels parcels;
    if (parcels_open(cx, &parcels, matrix_type(to), most * from.local.rows,
                     layout_rows_before(to.layout, most) * to.columns) == STATUS_OK)
        for (Index row = 0; row < to.rows; row += step)
            exchange_rows(&parcels, from, to, range(row, index_min(row + step, to.rows)));
    parcels_close(&parcels);
}

Status matrix_copy(Context *cx, Matrix from, Matrix to)
{
    const Phase phase = lane_phase(cx->bulk, PHASE_SWAP);
    if (to.layout.ranks > 1 && from.is_dealt_by_columns != to.is_dealt_by_columns) {
        transpose_across_ranks(cx, matrix_by_lines(from), matrix_by_lines(to));
    } else {
        assert(to.layout.ranks == 1 || from.layout.block == to.layout.block);
        local_copy(cx->bulk, from.local, to.local);
    }
    lane_phase(cx->bulk, phase);
    return agree(cx);
}

Status matrix_transpose(Context *cx, Matrix from, Matrix to)
{
    return matrix_copy(cx, from, matrix_transposed(to));
}

/* Two ranks swap what each holds of the other's columns. In a round the lower rank gives its strip of rows,
 * and the higher one the strip of columns that is its image. Within itself a rank swaps the same two. */
static void swap_strips(Parcels *parcels, Matrix A, Range local)
{
    Lane *lane = parcels->cx->bulk;
    const int me = (int)A.layout.rank;
    const Range all = range(0, A.rows), own = strip_of(A.layout, me, local, A.rows);
    const View rows = matrix_sub(A, own, all), columns = matrix_sub(A, range(own.begin, A.rows), own);
    for (int rank = 0; rank < A.layout.ranks; rank++) {
        const Layout other = layout_of_rank(A.layout, rank);
        const View piece = rank == me ? columns : matrix_sub(A, all, strip_of(A.layout, rank, local, A.rows));
        const View parcel = rank > me ? parcel_to(parcels, rank, layout_rows_before(other, A.rows), rows.rows)
                                      : parcel_to(parcels, rank, piece.rows, piece.columns);
        parcel_expect(parcels, rank, parcel.rows, parcel.columns);
        if (rank > me)
            local_transpose_back(lane, rows, parcel, row_map(other, 0, 0));
        else
            local_copy(lane, piece, parcel);
    }
    parcels_exchange(parcels);
    local_transpose_back(lane, rows, matrix_sub(A, range(own.end, A.rows), own),
                         row_map(A.layout, own.end, 0));
    for (int rank = 0; rank < A.layout.ranks; rank++) {
        const View parcel = parcels->received[rank];
        if (rank < me)
            local_copy(lane, parcel, matrix_sub(A, all, strip_of(A.layout, rank, local, A.rows)));
        else
            local_transpose_rows(
                lane, parcel, row_map(layout_of_rank(A.layout, rank), rank == me ? own.begin : 0, 0), rows);
    }
}

Status matrix_transpose_in_place(Context *cx, Matrix A)
{
    A = matrix_by_lines(A);
    const Index room = strip_room(A.layout, A.rows),
                most = layout_rows_before(layout_of_rank(A.layout, 0), A.rows);
    const Phase phase = lane_phase(cx->bulk, PHASE_SWAP);
    Parcels parcels;
    if (parcels_open(cx, &parcels, matrix_type(A), room, room) == STATUS_OK)
        for (Range local = strip_after(A.layout, range(0, 0)); local.begin < most;
             local = strip_after(A.layout, local))
            swap_strips(&parcels, A, local);
    parcels_close(&parcels);
    lane_phase(cx->bulk, phase);
    return agree(cx);
}

Status matrix_redeal(Context *cx, Matrix *A)
{
    if (A->layout.ranks == 1) {
        A->is_dealt_by_columns = !A->is_dealt_by_columns;
        return STATUS_OK;
    }
    *A = matrix_transposed(*A);
    return matrix_transpose_in_place(cx, *A);
}
