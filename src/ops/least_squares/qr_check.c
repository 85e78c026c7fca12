#include "ops/least_squares/qr_check.h"

#include "linalg/least_squares/probes.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "pblas/product.h"

Status qr_take_probes(QrProbes *probes, Task *task, Matrix A, const double *squares, bool has_Q)
{
    const Index n = A.columns;
    *probes = (QrProbes){task, squares, .z = task_array(task, THIN_VECTORS * n, sizeof(Scalar)),
                         .normal = task_array(task, THIN_VECTORS * n, sizeof(Scalar))};
    TRY(agree(task->cx));
    for (Index at = 0; at < THIN_VECTORS * n; at++)
        probes->z[at] =
            probe_entry((int)(at / n), at % n) / (squares[at % n] > 0 ? sqrt(squares[at % n]) : 1);
    if (!has_Q)
        return normal_products(task->cx, A, probes->z, probes->normal);
    probes->image = task_adopt(task, image_create(task->cx, A, probes->z));
    return agree(task->cx);
}

/* What rounding leaves of a vector of length 1. */
static double noise(const Task *task)
{
    return sqrt((double)index_max(task->rows, task->columns)) * type_epsilon(task->type);
}

/* Of z, where each column of A counts as of length 1. */
static double weighted_length(const QrProbes *probes, int v)
{
    const Index n = probes->task->columns;
    double sum = 0;
    for (Index j = 0; j < n; j++)
        sum += pow(creal(probes->z[v * n + j]), 2) * probes->squares[j];
    return sqrt(sum);
}

static Status check_triangle(const QrProbes *probes, Matrix R)
{
    Task *task = probes->task;
    const Index n = R.columns;
    Scalar *rebuilt = task_array(task, THIN_VECTORS * n, sizeof *rebuilt);
    TRY(agree(task->cx));
    TRY(normal_products(task->cx, R, probes->z, rebuilt));
    double ratio = 0;
    for (int v = 0; v < THIN_VECTORS; v++) {
        double image_square = 0;
        for (Index at = v * n; at < (v + 1) * n; at++)
            image_square += creal(probes->z[at] * probes->normal[at]);
        const double length = fmax(weighted_length(probes, v), sqrt(fabs(image_square)));
        for (Index j = 0; j < n; j++)
            ratio = larger(ratio, check_ratio(scalar_modulus(rebuilt[v * n + j] - probes->normal[v * n + j]),
                                              noise(task) * length * sqrt(probes->squares[j])));
    }
    return task_judge(task, ratio, CHECK_LIMIT);
}

static double distance(const Scalar *x, const Scalar *y, Index count)
{
    double sum = 0;
    for (Index i = 0; i < count; i++)
        sum += pow(scalar_modulus(x[i] - (y ? y[i] : 0)), 2);
    return sqrt(sum);
}

static Status check_both(const QrProbes *probes, Matrix Q, Matrix R)
{
    Task *task = probes->task;
    Context *cx = task->cx;
    const Index k = Q.columns;
    Scalar *w = task_array(task, THIN_VECTORS * k, sizeof *w);
    Scalar *products = task_array(task, THIN_VECTORS * k, sizeof *products);
    double squares[THIN_VECTORS], ratio = 0;
    TRY(agree(cx));
    matrix_apply(cx, R, MASK_ALL, FOR_ROWS, probes->z, products);
    TRY(image_distances(cx, probes->image, Q, products, squares));
    for (Index at = 0; at < THIN_VECTORS * k; at++)
        w[at] = probe_entry((int)(at / k), at % k);
    TRY(normal_products(cx, Q, w, products));
    for (int v = 0; v < THIN_VECTORS; v++) {
        ratio = larger(ratio, check_ratio(sqrt(squares[v]), noise(task) * weighted_length(probes, v)));
        ratio = larger(ratio, check_ratio(distance(products + v * k, w + v * k, k),
                                          noise(task) * distance(w + v * k, NULL, k)));
    }
    return task_judge(task, ratio, CHECK_LIMIT);
}

Status qr_check(const QrProbes *probes, Matrix Q, Matrix R)
{
    return Q.rows > 0 ? check_both(probes, Q, R) : check_triangle(probes, R);
}

static Matrix by_rows(Task *task, Matrix A)
{
    if (!A.is_distributed_by_columns)
        return A;
    const Matrix copy = task_matrix(task, task->type, A.rows, A.columns);
    matrix_copy(task->cx, A, copy);
    return copy;
}

Status qr_check_fully(Task *task, Matrix residual, Matrix Q, Matrix R)
{
    Context *cx = task->cx;
    const Index count = index_max(residual.columns, Q.columns);
    const double unit = (double)index_max(task->rows, task->columns) * type_epsilon(task->type);
    double *space = task_array(task, 3 * count, sizeof *space);
    const Matrix deviation = task_matrix(task, task->type, Q.columns, Q.columns);
    TRY(agree(cx));
    const Norms of_A = {space, space + count}, of_error = {space, space + 2 * count};

    matrix_norms(cx, residual, MASK_ALL, FOR_COLUMNS, NULL, of_A);
    TRY(pblas_gemm(cx, PRODUCT_NATIVE, -1, submatrix_whole(Q), submatrix_whole(R), 1,
                   submatrix_whole(residual)));
    matrix_norms(cx, residual, MASK_ALL, FOR_COLUMNS, NULL, of_error);
    double ratio = 0;
    for (Index j = 0; j < residual.columns; j++)
        ratio = larger(ratio, check_ratio(of_error.sums[j], unit * of_A.sums[j]));

    matrix_fill(cx, deviation, PART_ALL, 0);
    matrix_fill(cx, deviation, PART_DIAGONAL, 1);
    TRY(pblas_herk(cx, PRODUCT_NATIVE, -1, submatrix_whole(by_rows(task, Q)), 1, deviation));
    matrix_norms(cx, deviation, MASK_ALL, FOR_COLUMNS, NULL, of_error);
    return task_judge(task, larger(ratio, largest_of(of_error.sums, Q.columns) / unit), CHECK_LIMIT);
}
