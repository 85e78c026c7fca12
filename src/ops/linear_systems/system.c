#include "ops/linear_systems/system.h"

#include "matrix/mirror.h"
#include "matrix/slabs/iterator.h"
#include "ops/linear_systems/scaling.h"
#include "ops/operand.h"
#include "runtime/admission.h"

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

/* Cholesky takes a matrix that is distributed by rows, and elimination one that is distributed by columns. */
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

/* Nothing changes the probes of stored factors, so kept ones serve where they are. */
static bool borrow_probes(const Task *task, Probes *probes)
{
    const Source *source = task->sources[0];
    if (source->info.factor == FACTOR_NONE)
        return false;
    probes->y = probes->z = (Scalar *)source_borrow_array(source, "/check/probes", TYPE_COMPLEX128);
    probes->left = (Scalar *)source_borrow_array(source, "/check/left", TYPE_COMPLEX128);
    probes->right = (Scalar *)source_borrow_array(source, "/check/right", TYPE_COMPLEX128);
    return probes->y && probes->left && probes->right;
}

static void create_probes(Task *task, Probes *probes)
{
    const Index m = task->rows, n = task->columns;
    probes->y = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    probes->z = task_array(task, THIN_VECTORS * n, sizeof(Scalar));
    probes->left = task_array(task, THIN_VECTORS * n, sizeof(Scalar));
    probes->right = task_array(task, THIN_VECTORS * m, sizeof(Scalar));
    for (int v = 0; v < THIN_VECTORS && probes->y && probes->z; v++) {
        for (Index i = 0; i < m; i++)
            probes->y[v * m + i] = probe_entry(v, i);
        for (Index j = 0; j < n; j++)
            probes->z[v * n + j] = probe_entry(v, j);
    }
}

Status system_create(System *system)
{
    Task *task = system->task;
    const Index m = task->rows, n = task->columns, longer = index_max(m, n);
    system->rows = scales_create(task, m);
    system->columns = scales_create(task, n);
    system->pivots.permutation = task_array(task, m, sizeof(Index));
    if (!borrow_probes(task, &system->probes))
        create_probes(task, &system->probes);
    /* A solve with stored factors is so short that clearing the rest would count. */
    if (task_operand(task, 0)->factor == FACTOR_NONE || !task->sources[1]) {
        system->sizes.row_balance = task_array(task, m, sizeof(double));
        system->sizes.column_balance = task_array(task, n, sizeof(double));
        system->pivots.columns = task_array(task, index_min(m, n), sizeof(Index));
        system->pivots.candidates = task_array(task, n, sizeof(Scalar));
        for (size_t i = 0; i < COUNT_OF(system->work); i++)
            system->work[i] = task_array(task, THIN_VECTORS * longer, sizeof(Scalar));
    }
    return norms_create(task, longer, &system->norms);
}

void system_hold(System *system)
{
    Task *task = system->task;
    if (system->is_held)
        return;
    const Matrix shape = system_eliminated(system, system->A);
    const Matrix held = system->is_out_of_core
                            ? matrix_create_out_of_core(task->cx, task->type, shape.rows, shape.columns,
                                                        task->block, shape.is_distributed_by_columns)
                            : matrix_create_for(task->cx, task->sources[0], task->type, shape.rows,
                                                shape.columns, task->block, shape.is_distributed_by_columns);
    system->A = system_eliminated(system, task_adopt(task, held));
    system->is_held = true;
}

Matrix system_twin(const System *system, ScalarType type)
{
    const Matrix shape = system_eliminated(system, system->A);
    return system_eliminated(system,
                             (shape.is_distributed_by_columns ? matrix_create_by_columns : matrix_create)(
                                 system->task->cx, type, shape.rows, shape.columns, shape.layout.block));
}

PLUQ system_factored(const System *system, Matrix factors)
{
    if (system->form == FORM_HERMITIAN)
        return pluq_of_cholesky(factors, system->triangle);
    const PLUQ F = pluq_of_elimination(system_eliminated(system, factors), system->pivots.permutation);
    return system->strategy.searches_rows ? pluq_transposed(F) : F;
}

static Status load(System *system, Matrix into, bool needs_both)
{
    Task *task = system->task;
    if (system->form != FORM_HERMITIAN)
        return task_load(task, into);
    TRY(task_load_asking(task, into, (Question[]){ask_diagonal(system->work[0])}, 1));
    TRY(task_test_hermitian(task, into, system->work[0]));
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

Status system_load_scaled(System *system, Matrix into)
{
    TRY(system_load(system, into));
    apply_scales(system, into);
    return agree(system->task->cx);
}

Matrix system_create_copy(const System *system, double copies)
{
    const Task *task = system->task;
    const double row_bytes =
        (double)matrix_padded_stride(task->type, task->columns) * (double)type_size(task->type);
    const MemoryNeed need = {.type = task->type,
                             .rows = task->rows,
                             .block = task->block,
                             .row_bytes = copies * row_bytes,
                             .widest_row_bytes = row_bytes,
                             .workspace_bytes =
                                 slab_least_bytes(task->type, task->rows, task->columns, task->block)};
    return context_holds(task->cx, need)
               ? matrix_create(task->cx, task->type, task->rows, task->columns, task->block)
               : matrix_create_out_of_core(task->cx, task->type, task->rows, task->columns, task->block,
                                           false);
}

Status system_prepare(System *system)
{
    system_hold(system);
    system->is_unusable = false;
    TRY(agree(system->task->cx));
    if (system->form != FORM_HERMITIAN)
        return survey_general(system);
    TRY(load(system, system->A, system->needs_both));
    return survey_hermitian(system, system->work[0]);
}

Status system_restore(void *state)
{
    System *system = state;
    TRY(load(system, system->A, system->needs_both));
    apply_scales(system, system->A);
    return agree(system->task->cx);
}
