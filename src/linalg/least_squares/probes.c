#include "linalg/least_squares/probes.h"

#include "local/householder/batch.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

enum { SHORT_ROW = 1024 }; /* a GPU's work-group would find too little to do in one */

/* Local. Takes in some rows, of the columns that this rank has in `across`. */
static void add_sizes(Context *cx, View rows, Layout across, Index columns, ColumnSizes sizes)
{
    Workspace work = workspace_on(cx->device);
    const View found = workspace_take(&work, rows.type, 2, rows.columns);
    Scalar *values = allocate(cx->fault, 2 * columns, sizeof *values);
    if (values && !view_is_empty(rows)) {
        local_measure_columns(cx->bulk, rows, found);
        share_of_values_download(cx, found, across, columns, values);
        for (Index j = 0; j < columns; j++) {
            sizes.largest[j] = fmax(sizes.largest[j], creal(values[j]));
            sizes.squares[j] += creal(values[columns + j]);
        }
    }
    free(values);
    workspace_release(&work);
}

Status measure_columns(Context *cx, Matrix A, ColumnSizes sizes)
{
    memset(sizes.largest, 0, (size_t)A.columns * sizeof(double));
    memset(sizes.squares, 0, (size_t)A.columns * sizeof(double));
    add_sizes(cx, A.local, matrix_column_layout(A), A.columns, sizes);
    comm_reduce_all(cx->comm, sizes.largest, A.columns, REDUCE_MAX);
    comm_reduce_all(cx->comm, sizes.squares, A.columns, REDUCE_SUM);
    return agree(cx);
}

/* Local. image = A z, or image -= A z, over the columns that this rank has. */
static void apply_share(Context *cx, Matrix whole, const Scalar *z, View image, bool subtracts)
{
    const View A = whole.local;
    Workspace work = workspace_on(cx->device);
    const View share = workspace_take(&work, A.type, THIN_VECTORS, A.columns);
    share_of_values_upload(cx, z, whole.columns, matrix_column_layout(whole), share);
    if (device_info(cx->device)->family != FAMILY_CPU && A.columns > 0 && A.columns <= SHORT_ROW)
        (subtracts ? batch_subtract : batch_multiply)(cx->bulk, batch_of_one(share),
                                                      batch_of_one(view_transposed(A)), batch_of_one(image));
    else
        (subtracts ? local_subtract_applied : local_apply)(cx->bulk, A, MASK_ALL, FOR_ROWS, share, image);
    workspace_release(&work);
}

/* Where the ranks have different columns of A, adds up their images. */
static void join_shares(Context *cx, Matrix A, View image)
{
    if (matrix_column_layout(A).ranks == 1)
        return;
    Scalar *values = allocate(cx->fault, image.rows * image.columns, sizeof *values);
    if (agree(cx) == STATUS_OK && values) {
        values_download(cx, image, values);
        comm_reduce_all(cx->comm, (double *)values, 2 * image.rows * image.columns, REDUCE_SUM);
        values_upload(cx, values, image);
    }
    free(values);
}

/* sums += A^H (A z), for this rank's share. */
static void add_normal_products(Context *cx, Matrix whole, const Scalar *z, Scalar *sums)
{
    const View A = whole.local;
    const Index n = whole.columns;
    Workspace work = workspace_on(cx->device);
    const View image = workspace_take(&work, A.type, THIN_VECTORS, A.rows);
    const View adjoint = workspace_take(&work, A.type, THIN_VECTORS, A.columns);
    const View partial =
        workspace_take(&work, A.type, 1, batch_partial_entries(A.rows, THIN_VECTORS, A.columns));
    apply_share(cx, whole, z, image, false);
    join_shares(cx, whole, image);
    Scalar *values = allocate(cx->fault, THIN_VECTORS * n, sizeof *values);
    if (values && !view_is_empty(A)) {
        batch_inner_products(cx->bulk, batch_of_one(view_transposed(image)), batch_of_one(A),
                             batch_of_one(adjoint), partial);
        share_of_values_download(cx, adjoint, matrix_column_layout(whole), n, values);
        for (Index at = 0; at < THIN_VECTORS * n; at++)
            sums[at] += conj(values[at]);
    }
    free(values);
    workspace_release(&work);
}

Status normal_products(Context *cx, Matrix A, const Scalar *z, Scalar *products)
{
    memset(products, 0, (size_t)(THIN_VECTORS * A.columns) * sizeof *products);
    add_normal_products(cx, A, z, products);
    comm_reduce_all(cx->comm, (double *)products, 2 * THIN_VECTORS * A.columns, REDUCE_SUM);
    return agree(cx);
}

Matrix image_create(Context *cx, Matrix A, const Scalar *z)
{
    View image = view_dense(NULL, matrix_type(A), THIN_VECTORS, A.local.rows);
    image.buffer = buffer_create(cx->device, view_bytes(image));
    apply_share(cx, A, z, image, false);
    return (Matrix){.local = image};
}

Status image_distances(Context *cx, Matrix image, Matrix B, const Scalar *w, double *squares)
{
    double largest[THIN_VECTORS] = {0};
    memset(squares, 0, sizeof largest);
    apply_share(cx, B, w, image.local, true);
    join_shares(cx, B, image.local);
    add_sizes(cx, view_transposed(image.local), LAYOUT_WHOLE, THIN_VECTORS, (ColumnSizes){largest, squares});
    if (matrix_row_layout(B).ranks > 1)
        comm_reduce_all(cx->comm, squares, THIN_VECTORS, REDUCE_SUM);
    return agree(cx);
}

void add_inner_products(Context *cx, double factor, View X, View Y, Scalar *sums, Index stride)
{
    if (view_is_empty(Y))
        return;
    Workspace work = workspace_on(cx->device);
    const View products = workspace_take(&work, X.type, X.columns, Y.columns);
    const View partial =
        workspace_take(&work, X.type, 1, batch_partial_entries(X.rows, X.columns, Y.columns));
    Scalar *values = allocate(cx->fault, X.columns * Y.columns, sizeof *values);
    batch_inner_products(cx->bulk, batch_of_one(X), batch_of_one(Y), batch_of_one(products), partial);
    if (values)
        values_download(cx, products, values);
    for (Index i = 0; values && i < X.columns; i++)
        for (Index j = 0; j < Y.columns; j++)
            sums[i * stride + j] += factor * values[i * Y.columns + j];
    free(values);
    workspace_release(&work);
}

Status transposed_products(Context *cx, Matrix A, const Scalar *z, Scalar *products)
{
    Workspace work = workspace_on(cx->device);
    const View share = workspace_take(&work, matrix_type(A), THIN_VECTORS, A.local.rows);
    memset(products, 0, (size_t)(THIN_VECTORS * A.columns) * sizeof *products);
    share_of_values_upload(cx, z, A.rows, A.layout, share);
    add_inner_products(cx, 1, view_adjoint(share), A.local, products, A.columns);
    workspace_release(&work);
    comm_reduce_all(cx->comm, (double *)products, 2 * THIN_VECTORS * A.columns, REDUCE_SUM);
    return agree(cx);
}
