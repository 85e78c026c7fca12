#include "ops/least_squares/qr_plan.h"

#include "linalg/least_squares/qr.h"
#include "linalg/least_squares/reduced.h"
#include "matrix/slabs/iterator.h"
#include "pblas/product.h"

static double bytes_of(const Task *task, Index rows, Index columns)
{
    return (double)rows * (double)matrix_padded_stride(task->type, columns) * (double)type_size(task->type);
}

/* Of rank 0, which has the most. */
static Index share_of(const Task *task, Plan plan, Index extent)
{
    return layout_rows_before((Layout){plan.block, comm_size(task->cx->comm), 0}, extent);
}

static Matrix shape_of(const QrRoute *route, Plan plan, Index columns)
{
    const Task *task = route->task;
    return columns > 0
               ? matrix_shape(task->cx, task->type, task->rows, columns, plan.block, !route->is_by_rows)
               : (Matrix){0};
}

/* The residual and Q^H Q, with the products' workspace; and a Q by rows, with the messages that bring it. */
static double full_check_bytes(Context *cx, const QrRoute *route, Plan plan)
{
    const Task *task = route->task;
    if (task->settings->verify != VERIFY_FULL)
        return 0;
    const Index m = task->rows, n = task->columns, k = route->Q_columns, longer = index_max(m, n);
    const double deviation = bytes_of(task, share_of(task, plan, k), k);
    if (route->is_by_rows)
        return deviation + bytes_of(task, share_of(task, plan, m), n) +
               pblas_gemm_bytes(cx, shape_of(route, plan, n), shape_of(route, plan, n));
    const Matrix square = matrix_shape(cx, task->type, longer, longer, plan.block, false);
    return deviation + bytes_of(task, m, share_of(task, plan, n)) +
           3 * bytes_of(task, share_of(task, plan, m), k) + pblas_gemm_bytes(cx, square, square);
}

/* Two images of the probes, and partial sums. */
static double probe_row_bytes(const Task *task, Index columns)
{
    return (2 * THIN_VECTORS + (double)columns / 32) * (double)type_size(task->type);
}

static Need measure_by_columns(Context *cx, Plan plan, const void *problem)
{
    const QrRoute *route = problem;
    const Task *task = route->task;
    const Index m = task->rows, n = task->columns, extent = index_max(n, route->Q_columns);
    const Index held = share_of(task, plan, extent);
    const double column_bytes = (double)m * (double)type_size(task->type);
    const double padding =
        (route->settings.mode == MODE_RAW ? 3 : 2) * (bytes_of(task, m, held) - column_bytes * (double)held);
    const Matrix A = shape_of(route, plan, n);
    const double work = fmax(qr_by_columns_bytes(cx, A, shape_of(route, plan, route->Q_columns)),
                             route->settings.pivot ? qr_column_order_bytes(cx, A) : 0);
    const Index V_columns = route->settings.mode == MODE_RAW ? route->Q_columns : 0;
    const double probes = (double)m * probe_row_bytes(task, held) + slab_vector_bytes(task->type, m, n);
    return (Need){.in_core = {task->type, extent, plan.block,
                              column_bytes * (double)(n + route->Q_columns + V_columns) / (double)extent,
                              column_bytes,
                              fmax(work, full_check_bytes(cx, route, plan)) + probes + padding}};
}

static Need measure_by_rows(Context *cx, Plan plan, const void *problem)
{
    const QrRoute *route = problem;
    const Task *task = route->task;
    const Index m = task->rows, n = task->columns;
    const TreeBytes tree = qr_by_rows_bytes(cx, shape_of(route, plan, n), route->Q_columns > 0);
    const double row_bytes = bytes_of(task, 1, n), fixed = tree.fixed + bytes_of(task, n, n);
    const double streaming =
        reduce_by_rows_bytes(cx, &(Design){.A = shape_of(route, plan, n)}, task_block_for(task, n));
    return (Need){
        .in_core = {task->type, m, plan.block,
                    row_bytes * (route->Q_columns > 0 ? 2 : 1) + tree.for_each_row + probe_row_bytes(task, n),
                    row_bytes, fixed + full_check_bytes(cx, route, plan)},
        .slabs = {.device_bytes = streaming, .buffer_bytes = bytes_of(task, plan.block, n + THIN_VECTORS)}};
}

static Index count_slabs(Context *cx, Plan plan, const void *problem)
{
    const QrRoute *route = problem;
    const Index n = route->task->columns;
    return reduce_by_rows_slabs(cx, &(Design){.A = shape_of(route, plan, n)}, task_block_for(route->task, n));
}

/* The updates shrink: most of the work is in those of about half the matrix's size. */
static PlanRequest request_by_columns(const QrRoute *route)
{
    const Index m = route->task->rows, n = route->task->columns;
    return (PlanRequest){.groups_blocks = true,
                         .integers = INTEGERS_IF_FASTER,
                         .product_rows = m / 2,
                         .product_columns = n / 2,
                         .product_depth = index_min(m, n),
                         .may_halve_block = true,
                         .needs_devices = true,
                         .measure = measure_by_columns,
                         .problem = route};
}

static bool fits_by_rows(Task *task, const QrRoute *route, Index merged)
{
    const Need need = measure_by_rows(task->cx, native_plan(merged * task->columns), route);
    return context_holds(task->cx, need.in_core) || context_holds_slabs(task->cx, need.slabs);
}

Status qr_plan(Task *task, QrSettings settings, QrRoute *route)
{
    const QrMode mode = settings.mode;
    const bool may_go_by_rows = !settings.as_lapack && !settings.pivot;
    const Index m = task->rows, n = task->columns, chosen = ceil_div(index_min(task->settings->block, m), n);
    const Index R_rows = mode == MODE_COMPLETE ? m : index_min(m, n);
    const bool forms_Q = mode != MODE_R || task->settings->verify == VERIFY_FULL;
    const bool may_stream = may_go_by_rows && !forms_Q && m / n >= FEWEST_CHOSEN;
    Index merged = qr_triangles_merged(chosen, n);
    task_foresee(task, 0, (DatasetShape){"/R", task->type, R_rows, n});
    if (mode != MODE_R)
        task_foresee(task, 1, (DatasetShape){"/Q", task->type, m, R_rows});
    *route = (QrRoute){task, settings, R_rows, forms_Q ? R_rows : 0, false};
    route->is_by_rows =
        (may_go_by_rows && R_rows == n && qr_is_tall(m, n, chosen, task->settings->depth > 0)) ||
        (may_stream && !task_fits_devices(task, request_by_columns(route)));
    if (!route->is_by_rows)
        return task_plan(task, request_by_columns(route));

    const Index fewest = index_max(chosen, 2);
    while (may_stream && merged > fewest && !fits_by_rows(task, route, merged))
        merged = index_max(merged / 2, fewest);
    return task_plan(task, (PlanRequest){.integers = INTEGERS_NEVER,
                                         .fixed_block = merged * n,
                                         .needs_devices = !may_stream,
                                         .measure = measure_by_rows,
                                         .count_slabs = count_slabs,
                                         .problem = route});
}
