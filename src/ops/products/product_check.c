#include "ops/products/product_check.h"

#include "base/random.h"

#include <float.h>

static double smallest_normal(const ProductCheck *check)
{
    return type_is_double(check->task->type) ? DBL_MIN : FLT_MIN;
}

static void make_probes(ProductCheck *check)
{
    check->probe_size = ldexp(1, -2 - ilogb((double)check->columns));
    for (Index at = 0; at < THIN_VECTORS * check->columns; at++) {
        const double fraction = floor(random_fraction(0, (uint64_t)at) * 0x1p21) * 0x1p-20 - 1;
        check->z[at] = (fraction + copysign(0.5, fraction)) * check->probe_size;
    }
    for (Index j = 0; j < check->columns; j++)
        check->weights[j] = check->probe_size;
}

static void weigh_rows(ProductCheck *check, Matrix A, const double *weights, double *sums)
{
    matrix_norms(check->task->cx, A, MASK_ALL, FOR_ROWS, weights, (Norms){check->norms.largest, sums});
}

Status product_check_create(ProductCheck *check, Task *task, Matrix A, Matrix B, bool conjugates)
{
    Context *cx = task->cx;
    const Index m = A.rows, k = B.rows, n = B.columns;
    *check = (ProductCheck){.task = task, .rows = m, .inner = k, .columns = n};
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    check->weights = task_array(task, n, sizeof(double));
    check->z = task_array(task, THIN_VECTORS * n, sizeof(Scalar));
    check->whole = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    check->found = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    check->lengths = task_array(task, m, sizeof(double));
    check->sums = task_array(task, m, sizeof(double));
    check->norms = (Norms){task_array(task, index_max(m, k), sizeof(double)),
                           task_array(task, index_max(m, k), sizeof(double))};
    Scalar *right = task_array(task, THIN_VECTORS * k, sizeof(Scalar));
    double *lengths = task_array(task, k, sizeof(double));
    TRY(agree(cx));

    make_probes(check);
    matrix_apply(cx, B, MASK_ALL, FOR_ROWS, check->z, right);
    for (Index at = 0; conjugates && at < THIN_VECTORS * k; at++)
        right[at] = conj(right[at]);
    matrix_apply(cx, A, MASK_ALL, FOR_ROWS, right, check->whole);

    matrix_norms(cx, B, MASK_ALL, FOR_ROWS, check->weights, check->norms);
    const double underflow = smallest_normal(check) / type_epsilon(task->type);
    for (Index at = 0; at < k; at++) {
        lengths[at] = (norms_length(check->norms, at) + underflow) / (double)k;
        check->norms.sums[at] /= (double)k;
    }
    weigh_rows(check, A, lengths, check->lengths);
    if (task->settings->verify == VERIFY_FULL)
        weigh_rows(check, A, check->norms.sums, check->sums);
    return agree(cx);
}

/* error / (factor K mean eps), in an order that stays in range; underflow excuses the least errors. */
static double scaled_ratio(const ProductCheck *check, double error, double mean, double factor)
{
    const double unit = (double)check->inner * type_epsilon(check->task->type);
    return error / factor / (mean * unit + smallest_normal(check) * (1 + unit));
}

/* Rounding errors of either sign add up as the square root of their number. A row's allowance does not change
 * when A D and D^-1 B replace A and B. */
double product_probe_ratio(ProductCheck *check, Matrix C)
{
    matrix_apply(check->task->cx, C, MASK_ALL, FOR_ROWS, check->z, check->found);
    const double growth = sqrt((double)index_max(check->inner, check->columns));
    double ratio = 0;
    for (Index at = 0; at < THIN_VECTORS * check->rows; at++)
        ratio = larger(ratio, scaled_ratio(check, scalar_modulus(check->found[at] - check->whole[at]),
                                           check->lengths[at % check->rows], growth));
    return ratio;
}

double product_residual_ratio(ProductCheck *check, Matrix residual)
{
    matrix_norms(check->task->cx, residual, MASK_ALL, FOR_ROWS, check->weights, check->norms);
    Check *record = &check->task->outcome->check;
    record->has_max_deviation = true;
    record->max_deviation = largest_of(check->norms.largest, check->rows) / check->probe_size;
    return scaled_ratio(check, largest_of(check->norms.sums, check->rows),
                        largest_of(check->sums, check->rows), (double)check->inner);
}
