#include "ops/system.h"

#include "linalg/cholesky.h"
#include "matrix/kept.h"
#include "matrix/mirror.h"
#include "ops/scaling.h"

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

/* Cholesky takes a matrix that is dealt by rows, and elimination one that is dealt by columns. */
static bool is_eliminated(const System *system)
{
    return system->form != FORM_HERMITIAN && task_operand(system->task, 0)->factor == FACTOR_NONE;
}

Matrix system_eliminated(const System *system, Matrix A)
{
    return system->strategy.searches_rows ? matrix_transposed(A) : A;
}

System system_plan(Task *task, Form form, Strategy strategy)
{
    System system = {
        .task = task, .form = form, .triangle = PART_UPPER, .precision = task->type, .range = task->type};
    system.A =
        matrix_shape(task->cx, task->type, task->rows, task->columns, task->block, is_eliminated(&system));
    if (is_eliminated(&system))
        system_adopt(&system, strategy);
    return system;
}

void system_adopt(System *system, Strategy strategy)
{
    if (strategy.searches_rows != system->strategy.searches_rows)
        system->A = matrix_transposed(system->A);
    system->strategy = strategy;
}

static double workspace_bytes(const System *system, Index sides)
{
    const Task *task = system->task;
    Context *cx = task->cx;
    const Matrix A = system_eliminated(system, system->A);
    double bytes = 0;
    if (task_operand(task, 0)->factor == FACTOR_NONE)
        bytes = is_eliminated(system) ? elimination_bytes(cx, A, system->form == FORM_ECHELON)
                                      : cholesky_bytes(cx, A);
    if (sides > 0)
        bytes = fmax(bytes,
                     triangular_bytes(cx, matrix_shape(cx, task->type, A.rows, sides, task->block, false)));
    return task->settings->verify == VERIFY_FULL ? fmax(bytes, triangular_bytes(cx, A)) : bytes;
}

Status system_admit(const System *system, double copies, Index sides, double side_copies)
{
    const Task *task = system->task;
    const Matrix lines = matrix_by_lines(system->A);
    const double size = (double)type_size(task->type);
    const MemoryNeed need = {.type = task->type,
                             .rows = lines.rows,
                             .block = task->block,
                             .row_bytes =
                                 (copies * (double)lines.columns + side_copies * (double)sides) * size,
                             .widest_row_bytes = (double)index_max(lines.columns, sides) * size,
                             .workspace_bytes = workspace_bytes(system, sides)};
    return context_admit(task->cx, need);
}

Status system_create(System *system)
{
    Task *task = system->task;
    const Index m = task->rows, n = task->columns, longer = index_max(m, n);
    Probes *probes = &system->probes;
    system->rows = scales_create(task, m);
    system->columns = scales_create(task, n);
    probes->y = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    probes->z = task_array(task, THIN_VECTORS * n, sizeof(Scalar));
    probes->left = task_array(task, THIN_VECTORS * n, sizeof(Scalar));
    probes->right = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    system->sizes.row_balance = task_array(task, m, sizeof(double));
    system->sizes.column_balance = task_array(task, n, sizeof(double));
    system->pivots.permutation = task_array(task, m, sizeof(Index));
    system->pivots.columns = task_array(task, index_min(m, n), sizeof(Index));
    system->pivots.candidates = task_array(task, n, sizeof(Scalar));
    for (size_t i = 0; i < COUNT_OF(system->work); i++)
        system->work[i] = task_array(task, THIN_VECTORS * longer, sizeof(Scalar));
    TRY(norms_create(task, longer, &system->norms));

    for (int v = 0; v < THIN_VECTORS; v++) {
        for (Index i = 0; i < m; i++)
            probes->y[v * m + i] = probe_entry(v, i);
        for (Index j = 0; j < n; j++)
            probes->z[v * n + j] = probe_entry(v, j);
    }
    return STATUS_OK;
}

void system_hold(System *system)
{
    Task *task = system->task;
    if (system->is_held)
        return;
    const Matrix shape = system_eliminated(system, system->A);
    const Matrix held = matrix_create_for(task->cx, task->sources[0], task->type, shape.rows, shape.columns,
                                          task->block, shape.is_dealt_by_columns);
    system->A = system_eliminated(system, task_adopt(task, held));
    system->is_held = true;
}

Matrix system_twin(const System *system, ScalarType type)
{
    const Matrix shape = system_eliminated(system, system->A);
    return system_eliminated(system,
                             (shape.is_dealt_by_columns ? matrix_create_by_columns : matrix_create)(
                                 system->task->cx, type, shape.rows, shape.columns, shape.layout.block));
}

Factored system_factored(const System *system, Matrix factors)
{
    if (system->form == FORM_HERMITIAN)
        return factored_by_cholesky(factors, system->triangle);
    const Factored F =
        factored_by_elimination(system_eliminated(system, factors), system->pivots.permutation);
    return system->strategy.searches_rows ? factored_transposed(F) : F;
}

static Status load(System *system, Matrix into, bool needs_both)
{
    Task *task = system->task;
    TRY(task_load(task, into));
    if (system->form != FORM_HERMITIAN)
        return STATUS_OK;
    TRY(task_require_hermitian(task, into, system->work[0]));
    if (needs_both)
        matrix_mirror(task->cx, into, NULL);
    if (system->jitter != 0)
        matrix_scale_and_shift(task->cx, into, 1, system->jitter);
    return STATUS_OK;
}

Status system_load(System *system, Matrix into)
{
    return load(system, into, true);
}

/* From the upper triangle and the diagonal's real parts alone, as the factorization will see A. */
static void probe_hermitian(System *system, const Scalar *diagonal)
{
    const Matrix A = system->A;
    const Probes probes = system->probes;
    const Mask above = matrix_mask(A, PART_ABOVE, 0, 0);
    matrix_apply(system->task->cx, A, above, FOR_ROWS, probes.z, probes.right);
    matrix_apply(system->task->cx, A, above, FOR_COLUMNS, probes.z, probes.left);
    for (Index at = 0; at < THIN_VECTORS * A.rows; at++) {
        probes.right[at] += conj(probes.left[at]) + creal(diagonal[at % A.rows]) * probes.z[at];
        probes.left[at] = conj(probes.right[at]);
    }
}

Status system_prepare(System *system)
{
    Context *cx = system->task->cx;
    system_hold(system);
    system->is_unusable = false;
    TRY(load(system, system->A, system->needs_both));
    if (system->form == FORM_HERMITIAN) {
        TRY(survey_hermitian(system, system->work[0]));
        matrix_diagonal(cx, system->A, system->work[0]);
        probe_hermitian(system, system->work[0]);
        return agree(cx);
    }
    TRY(survey_general(system));
    matrix_apply(cx, system->A, MASK_ALL, FOR_COLUMNS, system->probes.y, system->probes.left);
    matrix_apply(cx, system->A, MASK_ALL, FOR_ROWS, system->probes.z, system->probes.right);
    return agree(cx);
}

Status system_restore(void *state)
{
    System *system = state;
    TRY(load(system, system->A, system->needs_both));
    apply_scales(system);
    return agree(system->task->cx);
}
