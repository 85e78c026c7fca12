#include "matrix/transpose.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "runtime/all_to_all.h"

#include <math.h>

enum { ROUNDS = 4 }; /* more would save memory, and send shorter messages */

/* The rows of the transpose that one round fills: equally many on each rank. */
static Index rows_per_round(Index rows, Index block, int ranks)
{
    const Index cycle = index_min(block, rows) * ranks;
    return ceil_div(ceil_div(rows, cycle), ROUNDS) * cycle;
}

double matrix_transpose_share(const Context *cx, Index extent, Index block)
{
    const int ranks = comm_size(cx->comm);
    return ranks == 1 ? 0 : 2 * fmin((double)rows_per_round(extent, block, ranks) / (double)extent, 1);
}

/* A message is the part of the receiver's rows that the sender holds as columns. */
static void exchange_rows(AllToAll *exchange, Matrix from, Matrix to, Range rows)
{
    Queue *queue = exchange->cx->bulk;
    const View mine = matrix_sub(to, rows, range(0, to.columns));
    for (int rank = 0; rank < to.layout.ranks; rank++) {
        const Layout receiver = layout_of_rank(to.layout, rank), sender = layout_of_rank(from.layout, rank);
        const View piece =
            all_to_all_send(exchange, rank, range_size(layout_local_range(receiver, rows)), from.local.rows);
        local_transpose_back(queue, from.local, piece, row_map(receiver, rows.begin, 0));
        all_to_all_expect(exchange, rank, mine.rows, layout_rows_before(sender, from.rows));
    }
    all_to_all_run(exchange);
    for (int rank = 0; rank < to.layout.ranks; rank++)
        local_transpose_rows(queue, view_transposed(exchange->received[rank]),
                             row_map(layout_of_rank(from.layout, rank), 0, 0), mine);
}

/* Both are distributed by rows. */
static void transpose_across_ranks(Context *cx, Matrix from, Matrix to)
{
    const Index step = rows_per_round(to.rows, to.layout.block, comm_size(cx->comm));
    const Index most = index_min(step, to.rows);
    AllToAll exchange;
    if (all_to_all_open(cx, &exchange, matrix_type(to), most * from.local.rows,
                        layout_rows_before(to.layout, most) * to.columns) == STATUS_OK)
        for (Index row = 0; row < to.rows && (row == 0 || agree_to_go_on(cx) == STATUS_OK); row += step)
            exchange_rows(&exchange, from, to, range(row, index_min(row + step, to.rows)));
    all_to_all_close(&exchange);
}

Status matrix_copy(Context *cx, Matrix from, Matrix to)
{
    const Phase phase = queue_phase(cx->bulk, PHASE_SWAP);
    if (to.layout.ranks > 1 && from.is_distributed_by_columns != to.is_distributed_by_columns) {
        transpose_across_ranks(cx, matrix_by_rows(from), matrix_by_rows(to));
    } else {
        assert(to.layout.ranks == 1 || from.layout.block == to.layout.block);
        local_copy(cx->bulk, from.local, to.local);
    }
    queue_phase(cx->bulk, phase);
    return agree(cx);
}

Status matrix_transpose(Context *cx, Matrix from, Matrix to)
{
    return matrix_copy(cx, from, matrix_transposed(to));
}

Status slab_to_rows(Context *cx, Slab slab, Index block, Matrix *rows)
{
    const Matrix columns = slab_matrix(slab);
    if (columns.layout.ranks > 1) {
        *rows = matrix_create(cx, matrix_type(columns), columns.rows, columns.columns, block);
        return matrix_copy(cx, columns, *rows);
    }
    *rows = columns;
    rows->layout.block = block;
    rows->is_distributed_by_columns = false;
    buffer_share(rows->local.buffer);
    return STATUS_OK;
}

Status slab_from_rows(Context *cx, Matrix rows, Slab slab)
{
    return rows.layout.ranks > 1 ? matrix_copy(cx, rows, slab_matrix(slab)) : STATUS_OK;
}

/* A rank's rows of the copy are whole blocks. */
double slab_by_rows_copies(Matrix B)
{
    const Index most = layout_rows_before(layout_of_rank(B.layout, 0), B.rows);
    return B.layout.ranks == 1 ? 1 : 2 + 2 * (double)(most * B.layout.ranks) / (double)B.rows;
}
