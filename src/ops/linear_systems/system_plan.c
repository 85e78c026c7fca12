/* The plan for a system, and the memory that it takes on the devices or in slabs. */
#include "linalg/linear_systems/condition.h"
#include "matrix/slabs/iterator.h"
#include "matrix/transpose.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/linear_systems/like_sizes.h"
#include "pblas/product.h"

typedef struct {
    const System *system;
    SystemUse use;
} Problem;

/* As the factorization sees it. Stored factors are distributed by rows. */
static Matrix shape_of(Context *cx, const System *system, Index block)
{
    const Task *task = system->task;
    return matrix_shape(cx, task->type, task->rows, task->columns, block,
                        system->factors.method->exchanges && !system_is_stored(system));
}

static double factoring_bytes(Context *cx, const System *system, Matrix A)
{
    return system_is_stored(system)
               ? 0
               : fmax(system->factors.method->workspace_bytes(cx, A), pluq_estimate_bytes(A));
}

static double solving_bytes(Context *cx, const Task *task, Plan plan, Index rhs)
{
    return rhs > 0
               ? pblas_triangular_bytes(cx, matrix_shape(cx, task->type, task->rows, rhs, plan.block, false))
               : 0;
}

static double later_bytes(Context *cx, Plan plan, SystemUse use)
{
    return use.later_bytes ? use.later_bytes(cx, plan, use.subject) : 0;
}

static MemoryNeed need_in_core(Context *cx, Plan plan, const System *system, SystemUse use)
{
    const Task *task = system->task;
    const Matrix A = shape_of(cx, system, plan.block), by_rows = matrix_by_rows(A);
    const Matrix *at_hand = factors_at_hand(task);
    const double size = (double)type_size(task->type);
    const double checking = task->settings->verify == VERIFY_FULL ? pblas_triangular_bytes(cx, A) : 0;
    const double working = fmax(fmax(factoring_bytes(cx, system, A), solving_bytes(cx, task, plan, use.rhs)),
                                fmax(checking, later_bytes(cx, plan, use)));
    const double probing = slab_vector_bytes(task->type, task->rows, task->columns);
    const double yielded = use.copies > 0 ? source_yielded_bytes(task->sources[0]) : 0;
    const double row = use.copies > 0 ? (double)matrix_padded_stride(task->type, by_rows.columns) * size : 0;
    const double rhs_row = (double)matrix_padded_stride(task->type, use.rhs) * size;
    return (MemoryNeed){.type = task->type,
                        .rows = by_rows.rows,
                        .block = plan.block,
                        .row_bytes = use.copies * row + use.rhs_copies * rhs_row + use.further_row_bytes,
                        .widest_row_bytes = fmax(row, rhs_row),
                        /* Kept factors that are out of core stay so. */
                        .workspace_bytes =
                            at_hand && at_hand->slabs ? INFINITY : working + probing - yielded};
}

static double factoring_bytes_in_slabs(Context *cx, const System *system, Matrix shape)
{
    Matrix A = matrix_create_out_of_core(cx, matrix_type(shape), shape.rows, shape.columns,
                                         shape.layout.block, shape.is_distributed_by_columns);
    const double bytes = factoring_bytes(cx, system, A);
    matrix_destroy(&A);
    return bytes;
}

static SlabNeed need_of_factors(Context *cx, Plan plan, const System *system)
{
    const ScalarType type = system->task->type;
    const Matrix A = shape_of(cx, system, plan.block), by_rows = matrix_by_rows(A);
    SlabNeed need =
        slab_need(type, plan, by_rows.rows, by_rows.columns, factoring_bytes_in_slabs(cx, system, A));
    /* A triangle is stored in whole blocks, and LU stores a block more with each. */
    const double length = (double)by_rows.columns + (double)index_min(plan.block, by_rows.rows);
    if (!system_is_stored(system))
        need.stored_bytes =
            system->factors.method->stored_share * (double)by_rows.rows * length * (double)type_size(type);
    return need;
}

static double rhs_bytes(Context *cx, const Task *task, Plan plan, Index rhs)
{
    const Matrix B = matrix_shape(cx, task->type, task->rows, rhs, plan.block, false);
    return (double)B.local.rows * (double)matrix_padded_stride(task->type, rhs) *
           (double)type_size(task->type);
}

/* The right-hand sides stay on the devices if they leave the factorization enough memory to work in. */
static void add_rhs(Context *cx, Plan plan, const Task *task, Index rhs, bool must_leave, Need *need)
{
    SlabNeed *slabs = &need->slabs;
    const double size = (double)type_size(task->type);
    const double bytes = rhs_bytes(cx, task, plan, rhs);
    const Matrix by_columns = matrix_shape(cx, task->type, task->rows, rhs, plan.block, true);
    const double working = fmax(slabs->device_bytes, pluq_slab_pass(cx, by_columns).reserve);
    const SlabNeed beside = {bytes + working, fmax(slabs->buffer_bytes, bytes), slabs->stored_bytes};
    const SlabNeed ample = {bytes + 2 * working, beside.buffer_bytes, 0};
    if (!must_leave && (rhs <= 4 * plan.block || context_holds_slabs(cx, ample))) {
        *slabs = beside;
        return;
    }
    slabs->device_bytes = fmax(slabs->device_bytes, pluq_bytes_in_slabs(cx, by_columns));
    slabs->stored_bytes += (double)task->rows * (double)rhs * size;
    need->out_of_core |= THE_RHS;
}

static Need measure(Context *cx, Plan plan, const void *subject)
{
    const Problem *problem = subject;
    const System *system = problem->system;
    const SystemUse use = problem->use;
    Need need = {need_in_core(cx, plan, system, use), .slabs = need_of_factors(cx, plan, system)};
    if (use.later_bytes)
        need.slabs.device_bytes =
            fmax(need.slabs.device_bytes,
                 slab_least_bytes(system->task->type, system->task->rows, system->task->rows, plan.block) +
                     later_bytes(cx, plan, use));
    const Index rhs = use.inverts ? system->task->rows : use.rhs;
    if (rhs > 0)
        add_rhs(cx, plan, system->task, rhs, use.inverts, &need);
    return need;
}

/* The pass that factors or else reads A, and pluq_solve's over right-hand sides that left the devices. */
static Index count_slabs(Context *cx, Plan plan, const void *subject)
{
    const Problem *problem = subject;
    const System *system = problem->system;
    const Task *task = system->task;
    const Index rhs = problem->use.inverts ? task->rows : problem->use.rhs;
    const bool rhs_leave = plan.out_of_core & THE_RHS;
    const bool factors = !system_is_stored(system) && system->factors.method->stored_share > 0;
    const Matrix A = shape_of(cx, system, plan.block);
    const double work = factors              ? factoring_bytes_in_slabs(cx, system, A)
                        : rhs > THIN_VECTORS ? solving_bytes(cx, task, plan, rhs)
                                             : 0;
    SlabPass of_A = slab_pass(A, work + (rhs_leave ? 0 : rhs_bytes(cx, task, plan, rhs)));
    of_A.only_reads_store = factors_at_hand(task) != NULL;
    if (!rhs_leave)
        return slab_pass_count(cx, of_A);
    const Matrix B = matrix_shape(cx, task->type, task->rows, rhs, plan.block, true);
    return index_max(factors ? slab_pass_count(cx, of_A) : 1, slab_pass_count(cx, pluq_slab_pass(cx, B)));
}

/* Stored factors know whether their matrix suited the integers. */
static IntegerRule integer_rule(const System *system)
{
    const bool is_unsuited = system_is_stored(system) && !system->sizes.are_alike &&
                             system->task->settings->arithmetic == ARITHMETIC_AUTO;
    return system->factors.method->decides_rank || is_unsuited ? INTEGERS_IF_ASKED : INTEGERS_IF_FASTER;
}

/* A GPU spends a small elimination on launches, which wider panels save. */
static Index block_for(const System *system, SystemUse use)
{
    enum { WIDE_BLOCK = 512, WIDE_FROM_ORDER = 1024 };
    const Task *task = system->task;
    const Index order = index_min(task->rows, task->columns);
    const bool widens = system->factors.method->exchanges && context_has_gpu(task->cx) &&
                        !task->settings->block && !type_is_complex(task->type) && order >= WIDE_FROM_ORDER;
    return widens ? index_max(task_block_for(task, order), WIDE_BLOCK) : use.block;
}

/* On CPUs, Cholesky gains by two blocks to a group. An elimination loses more by its narrower products. */
static Index narrow_block_for(const System *system, SystemUse use)
{
    enum { NARROW_BLOCK = 96, NARROW_FROM_ORDER = 4096 };
    const Task *task = system->task;
    const bool only_factors = use.rhs == 0 && !use.inverts;
    return !system->factors.method->exchanges && only_factors && !context_has_gpu(task->cx) &&
                   task->rows >= NARROW_FROM_ORDER
               ? NARROW_BLOCK
               : 0;
}

Status system_plan(System *system, SystemUse use)
{
    Task *task = system->task;
    const Matrix *at_hand = factors_at_hand(task);
    if (system_is_stored(system))
        system->sizes.are_alike = task_operand(task, 0)->is_foreseen || like_sizes_are_noted(task);
    /* The updates of a factorization shrink: most of the work is in those of about half its order. */
    TRY(task_plan(task, (PlanRequest){.block = block_for(system, use),
                                      .groups_blocks = !system->factors.method->decides_rank,
                                      .narrow_block = narrow_block_for(system, use),
                                      .integers = integer_rule(system),
                                      .product_rows = task->rows / 2,
                                      .product_columns = task->columns / 2,
                                      .product_depth = INT64_MAX,
                                      .fixed_block = at_hand ? at_hand->layout.block : 0,
                                      .may_halve_block = true,
                                      .needs_devices = use.needs_devices || system_is_checked_in_full(system),
                                      .measure = measure,
                                      .count_slabs = count_slabs,
                                      .problem = &(Problem){system, use}}));
    system->A = as_factored(&system->factors, shape_of(task->cx, system, task->plan.block));
    return STATUS_OK;
}
