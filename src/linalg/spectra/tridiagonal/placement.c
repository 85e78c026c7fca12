#include "linalg/spectra/tridiagonal/placement.h"

#include "local/entrywise/moves.h"
#include "local/tridiagonal/vectors.h"
#include "matrix/vectors.h"
#include "runtime/all_to_all.h"

#include <stdlib.h>

enum { ROUNDS = 16 }; /* more would save memory, and send shorter messages */

/* Of each rank's columns. */
static Index columns_per_round(Matrix Z)
{
    return ceil_div(layout_rows_before(layout_of_rank(Z.layout, 0), Z.columns), ROUNDS);
}

static Index sent_per_round(Matrix vectors, Matrix Z)
{
    return columns_per_round(Z) * (Z.layout.ranks - 1) * vectors.local.columns;
}

double place_vectors_bytes(Matrix vectors, Matrix Z)
{
    const Index messages =
        Z.layout.ranks == 1 ? 0 : sent_per_round(vectors, Z) + columns_per_round(Z) * Z.rows;
    return (double)messages * (double)type_size(matrix_type(vectors)) + (double)Z.columns * sizeof(Index);
}

/* The slots of each rank's columns, one rank after the other. */
static View upload_slots(Context *cx, Workspace *work, const Index *slots, Matrix Z)
{
    Index *list = allocate(cx->fault, Z.columns, sizeof *list), at = 0;
    for (Index rank = 0; list && rank < Z.layout.ranks; rank++) {
        const Layout layout = layout_of_rank(Z.layout, rank);
        for (Index j = 0; j < layout_rows_before(layout, Z.columns); j++)
            list[at++] = slots[layout_global_row(layout, j)];
    }
    const View view = list_upload(cx, work, list, Z.columns);
    free(list);
    return view;
}

/* For those local columns of every rank. */
static void exchange_columns(AllToAll *exchange, Matrix vectors, View slots, Matrix Z, Range round)
{
    Queue *queue = exchange->cx->bulk;
    const View mine = view_columns(Z.local, range_intersection(round, range(0, Z.local.columns)));
    Index listed = 0;
    for (int rank = 0; rank < Z.layout.ranks; rank++) {
        const Index held = layout_rows_before(layout_of_rank(Z.layout, rank), Z.columns);
        const Index count = range_size(range_intersection(round, range(0, held)));
        const View list = view_columns(slots, range(listed + round.begin, listed + round.begin + count));
        listed += held;
        if (rank == Z.layout.rank) {
            local_place_vectors(queue, vectors.local, list, row_map(vectors.layout, 0, 0), mine);
            continue;
        }
        local_move_rows(queue, count, rows_listed(vectors.local, list),
                        rows_in_order(all_to_all_send(exchange, rank, count, vectors.local.columns)));
        all_to_all_expect(exchange, rank, mine.columns,
                          layout_rows_before(layout_of_rank(vectors.layout, rank), Z.rows));
    }
    all_to_all_run(exchange);
    for (int rank = 0; rank < Z.layout.ranks; rank++)
        if (rank != Z.layout.rank)
            local_place_vectors(queue, exchange->received[rank], NO_VIEW,
                                row_map(layout_of_rank(vectors.layout, rank), 0, 0), mine);
}

Status place_vectors(Context *cx, Matrix vectors, const Index *slots, Matrix Z)
{
    const Index most = layout_rows_before(layout_of_rank(Z.layout, 0), Z.columns);
    const bool is_alone = Z.layout.ranks == 1;
    const Index step = is_alone ? most : columns_per_round(Z);
    const Phase phase = queue_phase(cx->bulk, PHASE_SWAP);
    AllToAll exchange;
    if (all_to_all_open(cx, &exchange, matrix_type(vectors), sent_per_round(vectors, Z),
                        is_alone ? 0 : step * Z.rows) == STATUS_OK) {
        const View list = upload_slots(cx, &exchange.work, slots, Z);
        for (Index first = 0; first < most && agree_to_go_on(cx) == STATUS_OK; first += step)
            exchange_columns(&exchange, vectors, list, Z, range(first, first + step));
    }
    all_to_all_close(&exchange);
    queue_phase(cx->bulk, phase);
    return agree(cx);
}
