#include "matrix/slabs/passenger.h"

#include "local/entrywise/entries.h"
#include "matrix/slabs/internal.h"
#include "matrix/vectors.h"

void passenger_take_slab(Context *cx, const Passenger *passenger, Slab slab)
{
    local_subtract_applied(cx->bulk, slab_view(slab),
                           slab_mask(slab, matrix_mask(passenger->A, passenger->part, 0, 0)), FOR_ROWS,
                           slab_share(slab, false, passenger->x), slab_share(slab, true, passenger->minus_y));
}

void passenger_board(Context *cx, Passenger *passenger, Matrix A, int part, const Scalar *x)
{
    *passenger = (Passenger){A, part, .work = workspace_on(cx->device)};
    passenger->x = workspace_take(&passenger->work, matrix_type(A), THIN_VECTORS, A.local.columns);
    passenger->minus_y = workspace_take(&passenger->work, matrix_type(A), THIN_VECTORS, A.local.rows);
    share_of_values_upload(cx, x, A.columns, matrix_column_layout(A), passenger->x);
    local_fill(cx->bulk, passenger->minus_y, MASK_ALL, 0);
    if (A.slabs)
        A.slabs->passenger = passenger;
    else
        passenger_take_slab(cx, passenger, slab_of_all(A));
}

void passenger_leave(Context *cx, Passenger *passenger, Scalar *y)
{
    const Matrix A = passenger->A;
    if (A.slabs)
        A.slabs->passenger = NULL;
    share_of_values_download(cx, passenger->minus_y, matrix_row_layout(A), A.rows, y);
    for (Index at = 0; at < THIN_VECTORS * A.rows; at++)
        y[at] = -y[at];
    comm_reduce_all(cx->comm, (double *)y, 2 * THIN_VECTORS * A.rows, REDUCE_SUM);
    workspace_release(&passenger->work);
}
