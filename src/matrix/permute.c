#include "matrix/permute.h"

#include "local/entries.h"
#include "local/moves.h"
#include "matrix/transfer.h"
#include "matrix/vectors.h"

#include <stdlib.h>

/* This rank's rows at one end of the moves, grouped by the rank at the other end. */
typedef struct {
    Index *rows;
    Index *starts; /* of each rank's group, and the end of the last */
    View *views;
} MoveEnd;

static MoveEnd group_moves(Context *cx, Matrix A, const Index *here, const Index *there)
{
    const Layout layout = A.layout;
    const MoveEnd end = {allocate(cx->fault, A.local.rows, sizeof(Index)),
                         allocate(cx->fault, layout.ranks + 1, sizeof(Index)),
                         allocate(cx->fault, layout.ranks, sizeof(View))};
    Index count = 0;
    for (Index rank = 0; rank < layout.ranks && !faulted(cx->fault); rank++) {
        for (Index i = 0; i < A.rows; i++)
            if (layout_owns(layout, here ? here[i] : i) && layout_owner(layout, there ? there[i] : i) == rank)
                end.rows[count++] = layout_rows_before(layout, here ? here[i] : i);
        end.starts[rank + 1] = count;
    }
    return end;
}

static View lay_out(Context *cx, const char *name, View rows, MoveEnd end)
{
    const View all = lane_scratch(cx->link, name, rows.type, rows.rows, rows.columns);
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        end.views[rank] = view_rows(all, range(end.starts[rank], end.starts[rank + 1]));
    return all;
}

static void move_columns(Context *cx, Matrix A, MoveEnd from, MoveEnd to)
{
    const View leaving = list_upload(cx, "leaving", from.rows, A.local.rows);
    const View arriving = list_upload(cx, "arriving", to.rows, A.local.rows);
    for (Index k = 0; k < matrix_block_count(A, A.columns); k++) {
        const View rows = view_columns(A.local, block_range(A, k, A.columns));
        const View out = lay_out(cx, "rows out", rows, from), in = lay_out(cx, "rows in", rows, to);
        local_move_rows(cx->bulk, rows.rows, rows_listed(rows, leaving), rows_in_order(out));
        local_copy(cx->bulk, from.views[A.layout.rank], to.views[A.layout.rank]);
        lane_after(cx->link, cx->bulk);
        transfer_exchange(cx, from.views, to.views);
        local_move_rows(cx->bulk, rows.rows, rows_in_order(in), rows_listed(rows, arriving));
    }
}

/* Move i takes row sources[i] to row targets[i]; NULL stands for i itself. */
static Status move_rows(Context *cx, Matrix A, const Index *sources, const Index *targets)
{
    const MoveEnd ends[] = {group_moves(cx, A, sources, targets), group_moves(cx, A, targets, sources)};
    const Phase before = lane_phase(cx->bulk, PHASE_SWAP);
    if (agree(cx) == STATUS_OK)
        move_columns(cx, A, ends[0], ends[1]);
    lane_phase(cx->bulk, before);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        free(ends[i].rows);
        free(ends[i].starts);
        free(ends[i].views);
    }
    return agree(cx);
}

Status matrix_permute_rows(Context *cx, Matrix A, const Index *order)
{
    return move_rows(cx, A, order, NULL);
}

Status matrix_unpermute_rows(Context *cx, Matrix A, const Index *order)
{
    return move_rows(cx, A, NULL, order);
}

/* Scattered reads cost less than scattered writes, so it gathers by the inverse order. */
Status matrix_unpermute_columns(Context *cx, Matrix A, const Index *order)
{
    Index *inverse = allocate(cx->fault, A.columns, sizeof *inverse);
    for (Index j = 0; inverse && j < A.columns; j++)
        inverse[order[j]] = j;
    const View list = list_upload(cx, "leaving", inverse, A.columns);
    free(inverse);

    const Phase before = lane_phase(cx->bulk, PHASE_SWAP);
    for (Index k = 0; k < matrix_block_count(A, A.local.rows); k++) {
        const View rows = view_rows(A.local, block_range(A, k, A.local.rows));
        const View moved = lane_scratch(cx->bulk, "pivot rows", rows.type, rows.rows, rows.columns);
        local_gather_columns(cx->bulk, rows, list, moved);
        local_copy(cx->bulk, moved, rows);
    }
    lane_phase(cx->bulk, before);
    return agree(cx);
}
