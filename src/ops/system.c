#include "ops/system.h"

#include "matrix/mirror.h"
#include "local/entries.h"

#include <float.h>

double probe_entry(int vector, Index at)
{
    uint64_t bits = ((uint64_t)at * THIN_VECTORS + (uint64_t)vector + 1) * 0xd1342543de82ef95U;
    bits = (bits ^ bits >> 32) * 0xdaba0b6eb09322e3U;
    bits = (bits ^ bits >> 29) * 0xdaba0b6eb09322e3U;
    const double size = 0.5 + (double)(bits >> 44) * 0x1p-20;
    return bits >> 43 & 1 ? size : -size;
}

void task_count_operations(Task *task, double real_operations)
{
    task->outcome->flops = real_operations * type_operations(task->type);
}

Status system_admit(Task *task, double copies, double extra_columns)
{
    const double size = (double)type_size(task->type), columns = (double)task->columns;
    const Index widest = index_max(task->columns, (Index)fmin(extra_columns, 0x1p60));
    return context_admit(task->cx, (MemoryNeed){.type = task->type,
                                                .rows = task->rows,
                                                .block = task->block,
                                                .row_bytes = (copies * columns + extra_columns) * size,
                                                .widest_row_bytes = (double)widest * size,
                                                .workspace_bytes = factoring_bytes(
                                                    task->cx, task->type, task->rows, widest, task->block)});
}

Status norms_create(Task *task, Index count, Norms *norms)
{
    double *values = task_array(task, 2 * count, sizeof *values);
    TRY(agree(task->cx));
    *norms = (Norms){values, values + count};
    return STATUS_OK;
}

Scales scales_create(Task *task, Index count)
{
    return (Scales){task_array(task, count, sizeof(double)), task_array(task, count, sizeof(double))};
}

Status system_create(System *system, Task *task, Form form)
{
    const Index m = task->rows, n = task->columns, longer = index_max(m, n);
    *system = (System){.task = task, .form = form, .precision = task->type};
    system->A = task_matrix(task, task->type, m, n);
    system->rows = scales_create(task, m);
    system->columns = scales_create(task, n);
    system->y = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    system->z = task_array(task, THIN_VECTORS * n, sizeof(Scalar));
    system->left = task_array(task, THIN_VECTORS * n, sizeof(Scalar));
    system->right = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    system->row_balance = task_array(task, m, sizeof(double));
    system->column_balance = task_array(task, n, sizeof(double));
    system->pivots.permutation = task_array(task, m, sizeof(Index));
    system->pivots.columns = task_array(task, index_min(m, n), sizeof(Index));
    system->pivots.candidates = task_array(task, n, sizeof(Scalar));
    for (size_t i = 0; i < COUNT_OF(system->work); i++)
        system->work[i] = task_array(task, THIN_VECTORS * longer, sizeof(Scalar));
    TRY(norms_create(task, longer, &system->norms));

    for (int v = 0; v < THIN_VECTORS; v++) {
        for (Index i = 0; i < m; i++)
            system->y[v * m + i] = probe_entry(v, i);
        for (Index j = 0; j < n; j++)
            system->z[v * n + j] = probe_entry(v, j);
    }
    return STATUS_OK;
}

/* The power of two that brings `size` to between 1/2 and 1, as far as `type` can hold it. */
static double scale_to_one(double size, ScalarType type)
{
    const int limit = (type_is_double(type) ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    int exponent = isinf(size) ? limit : 0;
    if (isfinite(size))
        frexp(size, &exponent);
    return ldexp(1, (int)-index_max(-limit, index_min(limit, exponent)));
}

static bool is_in_range(double size, ScalarType precision)
{
    const double bound = type_is_double(precision) ? 0x1p256 : 0x1p24;
    return size == 0 || (size < bound && size > 1 / bound);
}

double scale_into_range(double size, ScalarType precision)
{
    return is_in_range(size, precision) ? 1 : scale_to_one(size, precision);
}

/* Lines that differ by more than ten times are scaled one by one; others alike, and only into range. */
static bool choose_scales(const System *system, const double *sizes, Index count, bool may_differ,
                          Scales scales)
{
    const double largest = largest_of(sizes, count);
    const ScalarType type = matrix_type(system->A);
    bool differ = false;
    for (Index i = 0; i < count && may_differ; i++)
        differ |= sizes[i] > 0 && 10 * sizes[i] < largest;
    /* Both sides of a Hermitian matrix are scaled, so its sizes count twice. */
    const double extent = system->form == FORM_HERMITIAN ? largest * largest : largest;
    const bool fits = largest == 0 || (extent > 0 && is_in_range(extent, system->precision));
    const double common = fits ? 1 : scale_to_one(largest, type);
    for (Index i = 0; i < count; i++) {
        scales.by[i] = differ && sizes[i] > 0 ? scale_to_one(sizes[i], type) : common;
        scales.back[i] = 1 / scales.by[i];
    }
    return differ || !fits;
}

static void apply_scales(System *system)
{
    if (system->is_scaled)
        matrix_scale(system->task->cx, system->A, PART_ALL, system->rows.by, system->columns.by);
}

static void measure(System *system, Direction direction, const double *weights)
{
    matrix_norms(system->task->cx, system->A, MASK_ALL, direction, weights, system->norms);
}

static double reciprocal_or_one(const System *system, double size)
{
    return size > 0 ? fmin(1 / size, type_is_double(matrix_type(system->A)) ? 0x1p900 : 0x1p100) : 1;
}

static Status survey_general(System *system)
{
    const Index m = system->A.rows, n = system->A.columns;
    const Norms found = system->norms;
    const bool by_lines = system->form == FORM_GENERAL;
    Context *cx = system->task->cx;

    measure(system, FOR_ROWS, NULL);
    system->is_scaled = choose_scales(system, found.largest, m, by_lines, system->rows);
    system->largest = largest_of(found.largest, m);
    system->row_norm = largest_of(found.sums, m);
    for (Index i = 0; i < m; i++)
        system->row_balance[i] = reciprocal_or_one(system, found.largest[i] * system->rows.by[i]);

    measure(system, FOR_COLUMNS, system->rows.by);
    system->is_scaled |= choose_scales(system, found.largest, n, by_lines, system->columns);
    double column_norm = 0;
    for (Index j = 0; j < n; j++)
        column_norm = larger(column_norm, found.sums[j] * system->columns.by[j]);
    TRY(agree(cx));

    apply_scales(system);
    if (system->is_scaled) {
        measure(system, FOR_ROWS, NULL);
        system->largest = largest_of(found.largest, m);
        system->row_norm = largest_of(found.sums, m);
    }
    system->norm = larger(system->row_norm, column_norm);
    if (!by_lines || m != n)
        return agree(cx);

    measure(system, FOR_COLUMNS, system->row_balance);
    system->balanced_norm = 0;
    for (Index j = 0; j < n; j++) {
        system->column_balance[j] = reciprocal_or_one(system, found.largest[j]);
        system->balanced_norm = larger(system->balanced_norm, found.sums[j] * system->column_balance[j]);
    }
    return agree(cx);
}

/* Scaling by powers of two changes no bit of a Cholesky factor; it keeps the check's sums in range. */
static Status survey_hermitian(System *system, const Scalar *diagonal)
{
    const Index n = system->A.rows;
    double *roots = system->norms.largest;
    system->mean_diagonal = 0;
    for (Index i = 0; i < n; i++) {
        roots[i] = sqrt(fabs(creal(diagonal[i]) + system->jitter));
        system->mean_diagonal += creal(diagonal[i]) / (double)n;
    }
    system->is_scaled = choose_scales(system, roots, n, true, system->rows);
    choose_scales(system, roots, n, true, system->columns);
    for (Index i = 0; i < n; i++)
        system->row_balance[i] = system->column_balance[i] =
            reciprocal_or_one(system, roots[i] * system->rows.by[i]);
    apply_scales(system);

    /* One pass serves both norms: the balance is even to ten times, and usually to much less. */
    measure(system, FOR_ROWS, system->column_balance);
    system->balanced_norm = system->norm = 0;
    double heaviest = 0;
    for (Index i = 0; i < n; i++)
        heaviest = larger(heaviest, 1 / system->row_balance[i]);
    for (Index i = 0; i < n; i++) {
        system->balanced_norm = larger(system->balanced_norm, system->norms.sums[i] * system->row_balance[i]);
        system->norm = larger(system->norm, system->norms.sums[i] * heaviest);
    }
    system->row_norm = system->norm;
    return agree(system->task->cx);
}

Status system_load(System *system, Matrix into)
{
    Task *task = system->task;
    TRY(task_load(task, into));
    if (system->form != FORM_HERMITIAN)
        return STATUS_OK;
    TRY(task_require_hermitian(task, into, system->work[0]));
    matrix_mirror(task->cx, into, NULL);
    if (system->jitter != 0)
        local_scale_and_shift(task->cx->bulk, into.local, row_map(into.layout, 0, 0), 1, system->jitter);
    return STATUS_OK;
}

Status system_prepare(System *system)
{
    Context *cx = system->task->cx;
    TRY(system_load(system, system->A));
    if (system->form != FORM_HERMITIAN) {
        TRY(survey_general(system));
        matrix_apply(cx, system->A, MASK_ALL, FOR_COLUMNS, system->y, system->left);
        matrix_apply(cx, system->A, MASK_ALL, FOR_ROWS, system->z, system->right);
        return agree(cx);
    }
    TRY(survey_hermitian(system, system->work[0]));
    matrix_apply(cx, system->A, MASK_ALL, FOR_ROWS, system->z, system->right);
    for (Index i = 0; i < THIN_VECTORS * system->A.rows; i++)
        system->left[i] = conj(system->right[i]);
    return agree(cx);
}

Status system_restore(void *state)
{
    System *system = state;
    TRY(system_load(system, system->A));
    apply_scales(system);
    return agree(system->task->cx);
}
