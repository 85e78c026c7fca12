#include "ops/spectra/eigh_check.h"

#include "matrix/vectors.h"
#include "runtime/progress_span.h"

#include <string.h>

/* Rounding errors mostly cancel. Those of equal entries have one sign, and add up within a group of
 * reflectors. */
enum { COHERENT_TERMS = 512 };

double eigh_noise(ScalarType type, Index order)
{
    return (2 * sqrt((double)order + 3) + (double)index_min(order, COHERENT_TERMS)) * type_epsilon(type);
}

double spectral_norm(const double *values, Index order)
{
    return larger(fabs(values[0]), fabs(values[order - 1]));
}

double largest_difference(const Scalar *x, const Scalar *y, Index length)
{
    double largest = 0;
    for (Index at = 0; at < THIN_VECTORS * length; at++)
        largest = larger(largest, scalar_modulus(x[at] - y[at]));
    return largest;
}

Status eigh_probes_create(EighProbes *probes, Task *task, Index order, bool carries)
{
    const Index set = THIN_VECTORS * order;
    double *reals = task_array(task, 2 * order, sizeof *reals);
    const bool is_checked = task->settings->verify != VERIFY_OFF;
    Scalar *sets = task_array(task, is_checked ? (carries ? 7 : 5) * set : 1, sizeof *sets);
    TRY(agree(task->cx));
    *probes = (EighProbes){task, order, .T = {order, reals, reals + order}};
    if (!is_checked)
        return STATUS_OK;
    probes->z = sets;
    probes->image = sets + set;
    for (int at = 0; at < 3; at++)
        probes->work[at] = sets + (2 + at) * set;
    probes->carried = carries ? sets + 5 * set : NULL;
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < order; i++)
            probes->z[v * order + i] = probe_entry(v, i);
    return STATUS_OK;
}

Status eigh_probes_take(const EighProbes *probes, Matrix A)
{
    if (probes->z)
        matrix_apply(probes->task->cx, A, MASK_ALL, FOR_ROWS, probes->z, probes->image);
    if (probes->z && probes->carried)
        memcpy(probes->carried, probes->z, (size_t)(probes->order * 2 * THIN_VECTORS) * sizeof(Scalar));
    return agree(probes->task->cx);
}

Status eigh_find_values(const EighProbes *probes, Matrix A, double *values)
{
    TRY(hermitian_tridiagonal(probes->task->cx, A, probes->T, probes->carried));
    ProgressSpan span;
    progress_open(probes->task->cx, &span, SILENCE); /* it is brief, and the progress has reached its end */
    const Status status = tridiagonal_eigenvalues(probes->task->cx, matrix_type(A), probes->T, values);
    progress_close(probes->task->cx, &span);
    return status;
}

static bool are_ascending(const double *values, Index count)
{
    for (Index i = 1; i < count; i++)
        if (!(values[i - 1] <= values[i]))
            return false;
    return true;
}

double probe_length(const Scalar *x, Index count)
{
    long double sum = 0;
    for (Index i = 0; i < count; i++)
        sum += creal(x[i]) * creal(x[i]) + cimag(x[i]) * cimag(x[i]);
    return (double)sqrtl(sum);
}

static void tridiagonal_apply(Tridiagonal T, const Scalar *x, Scalar *y)
{
    for (Index i = 0; i < T.order; i++)
        y[i] = T.diagonal[i] * x[i] + (i > 0 ? T.off_diagonal[i - 1] * x[i - 1] : 0) +
               (i + 1 < T.order ? T.off_diagonal[i] * x[i + 1] : 0);
}

Status eigh_values_ratio(const EighProbes *probes, const double *values, double *ratio)
{
    Task *task = probes->task;
    const Index n = probes->order;
    const double noise = eigh_noise(task->type, n), allowance = noise * spectral_norm(values, n);
    double stretch = 0;
    for (int v = 0; v < THIN_VECTORS; v++) {
        tridiagonal_apply(probes->T, probes->carried + v * n, probes->work[0] + v * n);
        stretch = larger(
            stretch, fabs(probe_length(probes->carried + v * n, n) / probe_length(probes->z + v * n, n) - 1));
    }
    const double residual = largest_difference(probes->work[0], probes->carried + THIN_VECTORS * n, n);
    bool holds = !comm_any(task->cx->comm, !are_ascending(values, n) || !isfinite(allowance));
    if (holds)
        TRY(tridiagonal_confirm(task->cx, task->type, probes->T, values, CHECK_LIMIT / 2.0 * allowance,
                                &holds));
    *ratio = holds ? larger(check_ratio(residual, allowance), stretch / noise) : INFINITY;
    return STATUS_OK;
}

/* y = (U V)^H x */
static void apply_adjoint(const EighProbes *probes, Eigenpairs pairs, const Scalar *x, Scalar *y)
{
    Context *cx = probes->task->cx;
    if (pairs.U.rows > 0) {
        matrix_apply(cx, matrix_conjugated(pairs.U), matrix_mask(pairs.U, PART_UPPER, 0, 0), FOR_COLUMNS, x,
                     probes->work[2]);
        x = probes->work[2];
    }
    matrix_apply(cx, matrix_conjugated(pairs.V), MASK_ALL, FOR_COLUMNS, x, y);
}

/* An entry of V^H (A z) - diag(values) V^H z is about as large as that pair's residual is long. */
static double residual_of(const EighProbes *probes, Eigenpairs pairs)
{
    const Index k = pairs.V.columns;
    Scalar *expected = probes->work[0], *found = probes->work[1];
    apply_adjoint(probes, pairs, probes->z, expected);
    apply_adjoint(probes, pairs, probes->image, found);
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index j = 0; j < k; j++)
            expected[v * k + j] *= pairs.values[pairs.wanted.begin + j];
    return largest_difference(found, expected, k);
}

/* A doubled pair shows here, and N orthonormal pairs leave none out. The first entries of z serve as w. */
static double orthogonality_of(const EighProbes *probes, Eigenpairs pairs)
{
    Context *cx = probes->task->cx;
    Scalar *combined = probes->work[0], *found = probes->work[1];
    matrix_apply(cx, pairs.V, MASK_ALL, FOR_ROWS, probes->z, pairs.U.rows > 0 ? found : combined);
    if (pairs.U.rows > 0)
        matrix_apply(cx, pairs.U, matrix_mask(pairs.U, PART_UPPER, 0, 0), FOR_ROWS, found, combined);
    apply_adjoint(probes, pairs, combined, found);
    return largest_difference(found, probes->z, pairs.V.columns);
}

Status eigh_pairs_ratio(const EighProbes *probes, Eigenpairs pairs, double *ratio)
{
    const Index n = probes->order;
    const double noise = eigh_noise(probes->task->type, n), residual = residual_of(probes, pairs);
    *ratio = larger(check_ratio(residual, noise * spectral_norm(pairs.values, n)),
                    orthogonality_of(probes, pairs) / noise);
    if (!are_ascending(pairs.values, n))
        *ratio = INFINITY;
    return agree(probes->task->cx);
}
