#include "matrix/permute.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "matrix/slabs/out_of_core.h"
#include "matrix/vectors.h"
#include "runtime/all_to_all.h"

#include <stdlib.h>

/* A message lies the way the matrix does, so that both are walked along their memory. */
static View shaped_like(View matrix, View piece)
{
    return view_is_column_major(matrix) ? view_transposed(view_reshaped(piece, 0, piece.columns, piece.rows))
                                        : piece;
}

static void pick_rows(Queue *queue, View from, View list, View piece)
{
    if (view_is_column_major(from))
        local_gather_columns(queue, view_transposed(from), list, view_transposed(shaped_like(from, piece)));
    else
        local_move_rows(queue, piece.rows, rows_listed(from, list), rows_in_order(piece));
}

static void place_rows(Queue *queue, View piece, View list, View to)
{
    if (view_is_column_major(to))
        local_scatter_columns(queue, view_transposed(shaped_like(to, piece)), list, view_transposed(to));
    else
        local_move_rows(queue, piece.rows, rows_in_order(piece), rows_listed(to, list));
}

void view_permute_rows(Context *cx, View A, const Index *order, Index width)
{
    width = index_min(width, A.columns);
    Workspace work = workspace_on(cx->device);
    const View list = list_upload(cx, &work, order, A.rows),
               workspace = workspace_take(&work, A.type, A.rows, width);
    for (Index left = 0; left < A.columns; left += width) {
        const View stripe = view_columns(A, range(left, index_min(left + width, A.columns)));
        const View moved = view_reshaped(workspace, 0, stripe.rows, stripe.columns);
        pick_rows(cx->bulk, stripe, list, moved);
        local_copy(cx->bulk, shaped_like(stripe, moved), stripe);
    }
    workspace_release(&work);
}

/* Where every rank holds a part of each row. */
static void permute_slab(Context *cx, Slab slab, const void *order)
{
    view_permute_rows(cx, slab_view(slab), order, slab.matrix.layout.block);
}

/* This rank's rows at one end of the moves, as a list for each rank at the other end. */
static void group_moves(Context *cx, Workspace *work, Matrix A, const Index *order, bool is_leaving,
                        View *lists)
{
    const Layout layout = A.layout;
    const View all = workspace_take(work, TYPE_INDEX, 1, A.local.rows);
    Index *rows = allocate(cx->fault, A.local.rows, sizeof *rows), count = 0;
    for (Index rank = 0; rows && lists && rank < layout.ranks; rank++) {
        const Index first = count;
        for (Index i = 0; i < A.rows; i++) {
            const Index here = is_leaving ? order[i] : i, there = is_leaving ? i : order[i];
            if (layout_owns(layout, here) && layout_owner(layout, there) == rank)
                rows[count++] = layout_rows_before(layout, here);
        }
        lists[rank] = view_columns(all, range(first, count));
    }
    queue_write(cx->bulk, all, rows);
    free(rows);
}

static void exchange_stripe(AllToAll *exchange, View stripe, const View *leaving, const View *arriving)
{
    Queue *queue = exchange->cx->bulk;
    const int ranks = comm_size(exchange->cx->comm);
    for (int rank = 0; rank < ranks; rank++) {
        pick_rows(queue, stripe, leaving[rank],
                  all_to_all_send(exchange, rank, leaving[rank].columns, stripe.columns));
        all_to_all_expect(exchange, rank, arriving[rank].columns, stripe.columns);
    }
    all_to_all_run(exchange);
    for (int rank = 0; rank < ranks; rank++)
        place_rows(queue, exchange->received[rank], arriving[rank], stripe);
}

static void permute_across_ranks(Context *cx, Matrix A, const Index *order)
{
    Workspace work = workspace_on(cx->device);
    View *leaving = allocate(cx->fault, A.layout.ranks, sizeof *leaving);
    View *arriving = allocate(cx->fault, A.layout.ranks, sizeof *arriving);
    group_moves(cx, &work, A, order, true, leaving);
    group_moves(cx, &work, A, order, false, arriving);
    const Index capacity = A.local.rows * index_min(A.layout.block, A.columns);
    AllToAll exchange;
    if (all_to_all_open(cx, &exchange, matrix_type(A), capacity, capacity) == STATUS_OK && leaving &&
        arriving)
        for (Index k = 0; k < matrix_block_count(A, A.columns) && (k == 0 || agree_to_go_on(cx) == STATUS_OK);
             k++)
            exchange_stripe(&exchange, view_columns(A.local, block_range(A, k, A.columns)), leaving,
                            arriving);
    all_to_all_close(&exchange);
    workspace_release(&work);
    free(leaving);
    free(arriving);
}

Status matrix_permute_rows(Context *cx, Matrix A, const Index *order)
{
    const Phase before = queue_phase(cx->bulk, PHASE_SWAP);
    assert(!A.slabs || A.is_distributed_by_columns);
    if (matrix_row_layout(A).ranks == 1)
        matrix_edit(cx, A, (Edit){permute_slab, order, (size_t)A.rows * sizeof *order, true});
    else
        permute_across_ranks(cx, A, order);
    queue_phase(cx->bulk, before);
    return agree(cx);
}

/* Scattered reads cost less than scattered writes, so it gathers by the inverse order. */
Status matrix_unpermute_rows(Context *cx, Matrix A, const Index *order)
{
    Index *inverse = allocate(cx->fault, A.rows, sizeof *inverse);
    for (Index i = 0; inverse && i < A.rows; i++)
        inverse[order[i]] = i;
    Status status = agree(cx);
    if (status == STATUS_OK && inverse)
        status = matrix_permute_rows(cx, A, inverse);
    free(inverse);
    return status;
}

Status matrix_unpermute_columns(Context *cx, Matrix A, const Index *order)
{
    return matrix_unpermute_rows(cx, matrix_transposed(A), order);
}

void matrix_gather_columns(Context *cx, Matrix from, const Index *list, Matrix to)
{
    Workspace work = workspace_on(cx->device);
    local_gather_columns(cx->bulk, from.local, list_upload(cx, &work, list, to.columns), to.local);
    workspace_release(&work);
}
