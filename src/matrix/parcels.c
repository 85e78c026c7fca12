#include "matrix/parcels.h"

#include "matrix/transfer.h"

#include <assert.h>
#include <stdlib.h>

Status parcels_open(Context *cx, Parcels *parcels, ScalarType type, Index sent, Index received)
{
    const int ranks = comm_size(cx->comm);
    *parcels = (Parcels){.cx = cx, .work = workspace_on(cx->device)};
    parcels->outbox = workspace_take(&parcels->work, type, 1, ranks > 1 ? sent : 0);
    parcels->inbox = workspace_take(&parcels->work, type, 1, received);
    parcels->sent = allocate(cx->fault, ranks, sizeof(View));
    parcels->received = allocate(cx->fault, ranks, sizeof(View));
    return agree(cx);
}

void parcels_close(Parcels *parcels)
{
    workspace_release(&parcels->work);
    free(parcels->sent);
    free(parcels->received);
}

static View next_in(View box, Index *used, Index rows, Index columns)
{
    const View parcel = view_reshaped(box, *used, rows, columns);
    *used += rows * columns;
    assert(*used <= box.columns);
    return parcel;
}

View parcel_to(Parcels *parcels, int rank, Index rows, Index columns)
{
    if (rank == comm_rank(parcels->cx->comm))
        return parcels->received[rank] = next_in(parcels->inbox, &parcels->expected, rows, columns);
    return parcels->sent[rank] = next_in(parcels->outbox, &parcels->packed, rows, columns);
}

void parcel_expect(Parcels *parcels, int rank, Index rows, Index columns)
{
    if (rank != comm_rank(parcels->cx->comm))
        parcels->received[rank] = next_in(parcels->inbox, &parcels->expected, rows, columns);
}

void parcels_exchange(Parcels *parcels)
{
    Context *cx = parcels->cx;
    if (comm_size(cx->comm) > 1) {
        lane_after(cx->link, cx->bulk);
        transfer_exchange(cx, parcels->sent, parcels->received);
    }
    parcels->packed = parcels->expected = 0;
}
