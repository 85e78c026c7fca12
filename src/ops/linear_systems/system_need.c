/* The memory that a system takes, on the devices or in slabs. */
#include "ops/linear_systems/factors.h"

#include "linalg/linear_systems/cholesky.h"
#include "ops/fitting.h"
#include "pblas/product.h"

typedef struct {
    System *system;
    double copies, rhs_copies;
    Index rhs;
    bool inverts;
} Demand;

static bool is_stored(const System *system)
{
    return task_operand(system->task, 0)->factor != FACTOR_NONE;
}

static double factoring_bytes(const System *system, Matrix A)
{
    Context *cx = system->task->cx;
    if (is_stored(system))
        return 0;
    return system->form == FORM_HERMITIAN ? cholesky_bytes(cx, A)
                                          : elimination_bytes(cx, A, system->form == FORM_ECHELON);
}

static double solving_bytes(const Task *task, Index rhs)
{
    return rhs > 0 ? pblas_triangular_bytes(
                         task->cx, matrix_shape(task->cx, task->type, task->rows, rhs, task->block, false))
                   : 0;
}

static MemoryNeed whole_need(const System *system, double copies, Index rhs, double rhs_copies)
{
    const Task *task = system->task;
    const Matrix A = system_eliminated(system, system->A), by_rows = matrix_by_rows(A);
    const double size = (double)type_size(task->type);
    const double checking = task->settings->verify == VERIFY_FULL ? pblas_triangular_bytes(task->cx, A) : 0;
    const double probing = slab_vector_bytes(task->type, task->rows, task->columns);
    const double yielded = copies > 0 ? source_yielded_bytes(task->sources[0]) : 0;
    return (MemoryNeed){.type = task->type,
                        .rows = by_rows.rows,
                        .block = task->block,
                        .row_bytes = (copies * (double)by_rows.columns + rhs_copies * (double)rhs) * size,
                        .widest_row_bytes = (double)index_max(copies > 0 ? by_rows.columns : 0, rhs) * size,
                        .workspace_bytes =
                            fmax(fmax(factoring_bytes(system, A), solving_bytes(task, rhs)), checking) +
                            probing - yielded};
}

/* The sides stay on the devices if they leave the factorization room to work in. */
static SlabNeed add_rhs(System *system, SlabNeed need, Index rhs, bool inverts)
{
    const Task *task = system->task;
    const double size = (double)type_size(task->type);
    const Matrix by_rows = matrix_shape(task->cx, task->type, task->rows, rhs, task->block, false);
    const double bytes = (double)by_rows.local.rows * (double)matrix_padded_stride(task->type, rhs) * size;
    const double solving =
        slab_least_bytes(task->type, task->rows, task->rows, task->block) + solving_bytes(task, rhs);
    const SlabNeed beside = {bytes + fmax(need.device_bytes, solving), fmax(need.buffer_bytes, bytes),
                             need.stored_bytes};
    const SlabNeed ample = {bytes + 2 * fmax(need.device_bytes, solving), beside.buffer_bytes, 0};
    system->is_rhs_out_of_core = inverts || (rhs > 4 * task->block && !context_holds_slabs(task->cx, ample));
    if (!system->is_rhs_out_of_core)
        return beside;
    const Matrix by_columns = matrix_shape(task->cx, task->type, task->rows, rhs, task->block, true);
    need.device_bytes = fmax(need.device_bytes, pluq_bytes_in_slabs(task->cx, by_columns));
    need.stored_bytes += (double)task->rows * (double)rhs * size;
    return need;
}

static Need measure(const Task *task, void *state)
{
    const Demand *demand = state;
    System *system = demand->system;
    const Matrix *at_hand = factors_at_hand(task);
    if (at_hand)
        system->task->outcome->block = system->task->block = at_hand->layout.block;
    const Matrix planned = system_eliminated(system, system->A);
    const Matrix shape = matrix_shape(task->cx, task->type, planned.rows, planned.columns, task->block,
                                      planned.is_distributed_by_columns);
    const Matrix by_rows = matrix_by_rows(shape);
    system->A = system_eliminated(system, shape);

    Matrix out_of_core = matrix_create_out_of_core(task->cx, task->type, shape.rows, shape.columns,
                                                   task->block, shape.is_distributed_by_columns);
    SlabNeed slabs = slab_need(task, by_rows.rows, by_rows.columns, factoring_bytes(system, out_of_core));
    matrix_destroy(&out_of_core);
    /* Cholesky keeps a triangle of blocks, and LU a block more with each. */
    const double length = (double)by_rows.columns + (double)index_min(task->block, by_rows.rows);
    if (!is_stored(system))
        slabs.stored_bytes = (system->form == FORM_HERMITIAN ? 0.5 : 1) * (double)by_rows.rows * length *
                             (double)type_size(task->type);
    const Index rhs = demand->inverts ? task->rows : demand->rhs;
    MemoryNeed whole = whole_need(system, demand->copies, demand->rhs, demand->rhs_copies);
    if (at_hand && at_hand->slabs) /* kept factors that are out of core stay so */
        whole.workspace_bytes = INFINITY;
    return (Need){whole, rhs > 0 ? add_rhs(system, slabs, rhs, demand->inverts) : slabs};
}

Status system_admit(System *system, double copies, Index rhs, double rhs_copies)
{
    task_narrow_block(system->task, measure, &(Demand){system, copies, rhs_copies, rhs, false});
    system->is_rhs_out_of_core = false;
    return context_admit(system->task->cx, whole_need(system, copies, rhs, rhs_copies));
}

Status system_fit(System *system, double copies, Index rhs, double rhs_copies, bool inverts)
{
    if (system->task->settings->verify == VERIFY_FULL && !is_stored(system))
        return system_admit(system, copies, rhs, rhs_copies);
    Demand demand = {system, copies, rhs_copies, rhs, inverts};
    task_narrow_block(system->task, measure, &demand);
    TRY(task_fit(system->task, measure, &demand, &system->is_out_of_core));
    system->is_rhs_out_of_core &= system->is_out_of_core;
    if (system->is_out_of_core)
        system->triangle = PART_UPPER;
    return STATUS_OK;
}

Matrix system_rhs(const System *system, Index count)
{
    Task *task = system->task;
    return system->is_rhs_out_of_core ? task_out_of_core_matrix(task, task->type, task->rows, count, true)
                                      : task_matrix(task, task->type, task->rows, count);
}
