/* Taking a result over, and delivering it again. */
#include "operand/kept_item.h"

#include "base/hash.h"
#include "matrix/slabs/out_of_core.h"
#include "runtime/admission.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMULA_BLOCK = 256 };

Kept *kept_create(Fault *fault, const char *name)
{
    Kept *kept = allocate(fault, 1, sizeof *kept);
    if (kept)
        snprintf(kept->name, sizeof kept->name, "%s", name);
    return kept;
}

static void forget(Kept *kept)
{
    for (int i = 0; i < kept->count; i++) {
        matrix_destroy(&kept->items[i].matrix);
        free(kept->items[i].host.values);
        source_close(kept->items[i].formula);
        labels_destroy(&kept->items[i].row_labels);
        labels_destroy(&kept->items[i].column_labels);
    }
    kept->count = 0;
}

void kept_destroy(Kept *kept)
{
    if (kept)
        forget(kept);
    free(kept);
}

static Range all_indices(Matrix A)
{
    return range(0, matrix_by_rows(A).rows);
}

static void keep_shape(Fault *fault, const Dataset *dataset, Item *item)
{
    *item = (Item){.shape = *dataset,
                   .is_resident = dataset->matrix && !dataset->matrix->slabs,
                   .row_labels = labels_copy(fault, dataset->labels.rows, NULL),
                   .column_labels = labels_copy(fault, dataset->labels.columns, NULL)};
    snprintf(item->name, sizeof item->name, "%s", dataset->name);
    Dataset *shape = &item->shape;
    shape->name = item->name;
    shape->matrix = NULL;
    shape->values = NULL;
    shape->labels = axis_labels(&item->row_labels, &item->column_labels);
}

static void keep(Context *cx, const Dataset *dataset, Item *item)
{
    const Matrix *matrix = dataset->matrix;
    Dataset *shape = &item->shape;
    keep_shape(cx->fault, dataset, item);
    if (matrix) {
        item->matrix = matrix->slabs ? out_of_core_duplicate(cx, *matrix) : *matrix;
        buffer_share(matrix->local.buffer);
        shape->type = matrix_type(*matrix);
        shape->rows = matrix->rows;
        shape->columns = matrix->columns;
        return;
    }
    if (shape->dimensions == 0)
        shape->rows = shape->columns = 1;
    const Index count = shape->rows * shape->columns;
    void *values = allocate(cx->fault, count, type_size(shape->type));
    if (values && count > 0)
        memcpy(values, dataset->values, (size_t)count * type_size(shape->type));
    item->host = host_matrix_whole(values, shape->type, shape->rows, shape->columns);
}

static Status require_space(Context *cx, Sink *sink, ScalarType type, Index entries)
{
    return sink_require_space(cx, ((Kept *)sink)->also, type, entries);
}

static Status take_over(Context *cx, Sink *sink, const Dataset *datasets, int count, const Facts *facts)
{
    Kept *kept = (Kept *)sink;
    if (kept->also)
        TRY(kept->also->kind->write(cx, kept->also, datasets, count, facts));
    for (int i = 0; i < count; i++)
        if (datasets[i].matrix && datasets[i].matrix->slabs)
            TRY(matrix_settle(cx, *datasets[i].matrix, PART_ALL));
    forget(kept);
    for (; kept->count < count && kept->count < ITEM_LIMIT; kept->count++)
        keep(cx, &datasets[kept->count], &kept->items[kept->count]);
    kept->facts = *facts;
    return agree(cx);
}

static void close_sink(Sink *sink)
{
    sink_close(((Kept *)sink)->also);
    ((Kept *)sink)->also = NULL;
}

static Sink *output(Sink *sink)
{
    return sink_output(((Kept *)sink)->also);
}

static void keep_formula(Fault *fault, Sink *sink, const char *dataset, Source *formula)
{
    Kept *kept = (Kept *)sink;
    const SourceInfo *info = &formula->info;
    forget(kept);
    Item *item = &kept->items[kept->count++];
    keep_shape(fault,
               &(Dataset){.name = dataset,
                          .dimensions = 2,
                          .type = info->type,
                          .rows = info->rows,
                          .columns = info->columns,
                          .labels = info->labels},
               item);
    item->formula = formula;
}

void kept_foresee(Context *cx, Kept *kept, DatasetShape shape, KeptHome home, Index block)
{
    Item *item = &kept->items[kept->count++];
    keep_shape(cx->fault,
               &(Dataset){shape.name, 2, .type = shape.type, .rows = shape.rows, .columns = shape.columns},
               item);
    item->is_foreseen = true;
    item->is_foreseen_formula = home == KEPT_AS_FORMULA;
    item->is_resident = home == KEPT_ON_DEVICES && shape.type != TYPE_INDEX;
    if (item->is_resident)
        item->matrix = matrix_create(cx, shape.type, shape.rows, shape.columns, block);
    else if (home == KEPT_IN_SLABS)
        item->matrix = matrix_create_out_of_core(cx, shape.type, shape.rows, shape.columns, block, false);
}

Sink *kept_sink(Kept *kept, Sink *also)
{
    static const SinkKind kind = {.require_space = require_space,
                                  .write = take_over,
                                  .close = close_sink,
                                  .output = output,
                                  .keep_formula = keep_formula};
    kept->sink.kind = &kind;
    kept->also = also;
    return &kept->sink;
}

void kept_note_origin(const Context *cx, Kept *kept, Index block)
{
    kept->recipe = cx->checkpoints.recipe;
    const uint64_t products = hash_number(hash_number(cx->checkpoints.fingerprint, cx->products.arithmetic),
                                          (uint64_t)cx->products.depth);
    kept->fingerprint = hash_number(products, (uint64_t)block);
}

bool kept_is_resident(const Kept *kept)
{
    bool is_resident = false;
    for (int i = 0; i < kept->count; i++)
        is_resident |= kept->items[i].is_resident;
    return is_resident;
}

Status kept_copy_to_host(Context *cx, Matrix A, HostMatrix *host)
{
    TRY(context_require_host(cx, (double)view_bytes(A.local)));
    *host = host_matrix_like(cx->fault, A);
    const Status status =
        agree(cx) == STATUS_OK ? host_matrix_store(cx, A, *host, all_indices(A)) : cx->fault->status;
    if (status != STATUS_OK) {
        free(host->values);
        host->values = NULL;
    }
    return status;
}

Status kept_move_item(Context *cx, Item *item)
{
    if (!item->is_resident)
        return STATUS_OK;
    if (!item->is_foreseen)
        TRY(kept_copy_to_host(cx, item->matrix, &item->host));
    buffer_destroy(item->matrix.local.buffer);
    item->matrix.local.buffer = NULL;
    item->is_resident = false;
    return STATUS_OK;
}

Status kept_move_to_host(Context *cx, Kept *kept)
{
    for (int i = 0; i < kept->count; i++)
        TRY(kept_move_item(cx, &kept->items[i]));
    return STATUS_OK;
}

const Dataset *kept_dataset(const Kept *kept, int number)
{
    return number >= 0 && number < kept->count ? &kept->items[number].shape : NULL;
}

/* The item's matrix, for a moment; destroy it. */
static Status bring_back(Context *cx, const Item *item, Matrix *A)
{
    if (item->formula) {
        *A = matrix_create_out_of_core(cx, item->shape.type, item->shape.rows, item->shape.columns,
                                       FORMULA_BLOCK, false);
        TRY(agree(cx));
        return source_load(cx, item->formula, false, *A);
    }
    if (item->matrix.slabs) {
        *A = out_of_core_duplicate(cx, item->matrix);
        return agree(cx);
    }
    *A = item->matrix;
    if (item->is_resident) {
        buffer_share(A->local.buffer);
        return STATUS_OK;
    }
    *A = (A->is_distributed_by_columns ? matrix_create_by_columns : matrix_create)(
        cx, matrix_type(*A), A->rows, A->columns, A->layout.block);
    return host_matrix_load(cx, item->host, *A, all_indices(*A));
}

Status kept_store(Context *cx, const Kept *kept, int number, HostMatrix to)
{
    const Item *item = &kept->items[number];
    if (item->host.is_replicated) {
        host_matrix_copy(cx->fault, item->host, to);
        return agree(cx);
    }
    Matrix A;
    if (bring_back(cx, item, &A) == STATUS_OK)
        host_matrix_store(cx, A, to, all_indices(A));
    matrix_destroy(&A);
    return agree(cx);
}

Status kept_deliver(Context *cx, const Kept *kept, Sink *sink)
{
    Dataset datasets[ITEM_LIMIT];
    Matrix matrices[ITEM_LIMIT] = {0};
    Status status = STATUS_OK;
    for (int i = 0; i < kept->count && status == STATUS_OK; i++) {
        const Item *item = &kept->items[i];
        datasets[i] = item->shape;
        if (item->host.is_replicated) {
            datasets[i].values = item->host.values;
        } else {
            datasets[i].matrix = &matrices[i];
            status = bring_back(cx, item, &matrices[i]);
        }
    }
    if (status == STATUS_OK)
        status = sink->kind->write(cx, sink, datasets, kept->count, &kept->facts);
    for (int i = 0; i < kept->count; i++)
        matrix_destroy(&matrices[i]);
    return status;
}
