#include "matrix/squares.h"

#include "local/squares.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

/* The blocks' sums are added in the order of the blocks, each from the rank that holds it. */
Status matrix_column_squares(Context *cx, Matrix A, double *squares)
{
    const Index block = A.layout.block, width = A.columns;
    Workspace work = workspace_on(cx->device);
    const View sums = workspace_take(&work, matrix_type(A), ceil_div(A.local.rows, block), width);
    Scalar *own = allocate(cx->fault, sums.rows * width, sizeof *own);
    Scalar *received = allocate(cx->fault, width, sizeof *received);
    local_sum_squares(cx->bulk, A.local, block, sums);
    if (own)
        values_download(cx, sums, own);
    workspace_release(&work);

    const Status status = agree(cx);
    memset(squares, 0, (size_t)width * sizeof *squares);
    for (Index k = 0; status == STATUS_OK && own && received && k < matrix_block_count(A, A.rows); k++) {
        Scalar *part = layout_owns(A.layout, k * block) ? own + k / A.layout.ranks * width : received;
        comm_broadcast(cx->comm, part, (size_t)width * sizeof *part, layout_owner(A.layout, k * block));
        for (Index j = 0; j < width; j++)
            squares[j] += creal(part[j]);
    }
    free(own);
    free(received);
    return status;
}
