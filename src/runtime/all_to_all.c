#include "runtime/all_to_all.h"

#include "runtime/transfer.h"

#include <assert.h>
#include <stdlib.h>

Status all_to_all_open(Context *cx, AllToAll *exchange, ScalarType type, Index sent, Index received)
{
    const int ranks = comm_size(cx->comm);
    *exchange = (AllToAll){.cx = cx, .work = workspace_on(cx->device)};
    exchange->outbox = workspace_take(&exchange->work, type, 1, ranks > 1 ? sent : 0);
    exchange->inbox = workspace_take(&exchange->work, type, 1, received);
    exchange->sent = allocate(cx->fault, ranks, sizeof(View));
    exchange->received = allocate(cx->fault, ranks, sizeof(View));
    return agree(cx);
}

void all_to_all_close(AllToAll *exchange)
{
    workspace_release(&exchange->work);
    free(exchange->sent);
    free(exchange->received);
}

static View next_in(View box, Index *used, Index rows, Index columns)
{
    const View piece = view_reshaped(box, *used, rows, columns);
    *used += rows * columns;
    assert(*used <= box.columns);
    return piece;
}

View all_to_all_send(AllToAll *exchange, int rank, Index rows, Index columns)
{
    if (rank == comm_rank(exchange->cx->comm))
        return exchange->received[rank] = next_in(exchange->inbox, &exchange->expected, rows, columns);
    return exchange->sent[rank] = next_in(exchange->outbox, &exchange->packed, rows, columns);
}

void all_to_all_expect(AllToAll *exchange, int rank, Index rows, Index columns)
{
    if (rank != comm_rank(exchange->cx->comm))
        exchange->received[rank] = next_in(exchange->inbox, &exchange->expected, rows, columns);
}

void all_to_all_run(AllToAll *exchange)
{
    Context *cx = exchange->cx;
    if (comm_size(cx->comm) > 1) {
        queue_after(cx->link, cx->bulk);
        transfer_exchange(cx, exchange->sent, exchange->received);
    }
    exchange->packed = exchange->expected = 0;
}
