#include "linalg/spectra/singular/steps.h"

#include "linalg/least_squares/probes.h"
#include "linalg/least_squares/qr.h"
#include "linalg/spectra/hermitian/hermitian.h"
#include "linalg/spectra/standard_form.h"
#include "local/householder/panel.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "pblas/squares.h"
#include "runtime/readiness.h"

#include <stdlib.h>

Status singular_ready(Context *cx, ScalarType type)
{
    TRY(context_ready_program(cx, &householder_problems, type));
    return hermitian_ready(cx, type);
}

void meter_start(Context *cx, Meter *meter, Index round, double operations)
{
    static const char *const names[] = {"svd", "svd, round 2", "svd, round 3", "svd, round 4",
                                        "svd, next round"};
    progress_close(cx, &meter->span);
    meter->stretch = (Stretch){names[index_min(round, COUNT_OF(names) - 1)], 0, 0, operations};
}

void meter_step(Context *cx, Meter *meter, double operations)
{
    progress_close(cx, &meter->span);
    meter->stretch.from = meter->stretch.to;
    meter->stretch.to = fmin(meter->stretch.to + operations, meter->stretch.total);
    progress_open(cx, &meter->span, meter->stretch);
}

double product_operations(Matrix A, Index count)
{
    return type_operations(matrix_type(A)) * 2 * (double)A.rows * (double)A.columns * (double)count;
}

double orthogonal_operations(Matrix A, Index count, bool forms_Q)
{
    return type_operations(matrix_type(A)) * (forms_Q ? 2 : 1) * qr_operations(A.rows, count, count);
}

/* The reductions count double, as they run well below a product's rate. */
static double eigensolver_operations(Matrix A, Index count)
{
    const double n = (double)A.columns;
    return type_operations(matrix_type(A)) * n * n * (4 * n + 7 * (double)count);
}

double gram_operations(Matrix A, Index count)
{
    return product_operations(A, A.columns) / 2 + eigensolver_operations(A, count);
}

Status redistribute(Context *cx, Matrix *A, Index block)
{
    const Matrix copy = (A->is_distributed_by_columns ? matrix_create : matrix_create_by_columns)(
        cx, matrix_type(*A), A->rows, A->columns, block);
    const Status status = matrix_copy(cx, *A, copy);
    matrix_destroy(A);
    *A = copy;
    return status;
}

/* The largest real or imaginary part in each column, which the caller frees; NULL after a fault on any rank.
 */
static double *largest_parts(Context *cx, Matrix A)
{
    double *sizes = allocate(cx->fault, 2 * A.columns, sizeof *sizes);
    if (agree(cx) == STATUS_OK && sizes &&
        measure_columns(cx, A, (ColumnSizes){sizes, sizes + A.columns}) == STATUS_OK)
        return sizes;
    free(sizes);
    return NULL;
}

Status singular_scale(Context *cx, Matrix A, int *exponent)
{
    double *largest = largest_parts(cx, A);
    const int more = largest ? exponent_into_range(largest_of(largest, A.columns), matrix_type(A)) : 0;
    matrix_scale_by_power(cx, A, more);
    *exponent += more;
    free(largest);
    return agree(cx);
}

Status create_gram(Context *cx, Meter *meter, Matrix A, Matrix *G)
{
    const ScalarType type = matrix_type(A);
    *G = matrix_create(cx, type, A.columns, A.columns, hermitian_block(cx, A.columns));
    TRY(agree(cx));
    meter_step(cx, meter, product_operations(A, A.columns) / 2);
    return pblas_herk(cx, PRODUCT_AS_PLANNED, -1, submatrix_whole(A), 0, *G);
}

Status solve_gram(Context *cx, Meter *meter, Matrix *G, Index count, Index block, double *squares, Matrix *V)
{
    int exponent = 0;
    TRY(singular_scale(cx, *G, &exponent));
    meter_step(cx, meter, eigensolver_operations(*G, count));
    TRY(hermitian_eigenpairs(cx, *G, range(0, count), squares, V));
    for (Index j = 0; j < G->rows; j++)
        squares[j] = ldexp(-squares[j], -exponent);
    matrix_destroy(G);
    return redistribute(cx, V, block);
}

Status gram_eigenpairs(Context *cx, Meter *meter, Matrix A, Index count, double *squares, Matrix *V)
{
    Matrix G = {0};
    Status status = create_gram(cx, meter, A, &G);
    if (status == STATUS_OK)
        status = solve_gram(cx, meter, &G, count, A.layout.block, squares, V);
    matrix_destroy(&G);
    return status;
}

Status multiply_whole(Context *cx, ProductMode mode, Scalar alpha, Matrix A, Matrix B, Scalar beta, Matrix C)
{
    return pblas_gemm(cx, mode, alpha, submatrix_whole(A), submatrix_whole(B), beta, submatrix_whole(C));
}

Status create_product(Context *cx, ProductMode mode, Matrix A, Matrix V, Matrix *W)
{
    *W = matrix_create(cx, matrix_type(A), A.rows, V.columns, A.layout.block);
    TRY(agree(cx));
    return multiply_whole(cx, mode, 1, A, V, 0, *W);
}

Status residual_squares(Context *cx, ProductMode mode, Matrix B, Matrix X, Matrix Y, const double *values,
                        double *squares)
{
    Matrix residual = matrix_create(cx, matrix_type(Y), Y.rows, Y.columns, Y.layout.block);
    if (matrix_copy(cx, Y, residual) == STATUS_OK) {
        matrix_scale(cx, residual, PART_ALL, NULL, values);
        if (multiply_whole(cx, mode, -1, B, X, 1, residual) == STATUS_OK)
            pblas_column_squares(cx, residual, squares);
    }
    matrix_destroy(&residual);
    return agree(cx);
}

/* A's columns and R's scale alike, and Q stays as it is. */
Status factor_any_scale(Context *cx, Matrix A, Matrix R, Matrix Q)
{
    double *scales = largest_parts(cx, A);
    if (!scales)
        return agree(cx);
    for (Index j = 0; j < A.columns; j++)
        scales[j] = HOUSEHOLDER_IS_IN_RANGE(scales[j]) ? 1 : scale_to_one(scales[j], matrix_type(A));
    matrix_scale(cx, A, PART_ALL, NULL, scales);
    if (A.is_distributed_by_columns)
        qr_by_columns(cx, A, Q);
    else
        qr_by_rows(cx, A, R, Q);
    for (Index j = 0; j < A.columns; j++)
        scales[j] = 1 / scales[j];
    matrix_scale(cx, R, PART_ALL, NULL, scales);
    free(scales);
    return agree(cx);
}

static Status factor_by_columns(Context *cx, Matrix W, Matrix R, Matrix Q)
{
    Matrix copy = matrix_create_by_columns(cx, matrix_type(W), W.rows, W.columns, W.layout.block);
    const Matrix top = matrix_leading(copy, W.columns, W.columns);
    if (matrix_copy(cx, W, copy) == STATUS_OK && factor_any_scale(cx, copy, top, Q) == STATUS_OK)
        matrix_copy(cx, top, R);
    matrix_destroy(&copy);
    return agree(cx);
}

Status orthonormalize(Context *cx, Matrix W, Matrix R)
{
    const bool is_tree = singular_takes_tree(W, W.columns);
    Matrix Q = (is_tree ? matrix_create : matrix_create_by_columns)(cx, matrix_type(W), W.rows, W.columns,
                                                                    W.layout.block);
    if ((is_tree ? factor_any_scale : factor_by_columns)(cx, W, R, Q) == STATUS_OK)
        matrix_copy(cx, Q, W);
    matrix_destroy(&Q);
    return agree(cx);
}

Matrix shape_like(const Context *cx, Matrix A, Index rows, Index columns)
{
    return matrix_shape(cx, matrix_type(A), rows, columns, A.layout.block, false);
}

static double bytes_of(ScalarType type, Index rows, Index columns)
{
    return (double)rows * (double)index_max(matrix_padded_stride(type, columns), 2) * (double)type_size(type);
}

double row_share_bytes(const Context *cx, Matrix A, Index rows, Index columns)
{
    return bytes_of(matrix_type(A), shape_like(cx, A, rows, columns).local.rows, columns);
}

double either_share_bytes(const Context *cx, Matrix A, Index rows, Index columns)
{
    return fmax(row_share_bytes(cx, A, rows, columns),
                bytes_of(matrix_type(A), rows, layout_rows_before(A.layout, columns)));
}

/* What a redistribution sends and receives at once. */
static double message_bytes(const Context *cx, Matrix A, Index rows, Index columns)
{
    return either_share_bytes(cx, A, rows, columns) *
           matrix_transpose_share(cx, index_min(rows, columns), A.layout.block);
}

static Matrix gram_shape(const Context *cx, Matrix A)
{
    return matrix_shape(cx, matrix_type(A), A.columns, A.columns, hermitian_block(cx, A.columns), false);
}

double create_gram_bytes(Context *cx, Matrix A)
{
    const Matrix G = gram_shape(cx, A);
    const Index n = G.rows;
    /* The mirror takes three strips on several ranks. */
    const double strips = G.layout.ranks == 1
                              ? 0
                              : 3 * bytes_of(matrix_type(A), index_min(G.layout.block * G.layout.ranks, n),
                                             layout_rows_before(layout_of_rank(G.layout, 0), n));
    return row_share_bytes(cx, G, n, n) + fmax(pblas_gemm_bytes(cx, A, G), strips);
}

double gram_bytes(Context *cx, Matrix A, Index count)
{
    const Matrix G = gram_shape(cx, A);
    const Index n = G.rows;
    const double solving = row_share_bytes(cx, G, n, n) + hermitian_bytes(cx, G, count);
    const double moving = either_share_bytes(cx, G, n, count) + row_share_bytes(cx, A, n, count) +
                          fmax(message_bytes(cx, A, n, count), message_bytes(cx, G, n, count));
    return fmax(create_gram_bytes(cx, A), fmax(solving, moving));
}

double orthonormalize_bytes(Context *cx, Matrix W)
{
    return singular_takes_tree(W, W.columns)
               ? row_share_bytes(cx, W, W.rows, W.columns) + tree_bytes(cx, W, true)
               : 2 * either_share_bytes(cx, W, W.rows, W.columns) + step_bytes(cx, W, W.columns, true);
}

double thin_product_bytes(Context *cx, Matrix A, Index count)
{
    const Index m = A.rows, n = A.columns;
    const Matrix U = shape_like(cx, A, m, count), V = shape_like(cx, A, n, count),
                 flat = shape_like(cx, A, count, n);
    /* An adjoint's panel travels beside the right operand's. */
    const double panels =
        A.layout.ranks == 1 ? 0 : 2 * bytes_of(matrix_type(A), index_min(A.layout.block, m), n);
    return fmax(fmax(pblas_gemm_bytes(cx, V, U), pblas_gemm_bytes(cx, flat, A)),
                panels + fmax(pblas_gemm_bytes(cx, U, V), pblas_gemm_bytes(cx, A, flat)));
}

double step_bytes(Context *cx, Matrix A, Index count, bool forms_Q)
{
    const Matrix W = matrix_shape(cx, matrix_type(A), A.rows, count, A.layout.block, true);
    const double product =
        pblas_gemm_bytes(cx, shape_like(cx, A, A.columns, count), shape_like(cx, A, A.rows, count));
    return fmax(fmax(product, message_bytes(cx, A, A.rows, count)),
                qr_by_columns_bytes(cx, W, forms_Q ? W : (Matrix){0}));
}

double tree_bytes(Context *cx, Matrix A, bool forms_Q)
{
    const TreeBytes tree = qr_by_rows_bytes(cx, A, forms_Q);
    return tree.fixed + tree.for_each_row * (double)A.local.rows +
           row_share_bytes(cx, A, A.columns, A.columns);
}
