/* The targets' means and variances. Their covariances are read once, as many at a time as the devices hold,
 * and are not kept. */
#include "matrix/slabs/iterator.h"
#include "matrix/transpose.h"
#include "ops/prediction/prediction.h"
#include "pblas/product.h"
#include "pblas/squares.h"

#include <stdlib.h>

/* Of the targets that go to a rank while a slab is read. */
enum { TARGET_BLOCK = 8 };

static Index least_width(const Context *cx)
{
    return (Index)TARGET_BLOCK * comm_size(cx->comm);
}

/* What so many targets take on a rank beside their own covariances. */
static double working_bytes(Context *cx, const Prediction *prediction, Plan plan, Index width)
{
    const Task *task = prediction->task;
    const Index columns = prediction->terms + 1;
    const Matrix C = matrix_shape(cx, task->type, task->rows, width, plan.block, false),
                 Z = matrix_shape(cx, task->type, task->rows, columns, plan.block, false),
                 P = matrix_shape(cx, task->type, width, columns, plan.block, false);
    const double size = (double)type_size(task->type);
    const double multiplying = pblas_gemm_bytes(cx, Z, P) +
                               (double)P.local.rows * (double)P.local.row_stride * size +
                               2 * (double)index_min(plan.block, task->rows) * (double)width * size;
    return fmax(multiplying, prediction->own->has_variance ? pblas_trsm_bytes(cx, C) : 0) +
           slab_vector_bytes(task->type, task->rows, width);
}

/* The same with them. Unless they are all, they come as a slab of columns, and are then distributed by rows.
 */
static MemoryNeed need_of(Context *cx, const Prediction *prediction, Plan plan, Index width)
{
    const Task *task = prediction->task;
    const Matrix by_columns = matrix_shape(cx, task->type, task->rows, width, TARGET_BLOCK, true);
    const double row_bytes = (double)matrix_padded_stride(task->type, width) * (double)type_size(task->type);
    const bool is_whole = width >= prediction->targets;
    const double loading = is_whole ? 0 : slab_least_bytes(task->type, width, task->rows, TARGET_BLOCK);
    return (MemoryNeed){task->type,
                        task->rows,
                        plan.block,
                        .row_bytes = row_bytes * (is_whole ? 1 : slab_by_rows_copies(by_columns)),
                        .widest_row_bytes = row_bytes,
                        .workspace_bytes = working_bytes(cx, prediction, plan, width) + loading};
}

double targets_bytes(Context *cx, const Prediction *prediction, Plan plan)
{
    if (prediction->targets == 0)
        return 0;
    const MemoryNeed need = need_of(cx, prediction, plan, index_min(least_width(cx), prediction->targets));
    const Matrix any = matrix_shape(cx, need.type, need.rows, 1, plan.block, false);
    return (double)any.local.rows * need.row_bytes + need.workspace_bytes +
           fit_lasting_bytes(cx, prediction, plan);
}

/* What the factor's slabs need, if it is out of core and is used. */
static double factor_bytes(const Prediction *prediction)
{
    const Task *task = prediction->task;
    return prediction->system.factors.matrix.slabs && prediction->own->has_variance
               ? slab_least_bytes(task->type, task->rows, task->rows, task->plan.block)
               : 0;
}

static Index choose_width(const Prediction *prediction)
{
    Context *cx = prediction->task->cx;
    const Index unit = least_width(cx);
    Index width = prediction->targets;
    for (; width > unit; width = index_max(width * 3 / 4 / unit, 1) * unit) {
        MemoryNeed need = need_of(cx, prediction, prediction->task->plan, width);
        need.workspace_bytes += factor_bytes(prediction);
        if (context_holds(cx, need))
            break;
    }
    return width;
}

/* Host memory for a slab. */
typedef struct {
    Scalar *P, *f, *a;
    TargetProbes probes;
} Work;

/* `products` is c^H Z. */
static void settle_target(Prediction *prediction, Work work, Index t, const Scalar *products)
{
    const Fit *fit = &prediction->fit;
    const Index p = prediction->terms;
    for (Index j = 0; j < p; j++)
        work.f[j] = (Scalar)(fit->scales[j] *
                             (j == 0 ? 1 : table_offset(prediction->trend_at, t, j - 1, fit->origins[j])));
    Scalar *a = prediction->own->has_variance ? work.a : NULL;
    const Wide effect = fit->depth > p ? (Wide)products[p] * fit_residual(prediction) / fit->scales[p] : 0;
    prediction->effects[t] = (Scalar)effect;
    prediction->means[t] = (Scalar)(fit_at(prediction, work.f, a) + effect);
    WideReal uncertain = 0;
    for (Index j = 0; a && j < p; j++)
        uncertain += wide_square(a[j] - products[j]);
    prediction->uncertain[t] = (double)uncertain;
}

static Status require_finite(const Prediction *prediction, Matrix C, Index first)
{
    Context *cx = prediction->task->cx;
    const SourceInfo *info = task_operand(prediction->task, INPUT_AT);
    Index row = 0, column = 0;
    if (matrix_find_nonfinite(cx, C, PART_ALL, &row, &column))
        fault_set(cx->fault, STATUS_INPUT,
                  "%s has NaN or an infinity at %s; no result exists with it, so find its true value, or "
                  "leave it out",
                  info->name, source_position(info, row, first + column).text);
    return agree(cx);
}

/* Where K is given by one triangle, a square C may be given so too by mistake. */
static void note_filled_parts(Prediction *prediction, Norms norms, Matrix C, Index first)
{
    static const int parts[] = {PART_ABOVE, PART_BELOW};
    const Task *task = prediction->task;
    if (task->settings->triangle == TRIANGLE_BOTH || prediction->targets != task->rows)
        return;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        matrix_norms(task->cx, C, matrix_mask(C, parts[i], 0, first), FOR_COLUMNS, NULL, norms);
        prediction->filled_parts |= largest_of(norms.largest, C.columns) > 0 ? parts[i] : 0;
    }
}

static void refuse_mere_triangle(const Prediction *prediction)
{
    const Task *task = prediction->task;
    if (prediction->filled_parts == (task->settings->triangle == TRIANGLE_UPPER ? PART_ABOVE : PART_BELOW))
        fault_set(
            task->cx->fault, STATUS_INPUT,
            "%s has only one triangle filled in, but --triangle mirrors K alone, and --at is used as it "
            "stands; mirror the matrix first with `convert`, and leave out --triangle here",
            task_operand(task, INPUT_AT)->name);
}

/* P = C^H Z */
static Status multiply(const Prediction *prediction, Matrix C, Scalar *values)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    const Matrix Z = matrix_leading(prediction->fit.Z_on_devices, C.rows, prediction->fit.depth);
    Matrix P = matrix_create(cx, task->type, C.columns, Z.columns, task->plan.block);
    if (pblas_gemm(cx, PRODUCT_NATIVE, 1, submatrix_whole(matrix_conjugated(matrix_transposed(C))),
                   submatrix_whole(Z), 0, submatrix_whole(P)) == STATUS_OK) {
        task_expose_to_damage(task, P);
        matrix_fetch(cx, P, range(0, P.rows), range(0, P.columns), values);
    }
    matrix_destroy(&P);
    return agree(cx);
}

/* C holds the targets from `first` on, and is overwritten. */
static Status predict_slab(Prediction *prediction, Work work, Matrix C, Index first)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    const Scaling *scaling = &prediction->system.scaling;
    TRY(context_enter(cx, STAGE_VERIFY));
    TRY(require_finite(prediction, C, first));
    note_filled_parts(prediction, work.probes.of_C, C, first);
    TRY(context_enter(cx, STAGE_COMPUTE));
    if (scaling->is_applied)
        matrix_scale(cx, C, PART_ALL, scaling->rows.by, NULL);
    TRY(multiply(prediction, C, work.P));
    for (Index t = 0; t < C.columns; t++)
        settle_target(prediction, work, first + t, work.P + t * prediction->fit.depth);
    TRY(context_enter(cx, STAGE_VERIFY));
    if (prediction_is_checked(prediction))
        check_products(prediction, work.probes, C, work.P);
    if (!prediction->own->has_variance)
        return agree(cx);

    TRY(context_enter(cx, STAGE_COMPUTE));
    TRY(whiten(prediction, C, prediction->targets));
    task_expose_to_damage(task, C);
    TRY(pblas_column_squares(cx, C, prediction->explained + first));
    TRY(context_enter(cx, STAGE_VERIFY));
    if (prediction_is_checked(prediction))
        check_whitened(prediction, work.probes, C);
    return agree(cx);
}

static Status predict_at_once(Prediction *prediction, Work work)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    Matrix C = matrix_create(cx, task->type, task->rows, prediction->targets, task->plan.block);
    if (context_enter(cx, STAGE_READ) == STATUS_OK &&
        source_load(cx, task->sources[INPUT_AT], false, C) == STATUS_OK)
        predict_slab(prediction, work, C, 0);
    matrix_destroy(&C);
    return agree(cx);
}

static Status predict_window(Prediction *prediction, Work work, Matrix all, Range window)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    SlabIterator iterator = slab_iterator(cx, all);
    iterator.columns = window;
    iterator.group = all.layout.ranks;
    iterator.reserve =
        working_bytes(cx, prediction, task->plan, range_size(window)) + factor_bytes(prediction);
    iterator.share = 1 / slab_by_rows_copies(all);
    TRY(context_enter(cx, STAGE_READ));
    while (slab_next(&iterator)) {
        const Range targets = iterator.slab.indices;
        ProgressSpan span = {0};
        progress_open(cx, &span,
                      (Stretch){"targets", (double)targets.begin, (double)targets.end, (double)all.columns});
        Matrix C;
        if (slab_to_rows(cx, iterator.slab, task->plan.block, &C) == STATUS_OK &&
            predict_slab(prediction, work, C, targets.begin) == STATUS_OK)
            context_enter(cx, STAGE_READ);
        matrix_destroy(&C);
        progress_close(cx, &span);
    }
    return agree(cx);
}

/* The workspace grows with a slab's width, which the iterator does not know, so windows bound that. */
static Status predict_in_slabs(Prediction *prediction, Work work, Index width)
{
    Task *task = prediction->task;
    Context *cx = task->cx;
    Matrix all =
        matrix_create_out_of_core(cx, task->type, task->rows, prediction->targets, TARGET_BLOCK, true);
    Status status = agree(cx);
    if (status == STATUS_OK)
        status = source_load(cx, task->sources[INPUT_AT], false, all);
    for (Index first = 0; first < all.columns && status == STATUS_OK; first += width)
        status = predict_window(prediction, work, all, range(first, index_min(first + width, all.columns)));
    matrix_destroy(&all);
    return status;
}

Status predict_targets(Prediction *prediction)
{
    Context *cx = prediction->task->cx;
    if (prediction->targets == 0)
        return STATUS_OK;
    const Index width = choose_width(prediction);
    Work work = {allocate(cx->fault, width * prediction->fit.depth, sizeof(Scalar)),
                 allocate(cx->fault, prediction->terms, sizeof(Scalar)),
                 allocate(cx->fault, prediction->terms, sizeof(Scalar)),
                 target_probes_create(prediction, width)};
    if (agree(cx) == STATUS_OK) {
        if (width == prediction->targets)
            predict_at_once(prediction, work);
        else
            predict_in_slabs(prediction, work, width);
        refuse_mere_triangle(prediction);
    }
    target_probes_destroy(&work.probes);
    free(work.P);
    free(work.f);
    free(work.a);
    return agree(cx);
}
