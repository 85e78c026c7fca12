/* The memory that a system takes, on the devices or in slabs. */
#include "ops/factors.h"

#include "linalg/cholesky.h"
#include "matrix/kept.h"
#include "ops/fitting.h"

typedef struct {
    System *system;
    double copies, side_copies;
    Index sides;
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

static double solving_bytes(const Task *task, Index sides)
{
    return sides > 0 ? triangular_bytes(task->cx, matrix_shape(task->cx, task->type, task->rows, sides,
                                                               task->block, false))
                     : 0;
}

static MemoryNeed whole_need(const System *system, double copies, Index sides, double side_copies)
{
    const Task *task = system->task;
    const Matrix A = system_eliminated(system, system->A), lines = matrix_by_lines(A);
    const double size = (double)type_size(task->type);
    const double checking = task->settings->verify == VERIFY_FULL ? triangular_bytes(task->cx, A) : 0;
    const double probing = visit_vector_bytes(task->type, task->rows, task->columns);
    const double yielded = copies > 0 ? source_yielded_bytes(task->sources[0]) : 0;
    return (MemoryNeed){.type = task->type,
                        .rows = lines.rows,
                        .block = task->block,
                        .row_bytes = (copies * (double)lines.columns + side_copies * (double)sides) * size,
                        .widest_row_bytes = (double)index_max(copies > 0 ? lines.columns : 0, sides) * size,
                        .workspace_bytes =
                            fmax(fmax(factoring_bytes(system, A), solving_bytes(task, sides)), checking) +
                            probing - yielded};
}

/* The sides stay on the devices if they leave the factorization room to work in. */
static SlabNeed add_sides(System *system, SlabNeed need, Index sides, bool inverts)
{
    const Task *task = system->task;
    const double size = (double)type_size(task->type);
    const Matrix by_rows = matrix_shape(task->cx, task->type, task->rows, sides, task->block, false);
    const double bytes = (double)by_rows.local.rows * (double)matrix_padded_stride(task->type, sides) * size;
    const double solving =
        visit_least_bytes(task->type, task->rows, task->rows, task->block) + solving_bytes(task, sides);
    const SlabNeed beside = {bytes + fmax(need.device_bytes, solving), fmax(need.buffer_bytes, bytes),
                             need.stored_bytes};
    const SlabNeed ample = {bytes + 2 * fmax(need.device_bytes, solving), beside.buffer_bytes, 0};
    system->are_sides_away = inverts || (sides > 4 * task->block && !context_holds_slabs(task->cx, ample));
    if (!system->are_sides_away)
        return beside;
    const Matrix by_columns = matrix_shape(task->cx, task->type, task->rows, sides, task->block, true);
    need.device_bytes = fmax(need.device_bytes, factored_bytes_in_slabs(task->cx, by_columns));
    need.stored_bytes += (double)task->rows * (double)sides * size;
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
                                      planned.is_dealt_by_columns);
    const Matrix lines = matrix_by_lines(shape);
    system->A = system_eliminated(system, shape);

    Matrix away = matrix_create_away(task->cx, task->type, shape.rows, shape.columns, task->block,
                                     shape.is_dealt_by_columns);
    SlabNeed slabs = slab_need(task, lines.rows, lines.columns, factoring_bytes(system, away));
    matrix_destroy(&away);
    /* Cholesky keeps a triangle of blocks, and LU a block more with each. */
    const double length = (double)lines.columns + (double)index_min(task->block, lines.rows);
    if (!is_stored(system))
        slabs.stored_bytes = (system->form == FORM_HERMITIAN ? 0.5 : 1) * (double)lines.rows * length *
                             (double)type_size(task->type);
    const Index sides = demand->inverts ? task->rows : demand->sides;
    MemoryNeed whole = whole_need(system, demand->copies, demand->sides, demand->side_copies);
    if (at_hand && at_hand->slabs) /* kept factors that are away stay so */
        whole.workspace_bytes = INFINITY;
    return (Need){whole, sides > 0 ? add_sides(system, slabs, sides, demand->inverts) : slabs};
}

Status system_admit(System *system, double copies, Index sides, double side_copies)
{
    task_narrow_block(system->task, measure, &(Demand){system, copies, side_copies, sides, false});
    system->are_sides_away = false;
    return context_admit(system->task->cx, whole_need(system, copies, sides, side_copies));
}

Status system_fit(System *system, double copies, Index sides, double side_copies, bool inverts)
{
    if (system->task->settings->verify == VERIFY_FULL && !is_stored(system))
        return system_admit(system, copies, sides, side_copies);
    Demand demand = {system, copies, side_copies, sides, inverts};
    task_narrow_block(system->task, measure, &demand);
    TRY(task_fit(system->task, measure, &demand, &system->is_away));
    system->are_sides_away &= system->is_away;
    if (system->is_away)
        system->triangle = PART_UPPER;
    return STATUS_OK;
}

Matrix system_sides(const System *system, Index count)
{
    Task *task = system->task;
    return system->are_sides_away ? task_away_matrix(task, task->type, task->rows, count, true)
                                  : task_matrix(task, task->type, task->rows, count);
}
