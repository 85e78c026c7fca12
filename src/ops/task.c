#include "ops/task.h"

#include "matrix/slabs/out_of_core.h"
#include "matrix/vectors.h"
#include "ops/arrangement.h"
#include "runtime/readiness.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Status accept_operands(Task *task)
{
    for (int i = 0; i < SOURCE_LIMIT; i++) {
        if (!task->sources[i] || i == ADDED_DIAGONAL)
            continue;
        const SourceInfo *info = task_operand(task, i);
        task->type = i == 0 ? info->type : type_common(task->type, info->type);
        const bool takes_factor =
            i == 0 ? task->operation->takes_factor : i == 1 && task->operation->second_is_hermitian;
        if (info->factor && !takes_factor)
            return fault_set(
                task->cx->fault, STATUS_INPUT,
                "%s holds a factorization, not a matrix; `solve`, `inverse` and `predict` take it first. "
                "To use the factor itself as a matrix, name it: %s",
                task_operand(task, i)->name, factor_name(info).text);
    }
    return STATUS_OK;
}

static Status settle_type(Task *task)
{
    const Settings *settings = task->settings;
    const Source *added = task->sources[ADDED_DIAGONAL];
    const bool has_complex_option = cimag(settings->shift) != 0 || cimag(settings->scale) != 0;
    if (settings->has_type)
        task->type = settings->type;
    else if (has_complex_option || (added && type_is_complex(added->info.type)))
        task->type = type_complex(task->type);
    if (has_complex_option && !type_is_complex(task->type))
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "--type %s would drop the imaginary part of --scale or --shift; use --type %s",
                         type_name(task->type), type_name(type_complex(task->type)));
    return STATUS_OK;
}

static Status settle_shape(Task *task)
{
    const Settings *settings = task->settings;
    const SourceInfo *info = task_operand(task, 0);
    const bool needs_square = task->operation->needs_square && !settings->pseudo;
    task->rows = settings->transpose ? info->columns : info->rows;
    task->columns = settings->transpose ? info->rows : info->columns;
    task->outcome->rows = task->rows;
    task->outcome->columns = task->columns;
    task->outcome->type = task->type;
    if (task->rows != task->columns && (needs_square || settings->triangle != TRIANGLE_BOTH))
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "%s%s needs a square matrix, but %s is %" PRId64 " x %" PRId64 "%s%s",
                         task->operation->name, needs_square ? "" : MARKED(" --triangle"),
                         task_operand(task, 0)->name, info->rows, info->columns, info->advice.square,
                         needs_square ? MARKED("; `lu`, `ref` and `rref` take any shape, as do `qr`, `svd`, "
                                               "`lstsq` and `inverse --pseudo`")
                                      : "");
    return STATUS_OK;
}

void task_foresee(Task *task, int number, DatasetShape shape)
{
    task->results[number] = shape;
    task->result_entries =
        (Index)fmin((double)task->results[0].rows * (double)task->results[0].columns, 0x1p56);
    task->result_type = task->results[0].type;
}

/* An eigenvector's type depends on the entries, so a vector has no name until its operation gives one. */
static void foresee_result(Task *task)
{
    const bool is_vector = task->operation->gives_vector;
    task_foresee(task, 0,
                 (DatasetShape){is_vector ? NULL : task->operation->datasets[0].name, task->type, task->rows,
                                is_vector ? 1 : task->columns});
}

static Status open_task(Task *task)
{
    Context *cx = task->cx;
    const char *program = task->operation->program;
    TRY(context_enter(cx, STAGE_READ));
    TRY(accept_operands(task));
    TRY(settle_type(task));
    TRY(settle_shape(task));
    TRY(task_arrange_operands(task));
    if (!task->operation->makes_matrix)
        TRY(task_read_added_diagonal(task, index_min(task->rows, task->columns)));
    foresee_result(task);
    if (device_info(cx->device)->has_double || !type_is_double(task->type)) {
        device_prepare(cx->device, "support", task->type);
        if (program)
            device_prepare(cx->device, program, task->type);
    }
    TRY(agree(cx));
    return program && strcmp(program, "dense") == 0
               ? context_ready_kernels(cx, task->type, task_factoring_type(task))
               : STATUS_OK;
}

Status task_run(Task *task, const Operands *operands)
{
    Context *cx = task->cx;
    memcpy(task->sources, operands->sources, sizeof task->sources);
    task->sink = operands->sink;
    cx->products = (Products){.arithmetic = ARITHMETIC_NATIVE};
    context_apply_budget(cx);
    cx->checkpoints.is_repeat = task->attempt->native_cause != NULL;
    if (open_task(task) == STATUS_OK)
        task->operation->run(task);
    task->outcome->is_integer = cx->products.were_integer;
    device_finish(cx->device);
    for (int i = 0; i < task->matrix_count; i++)
        matrix_destroy(&task->matrices[i]);
    for (int i = 0; i < task->array_count; i++)
        free(task->arrays[i]);
    free(task->added_diagonal);
    free(task->added_remainders);
    for (int i = 0; i < task->source_count; i++)
        source_close(task->own_sources[i]);
    device_release_spares(cx->device);
    return agree(cx);
}

Matrix task_adopt(Task *task, Matrix matrix)
{
    assert(task->matrix_count < TASK_MATRIX_LIMIT);
    return task->matrices[task->matrix_count++] = matrix;
}

Source *task_adopt_source(Task *task, Source *source)
{
    assert(task->source_count < TASK_SOURCE_LIMIT);
    return task->own_sources[task->source_count++] = source;
}

Matrix task_out_of_core_matrix(Task *task, Index rows, Index columns, bool is_distributed_by_columns)
{
    return task_adopt(task, matrix_create_out_of_core(task->cx, task->type, rows, columns, task->plan.block,
                                                      is_distributed_by_columns));
}

Matrix task_matrix(Task *task, ScalarType type, Index rows, Index columns)
{
    return task_adopt(task, matrix_create(task->cx, type, rows, columns, task->plan.block));
}

void *task_array(Task *task, Index count, size_t size)
{
    assert(task->array_count < TASK_ARRAY_LIMIT);
    return task->arrays[task->array_count++] = allocate(task->cx->fault, count, size);
}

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

bool task_is_to_be_damaged(Task *task)
{
    Variant *variant = &task->attempt->variant;
    variant->is_damaged = variant->is_damaged || fault_is_due(task->cx->fault, SITE_RESULT);
    return variant->is_damaged;
}

void task_expose_to_damage(Task *task, Matrix result)
{
    if (task_is_to_be_damaged(task))
        matrix_damage(task->cx, result);
}

/* Devices of different kinds may disagree in the last bits; whether a check passed must not. */
double task_worst_ratio(const Task *task, double ratio)
{
    double worst = isnan(ratio) ? INFINITY : ratio;
    comm_reduce_all(task->cx->comm, &worst, 1, REDUCE_MAX);
    return worst;
}

Status task_judge(Task *task, double ratio, double limit)
{
    const double worst = task_worst_ratio(task, ratio);
    TRY(agree(task->cx));
    Check *check = &task->outcome->check;
    check->ran = true;
    check->kind = task->settings->verify;
    check->ratio = worst;
    check->limit = limit;
    check->passed = worst < limit;
    if (check->passed)
        return STATUS_OK;
    return fault_set(
        task->cx->fault, STATUS_CHECK_FAILED,
        "the result failed its check (ratio %.3g, limit %g) and was not written; either rounding "
        "errors grew too far on this matrix, or the device computed wrongly. Try %s",
        worst, limit,
        task->cx->products.were_integer ? MARKED("--arithmetic native")
        : type_is_double(task->type)    ? MARKED("another --device or --kernels")
                                        : MARKED("double precision with --type, or another --device"));
}

static bool is_for_check(const Dataset *dataset)
{
    return strncmp(dataset->name, "/check/", 7) == 0;
}

static void keep_labels(const Labels *labels, char (*kept)[PREVIEW_LABEL_SIZE])
{
    for (Index i = 0; labels && i < index_min(labels->count, PREVIEW_LIMIT); i++)
        label_shorten(label_at(labels, i), kept[i], PREVIEW_LABEL_SIZE);
}

static void keep_preview(const Task *task, const Dataset *dataset, Preview *preview)
{
    Context *cx = task->cx;
    const Matrix *matrix = dataset->matrix;
    const Index rows = matrix ? matrix->rows : dataset->rows,
                columns = matrix ? matrix->columns : dataset->columns;
    if (rows == 0 || rows > PREVIEW_LIMIT || columns > PREVIEW_LIMIT || is_for_check(dataset))
        return;
    preview->name = dataset->name;
    preview->type = matrix ? matrix_type(*matrix) : dataset->type;
    preview->rows = rows;
    preview->columns = columns;
    if (task->settings->labels) {
        keep_labels(dataset->labels.rows, preview->row_labels);
        keep_labels(dataset->labels.columns, preview->column_labels);
    }
    if (matrix)
        matrix_fetch(cx, *matrix, range(0, rows), range(0, columns), preview->values);
    for (Index i = 0; !matrix && i < rows * columns; i++)
        preview->values[i] = scalar_get(dataset->type, dataset->values, i);
}

Status task_deliver(Task *task, const Dataset *datasets, int count)
{
    Outcome *outcome = task->outcome;
    for (int i = 0; i < count; i++)
        assert(is_for_check(&datasets[i]) || operation_dataset(task->operation, datasets[i].name));
    TRY(context_enter(task->cx, STAGE_WRITE));
    if (task->settings->labels && !datasets[0].labels.rows && !datasets[0].labels.columns)
        notes_add(task->cx->warnings,
                  "--labels adds nothing, as no labels of the operands belong to the result");
    if (task->sink)
        TRY(task->sink->kind->write(task->cx, task->sink, datasets, count, &outcome->result));
    task->has_delivered = task->sink != NULL;
    if (sink_output(task->sink))
        return STATUS_OK;
    for (int i = 0; i < count && i < (int)COUNT_OF(outcome->previews); i++)
        keep_preview(task, &datasets[i], &outcome->previews[i]);
    return agree(task->cx);
}
