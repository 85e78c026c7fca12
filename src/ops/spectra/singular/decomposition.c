#include "ops/spectra/singular/decomposition.h"

#include "linalg/least_squares/probes.h"
#include "linalg/spectra/standard_form.h"
#include "matrix/transpose.h"
#include "matrix/vectors.h"
#include "pblas/squares.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* Up to this share of the triples, rounds that find only those are the quicker, even if there are several. */
enum { LEADING_SHARE = 4 };
enum { STIR_ROUNDINGS = 4 };
enum { LONG_COLUMN = 8192, TREE_ASPECT = 16, NARROW_ON_CPU = 64, NARROW_ON_GPU = 512 };
enum { NOISE_ROUNDINGS = 4 }; /* of the largest value, which one that is truly zero may come to */

/* A narrow Gram matrix fills no device, and lies on one rank. The tree has neither fault. */
static bool suits_tree(const Task *task, Index m, Index n)
{
    return m >= LONG_COLUMN && m / n >= TREE_ASPECT &&
           n < (context_has_gpu(task->cx) ? NARROW_ON_GPU : NARROW_ON_CPU);
}

Decomposition decomposition_for(Task *task, Index wanted, bool needs_vectors)
{
    const Index n = index_min(task->rows, task->columns);
    if (wanted <= n / LEADING_SHARE && !suits_tree(task, index_max(task->rows, task->columns), n))
        return (Decomposition){task, FIND_LEADING, .count = wanted};
    const bool forms_vectors = needs_vectors || task->settings->verify == VERIFY_FULL;
    return (Decomposition){task, forms_vectors ? FIND_ALL : FIND_VALUES, .count = n};
}

static Status load_operand(const Decomposition *d)
{
    return task_load(d->task, task_is_wide(d->task) ? matrix_transposed(d->A) : d->A);
}

static Status stir(const Decomposition *d)
{
    Task *task = d->task;
    if (task->attempt->variant.number != VARIANT_STIRRED)
        return agree(task->cx);
    double *weights = allocate(task->cx->fault, d->A.rows, sizeof *weights);
    for (Index i = 0; weights && i < d->A.rows; i++)
        weights[i] = 1 + STIR_ROUNDINGS * type_epsilon(task->type) * probe_entry(0, i);
    matrix_scale(task->cx, d->A, PART_ALL, weights, NULL);
    free(weights);
    return agree(task->cx);
}

Status decomposition_restore(const Decomposition *d)
{
    TRY(load_operand(d));
    matrix_scale_by_power(d->task->cx, d->A, d->exponent);
    return agree(d->task->cx);
}

Status decomposition_reload(void *state)
{
    TRY(decomposition_restore(state));
    return stir(state);
}

static Status create_arrays(Decomposition *d)
{
    Task *task = d->task;
    const Index entries = THIN_VECTORS * d->A.columns;
    d->triples.values = task_array(task, d->count, sizeof(double));
    d->z = task_array(task, (d->route == FIND_VALUES ? 4 : 1) * entries, sizeof *d->z);
    TRY(agree(task->cx));
    for (Index at = 0; at < entries; at++)
        d->z[at] = probe_entry((int)(at / d->A.columns), at % d->A.columns);
    if (d->route != FIND_VALUES)
        return STATUS_OK;
    d->carried = (CarriedProbes){d->z + entries, d->z + 2 * entries, .normal = d->z + 3 * entries};
    return eigh_probes_create(&d->hermitian, task, d->A.columns, true);
}

static Status require_finite_deviations(const Decomposition *d)
{
    Context *cx = d->task->cx;
    Index row = 0, column = 0;
    if (matrix_find_nonfinite(cx, d->A, PART_ALL, &row, &column))
        fault_set(
            cx->fault, STATUS_NO_RESULT,
            "an entry's distance from its column's mean overflows %s; make the matrix smaller with --scale",
            type_name(d->task->type));
    return agree(cx);
}

static Status sum_squares(Decomposition *d)
{
    double *squares = task_array(d->task, d->A.columns, sizeof *squares);
    TRY(agree(d->task->cx));
    TRY(pblas_column_squares(d->task->cx, d->A, squares));
    for (Index j = 0; j < d->A.columns; j++)
        d->total += squares[j];
    return STATUS_OK;
}

Status decomposition_load(Decomposition *d, bool needs_total)
{
    Task *task = d->task;
    Context *cx = task->cx;
    const Index m = index_max(task->rows, task->columns), n = index_min(task->rows, task->columns);
    d->A = task_is_wide(task) ? task_matrix(task, task->type, m, n)
                              : task_adopt(task, matrix_create_for(cx, task->sources[0], task->type, m, n,
                                                                   task->plan.block, false));
    TRY(create_arrays(d));
    TRY(load_operand(d));
    if (task->settings->center)
        TRY(require_finite_deviations(d));
    TRY(singular_scale(cx, d->A, &d->exponent));
    if (needs_total || d->route == FIND_LEADING)
        TRY(sum_squares(d));
    if (task->settings->verify != VERIFY_OFF && d->route != FIND_VALUES)
        d->image = task_adopt(task, image_create(cx, d->A, d->z));
    d->damage = damage_due(task);
    return stir(d);
}

static Status find_values(Decomposition *d)
{
    Context *cx = d->task->cx;
    Matrix H = {0};
    Status status = singular_copy_if_hermitian(cx, d->A, &H);
    d->is_hermitian = H.rows > 0;
    if (status == STATUS_OK && d->is_hermitian) {
        d->triples.rounds = 1;
        status = eigh_probes_take(&d->hermitian, H);
        if (status == STATUS_OK)
            status = eigh_find_values(&d->hermitian, H, d->triples.values);
    }
    matrix_destroy(&H);
    if (status != STATUS_OK || d->is_hermitian)
        return status;
    memcpy(d->carried.x, d->z, (size_t)(THIN_VECTORS * d->A.columns) * sizeof *d->z);
    return singular_values(cx, d->A, &d->triples, &d->carried);
}

Status decomposition_run(Decomposition *d)
{
    Context *cx = d->task->cx;
    matrix_destroy(&d->triples.U);
    matrix_destroy(&d->triples.V);
    d->triples.rounds = 0;
    if (d->route == FIND_ALL)
        return singular_decompose(cx, d->A, &d->triples);
    if (d->route == FIND_LEADING)
        return singular_leading(cx, d->A, d->count, &d->triples, &d->others);
    return find_values(d);
}

void decomposition_end(Decomposition *d)
{
    task_adopt(d->task, d->triples.U);
    task_adopt(d->task, d->triples.V);
}

Status decomposition_settle(Decomposition *d)
{
    return d->is_hermitian ? singular_sort(d->task->cx, d->count, &d->triples, NULL) : STATUS_OK;
}

static double tolerance_of(const Task *task)
{
    return task->settings->has_tolerance ? task->settings->tolerance
                                         : singular_tolerance(task->type, task->rows, task->columns);
}

Index decomposition_rank(const Decomposition *d, Index count)
{
    return singular_rank(d->triples.values, count, tolerance_of(d->task));
}

void decomposition_report(const Decomposition *d, Index count)
{
    Task *task = d->task;
    const double *values = d->triples.values;
    const Index rank = decomposition_rank(d, count);
    facts_set_integer(&task->outcome->result, "rank", rank);
    facts_set_real(&task->outcome->result, "rcond", values[0] > 0 ? values[count - 1] / values[0] : 0);
    facts_set_integer(&task->outcome->result, "rounds", d->triples.rounds);
    if (task->settings->pseudo && rank > 0 &&
        values[rank - 1] < NOISE_ROUNDINGS * type_epsilon(task->type) * values[0])
        notes_add(task->cx->warnings,
                  "a singular value of only %.1e times the largest was inverted, which may be all rounding; "
                  "a larger "
                  "--tolerance leaves it out",
                  values[rank - 1] / values[0]);
}

void decomposition_warn_of_underflow(const Decomposition *d, double norm, const char *subject)
{
    const ScalarType type = d->task->type;
    if (norm > 0 && norm < (type_is_double(type) ? DBL_MIN : FLT_MIN))
        notes_add(d->task->cx->warnings,
                  "the %s too small for %s to hold all the digits; rescale the matrix with --scale", subject,
                  type_name(type));
}

Status decomposition_multiply(const Decomposition *d, ProductMode mode, const double *weights, Index count,
                              Scalar beta, Matrix C)
{
    Context *cx = d->task->cx;
    const Matrix U = matrix_leading(d->triples.U, C.rows, count),
                 V = matrix_leading(d->triples.V, C.columns, count);
    Matrix right = matrix_create(cx, matrix_type(C), count, C.columns, C.layout.block);
    if (matrix_transpose(cx, V, right) == STATUS_OK) {
        matrix_conjugate(cx, right);
        matrix_scale(cx, right, PART_ALL, weights, NULL);
        pblas_gemm(cx, mode, 1, submatrix_whole(U), submatrix_whole(right), beta, submatrix_whole(C));
    }
    matrix_destroy(&right);
    return agree(cx);
}
