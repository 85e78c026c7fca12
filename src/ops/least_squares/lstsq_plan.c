/* Whether `lstsq` goes by the tree on rows or loads its matrix whole, and the memory that it takes. */
#include "ops/least_squares/lstsq.h"

#include "linalg/least_squares/qr.h"
#include "matrix/slabs/iterator.h"
#include "matrix/transpose.h"

/* So few columns would lie on one rank, and go by the tree unless the user shapes the sweep. */
enum { NARROW = 128 };
/* Columns for each row, from which the steps along them take longer than the panels. */
enum { VERY_WIDE = 256 };

static double row_bytes(const Lstsq *lstsq, Index columns)
{
    const ScalarType type = lstsq->task->type;
    return (double)matrix_padded_stride(type, columns) * (double)type_size(type);
}

/* Of rank 0, which has the most. */
static double share_of(const Context *cx, Index block, Index extent)
{
    return (double)layout_rows_before((Layout){block, comm_size(cx->comm), 0}, extent);
}

/* A cycle of blocks with its partial sums, and three matrices as large as X. */
static double full_check_bytes(const Lstsq *lstsq, Plan plan)
{
    const Task *task = lstsq->task;
    if (task->settings->verify != VERIFY_FULL)
        return 0;
    return 2 * (double)index_min(plan.block, task->rows) * row_bytes(lstsq, lstsq->unknowns + lstsq->sides) +
           3 * (double)lstsq->unknowns * row_bytes(lstsq, lstsq->sides);
}

/* All that follows the reduction, but R. */
static double solving_bytes(Context *cx, const Lstsq *lstsq, Plan plan, Index block)
{
    const Task *task = lstsq->task;
    const double carried = share_of(cx, block, index_min(task->rows, lstsq->unknowns)) *
                           row_bytes(lstsq, lstsq->sides + THIN_VECTORS);
    return carried + fit_solve_bytes(cx, task->type, task->rows, lstsq->unknowns, lstsq->sides, block) +
           full_check_bytes(lstsq, plan);
}

static Need measure_whole(Context *cx, Plan plan, const void *problem)
{
    const Lstsq *lstsq = problem;
    const Task *task = lstsq->task;
    const Index m = task->rows, width = lstsq->unknowns + lstsq->sides + THIN_VECTORS;
    double factoring = 0;
    if (m >= lstsq->unknowns) {
        const Matrix turned = matrix_shape(cx, task->type, m, width, plan.block, true);
        const double bytes = (double)m * row_bytes(lstsq, (Index)share_of(cx, plan.block, width));
        const double messages =
            fmax(bytes, share_of(cx, plan.block, m) * row_bytes(lstsq, width)) *
            fmax(matrix_transpose_share(cx, width, plan.block), matrix_transpose_share(cx, m, plan.block));
        factoring = (comm_size(cx->comm) > 1 ? bytes : 0) + slab_vector_bytes(task->type, m, width) +
                    fmax(qr_by_columns_bytes(cx, turned, (Matrix){0}), messages);
    }
    const double bytes = row_bytes(lstsq, width), sums = (16 + (double)m / 32) * bytes;
    return (Need){.in_core = {task->type, m, plan.block, bytes, bytes,
                              fmax(fmax(factoring, sums), solving_bytes(cx, lstsq, plan, plan.block))}};
}

static Design design_shape(const Lstsq *lstsq, Plan plan)
{
    const Task *task = lstsq->task;
    return (Design){matrix_shape(task->cx, task->type, task->rows, task->columns, plan.block, false),
                    matrix_shape(task->cx, task->type, task->rows, lstsq->sides, plan.block, false),
                    .has_intercept = lstsq->design.has_intercept};
}

/* Reading the operands as they are needed is as fast, so they stay on the devices only with room to spare. */
static Need measure_by_rows(Context *cx, Plan plan, const void *problem)
{
    const Lstsq *lstsq = problem;
    const Task *task = lstsq->task;
    const Index m = task->rows, n = lstsq->unknowns;
    const Design design = design_shape(lstsq, plan);
    const double solving =
        share_of(cx, lstsq->block, n) * row_bytes(lstsq, n) + solving_bytes(cx, lstsq, plan, lstsq->block);
    const double work = fmax(reduce_by_rows_bytes(cx, &design, lstsq->block), solving);
    const double chunk = (double)index_min(plan.block, m) * row_bytes(lstsq, n + lstsq->sides + THIN_VECTORS);
    const double bytes = row_bytes(lstsq, task->columns + lstsq->sides);
    return (Need){.in_core = {task->type, m, plan.block, 2 * bytes, bytes, work},
                  .slabs = {.device_bytes = work, .buffer_bytes = chunk}};
}

static Index count_slabs(Context *cx, Plan plan, const void *problem)
{
    const Lstsq *lstsq = problem;
    const Design design = design_shape(lstsq, plan);
    return reduce_by_rows_slabs(cx, &design, lstsq->block);
}

static PlanRequest request_whole(const Lstsq *lstsq)
{
    const Index m = lstsq->task->rows, n = lstsq->unknowns;
    return (PlanRequest){.block = lstsq->block,
                         .groups_blocks = true,
                         .integers = m >= n ? INTEGERS_IF_FASTER : INTEGERS_NEVER,
                         .product_rows = m / 2,
                         .product_columns = n / 2,
                         .product_depth = n,
                         .may_halve_block = true,
                         .needs_devices = true,
                         .measure = measure_whole,
                         .problem = lstsq};
}

Status lstsq_plan(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    Context *cx = task->cx;
    const Index m = task->rows, n = lstsq->unknowns, kept = n + 1;
    const Index chosen = ceil_div(index_min(task->settings->block, m), kept), fewest = index_max(chosen, 2);
    Index merged = qr_triangles_merged(chosen, kept);
    lstsq->block = task_block_for(task, n / m >= VERY_WIDE ? n : index_min(m, n));
    lstsq->is_by_rows = qr_is_tall(m, kept, chosen, task->settings->depth > 0) ||
                        (!chosen && !task->settings->depth && n < NARROW && m >= n) ||
                        (m / n >= FEWEST_CHOSEN && !task_fits_devices(task, request_whole(lstsq)));
    if (!lstsq->is_by_rows) {
        TRY(task_plan(task, request_whole(lstsq)));
        lstsq->block = task->plan.block;
        return STATUS_OK;
    }
    while (merged > fewest &&
           !context_holds_slabs(cx, measure_by_rows(cx, native_plan(merged * kept), lstsq).slabs))
        merged = index_max(merged / 2, fewest);
    return task_plan(task, (PlanRequest){.integers = INTEGERS_NEVER,
                                         .fixed_block = merged * kept,
                                         .measure = measure_by_rows,
                                         .count_slabs = count_slabs,
                                         .problem = lstsq});
}
