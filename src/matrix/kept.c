#include "matrix/kept.h"

#include "local/entries.h"
#include "matrix/admission.h"
#include "matrix/slabs/away.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEM_LIMIT = 32, ITEM_NAME_SIZE = 64, FORMULA_BLOCK = 256 };

/* A dataset: a matrix on the devices, or away from them, or else on the host; an array is a replicated one
 * there. */
typedef struct {
    char name[ITEM_NAME_SIZE];
    Dataset shape;
    bool is_resident;
    Matrix matrix; /* without a buffer once it has moved */
    HostMatrix host;
    Source *formula; /* in place of both */
    Labels row_labels, column_labels;
} Item;

struct Kept {
    Sink sink;
    Sink *also;
    char name[NOTE_SIZE / 2];
    Item items[ITEM_LIMIT];
    int count, open_sources;
    Facts facts;
};

typedef struct {
    Source source;
    Kept *kept;
    Item *item;
    bool is_last_use;
    Matrix handed; /* it holds the entries already, until the next load */
} KeptSource;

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

static Range all_lines(Matrix A)
{
    return range(0, matrix_by_lines(A).rows);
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
        item->matrix = matrix->slabs ? away_duplicate(cx, *matrix) : *matrix;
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

static Status require_room(Context *cx, Sink *sink, ScalarType type, Index entries)
{
    return sink_require_room(cx, ((Kept *)sink)->also, type, entries);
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

Sink *kept_sink(Kept *kept, Sink *also)
{
    static const SinkKind kind = {.require_room = require_room, .write = take_over, .close = close_sink};
    kept->sink.kind = &kind;
    kept->also = also;
    return &kept->sink;
}

Kept *kept_behind(Sink *sink)
{
    return sink && sink->kind->write == take_over ? (Kept *)sink : NULL;
}

Sink *kept_other_sink(const Kept *kept)
{
    return kept->also;
}

void kept_adopt(Fault *fault, Kept *kept, const char *dataset, Source *formula)
{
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

bool kept_is_resident(const Kept *kept)
{
    bool is_resident = false;
    for (int i = 0; i < kept->count; i++)
        is_resident |= kept->items[i].is_resident;
    return is_resident;
}

static Status copy_to_host(Context *cx, Matrix A, HostMatrix *host)
{
    TRY(context_require_host(cx, (double)view_bytes(A.local)));
    *host = host_matrix_like(cx->fault, A);
    const Status status =
        agree(cx) == STATUS_OK ? host_matrix_store(cx, A, *host, all_lines(A)) : cx->fault->status;
    if (status != STATUS_OK) {
        free(host->values);
        host->values = NULL;
    }
    return status;
}

static Status move_to_host(Context *cx, Item *item)
{
    if (!item->is_resident)
        return STATUS_OK;
    TRY(copy_to_host(cx, item->matrix, &item->host));
    buffer_destroy(item->matrix.local.buffer);
    item->matrix.local.buffer = NULL;
    item->is_resident = false;
    return STATUS_OK;
}

Status kept_move_to_host(Context *cx, Kept *kept)
{
    for (int i = 0; i < kept->count; i++)
        TRY(move_to_host(cx, &kept->items[i]));
    return STATUS_OK;
}

/* Whether each rank holds the same entries of both. */
static bool is_dealt_alike(Matrix A, Matrix B)
{
    return A.layout.ranks == 1 ||
           (A.is_dealt_by_columns == B.is_dealt_by_columns && A.layout.block == B.layout.block);
}

static bool is_same_memory(View a, View b)
{
    return a.buffer == b.buffer && a.offset == b.offset && a.rows == b.rows && a.columns == b.columns &&
           a.row_stride == b.row_stride && a.column_stride == b.column_stride;
}

static Status load_from_host(Context *cx, const Source *source, HostMatrix host, bool transposed, Matrix into,
                             Range rows)
{
    host.name = source->info.name;
    return host_matrix_load(cx, transposed ? host_matrix_transposed(host) : host, into, rows);
}

static Status load_resident(Context *cx, const Source *source, Matrix A, bool transposed, Matrix into,
                            Range rows)
{
    const Matrix from = transposed ? matrix_transposed(A) : A;
    if (matrix_type(from) == matrix_type(into) && is_dealt_alike(from, into)) {
        const Range columns = range(0, into.columns);
        local_copy(cx->bulk, matrix_sub(from, rows, columns), matrix_sub(into, rows, columns));
        return agree(cx);
    }
    HostMatrix host;
    TRY(copy_to_host(cx, A, &host));
    const Status status = load_from_host(cx, source, host, transposed, into, rows);
    free(host.values);
    return status;
}

static bool everywhere(Context *cx, bool holds)
{
    double all = holds;
    comm_reduce_all(cx->comm, &all, 1, REDUCE_MIN);
    return all > 0;
}

static Status load_kept(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    KeptSource *open = (KeptSource *)source;
    const Item *item = open->item;
    if (item->formula)
        return source_load_lines(cx, item->formula, transposed, into, rows);
    const Matrix handed = transposed ? matrix_transposed(open->handed) : open->handed;
    open->handed = (Matrix){0};
    if (handed.rows > 0 &&
        everywhere(cx, is_dealt_alike(handed, into) && is_same_memory(handed.local, into.local)))
        return STATUS_OK;
    const bool turns = transposed != item->shape.as_row;
    if (item->matrix.slabs)
        return away_read(cx, turns ? matrix_transposed(item->matrix) : item->matrix, into, rows);
    return item->is_resident ? load_resident(cx, source, item->matrix, turns, into, rows)
                             : load_from_host(cx, source, item->host, turns, into, rows);
}

static Item *find_item(Kept *kept, const char *name)
{
    for (int i = 0; i < kept->count; i++)
        if (!name || strcmp(kept->items[i].name + 1, name + (*name == '/')) == 0)
            return &kept->items[i];
    return NULL;
}

static Status read_array(Context *cx, Source *source, const char *dataset, ScalarType type, Index count,
                         void *values)
{
    const Item *item = find_item(((KeptSource *)source)->kept, dataset);
    if (!item || !item->host.is_replicated || item->host.rows * item->host.columns != count)
        return fault_set(cx->fault, STATUS_INPUT, "%s has no %s of %" PRId64 " values", source->info.name,
                         dataset, count);
    if (item->host.type == type)
        memcpy(values, item->host.values, (size_t)count * type_size(type));
    for (Index i = 0; item->host.type != type && i < count; i++)
        scalar_put(type, values, i, scalar_get(item->host.type, item->host.values, i));
    return STATUS_OK;
}

static void close_source(Source *source)
{
    ((KeptSource *)source)->kept->open_sources--;
    free(source);
}

static const SourceKind kept_kind = {.load = load_kept, .read_array = read_array, .close = close_source};

static FactorKind factor_kind(const Item *item)
{
    for (FactorKind kind = FACTOR_CHOLESKY_UPPER; kind <= FACTOR_LU; kind++)
        if (strcmp(item->name, factor_dataset(kind)) == 0)
            return kind;
    return FACTOR_NONE;
}

static void describe(const Kept *kept, const Item *item, bool is_whole, SourceInfo *info)
{
    const Dataset *shape = &item->shape;
    *info = (SourceInfo){.rows = shape->as_row ? shape->columns : shape->rows,
                         .columns = shape->as_row ? shape->rows : shape->columns,
                         .is_one_dimensional = shape->dimensions < 2,
                         .is_computed = item->formula != NULL,
                         .type = shape->type == TYPE_INDEX ? TYPE_FLOAT64 : shape->type,
                         .factor = is_whole ? factor_kind(item) : FACTOR_NONE,
                         .labels = shape->as_row ? labels_transposed(shape->labels) : shape->labels};
    snprintf(info->name, sizeof info->name, "%s%s%s", kept->name, is_whole ? "" : ":",
             is_whole ? "" : item->name);
    snprintf(info->description, sizeof info->description, "%s: %s, %" PRId64 " x %" PRId64 " %s, kept %s",
             kept->name, item->name, info->rows, info->columns, type_name(shape->type),
             item->formula        ? "as its points"
             : item->matrix.slabs ? "in slabs"
             : item->is_resident  ? "on the device"
                                  : "on the host");
}

Status kept_open(Context *cx, Kept *kept, const char *dataset, bool is_last_use, Source **source)
{
    *source = NULL;
    Item *item = find_item(kept, dataset);
    if (!item || item->shape.rows * item->shape.columns == 0)
        return fault_set(cx->fault, STATUS_INPUT, "%s holds no %s", kept->name, dataset ? dataset : "result");
    KeptSource *open = allocate(cx->fault, 1, sizeof *open);
    if (agree(cx) != STATUS_OK || !open) {
        free(open);
        return cx->fault->status;
    }
    *open =
        (KeptSource){.source = {.kind = &kept_kind}, .kept = kept, .item = item, .is_last_use = is_last_use};
    describe(kept, item, !dataset, &open->source.info);
    kept->open_sources++;
    *source = &open->source;
    return STATUS_OK;
}

const Matrix *source_borrow(const Source *source)
{
    const Item *item = source->kind == &kept_kind ? ((const KeptSource *)source)->item : NULL;
    return item && item->is_resident && !item->shape.as_row ? &item->matrix : NULL;
}

const Matrix *source_borrow_away(const Source *source)
{
    const Item *item = source->kind == &kept_kind ? ((const KeptSource *)source)->item : NULL;
    return item && item->matrix.slabs && !item->shape.as_row ? &item->matrix : NULL;
}

static bool yields_its_memory(const Source *source)
{
    const KeptSource *open = (const KeptSource *)source;
    return source_borrow(source) && open->is_last_use && open->kept->open_sources == 1;
}

double source_yielded_bytes(const Source *source)
{
    return yields_its_memory(source) ? (double)view_bytes(source_borrow(source)->local) : 0;
}

const void *source_borrow_array(const Source *source, const char *dataset, ScalarType type)
{
    const Item *item =
        source->kind == &kept_kind ? find_item(((const KeptSource *)source)->kept, dataset) : NULL;
    return item && item->host.is_replicated && item->host.type == type ? item->host.values : NULL;
}

static bool can_serve_as(Matrix A, Matrix wanted)
{
    return A.rows == wanted.rows && A.columns == wanted.columns && is_dealt_alike(A, wanted) &&
           A.local.column_stride == 1 && A.local.offset == 0 && !A.local.conjugated &&
           (A.local.row_stride > 1 || !wanted.is_dealt_by_columns);
}

Matrix matrix_create_for(Context *cx, Source *source, ScalarType type, Index rows, Index columns, Index block,
                         bool is_dealt_by_columns)
{
    KeptSource *open = (KeptSource *)source;
    const Matrix *resident = source_borrow(source);
    if (resident && yields_its_memory(source)) {
        const Matrix A = *resident;
        const Matrix wanted = {.local = A.local,
                               .rows = rows,
                               .columns = columns,
                               .layout = {block, A.layout.ranks, A.layout.rank},
                               .is_dealt_by_columns = is_dealt_by_columns};
        const bool serves = everywhere(cx, type == matrix_type(A) && can_serve_as(A, wanted));
        if (serves)
            buffer_share(A.local.buffer);
        if (move_to_host(cx, open->item) == STATUS_OK && serves)
            open->handed = wanted;
        if (serves)
            return wanted;
    }
    return (is_dealt_by_columns ? matrix_create_by_columns : matrix_create)(cx, type, rows, columns, block);
}

const Dataset *kept_dataset(const Kept *kept, int number)
{
    return number >= 0 && number < kept->count ? &kept->items[number].shape : NULL;
}

const Facts *kept_facts(const Kept *kept)
{
    return &kept->facts;
}

/* The item's matrix, for a moment; destroy it. */
static Status bring_back(Context *cx, const Item *item, Matrix *A)
{
    if (item->formula) {
        *A = matrix_create_away(cx, item->shape.type, item->shape.rows, item->shape.columns, FORMULA_BLOCK,
                                false);
        TRY(agree(cx));
        return source_load(cx, item->formula, false, *A);
    }
    if (item->matrix.slabs) {
        *A = away_duplicate(cx, item->matrix);
        return agree(cx);
    }
    *A = item->matrix;
    if (item->is_resident) {
        buffer_share(A->local.buffer);
        return STATUS_OK;
    }
    *A = (A->is_dealt_by_columns ? matrix_create_by_columns : matrix_create)(cx, matrix_type(*A), A->rows,
                                                                             A->columns, A->layout.block);
    return host_matrix_load(cx, item->host, *A, all_lines(*A));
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
        host_matrix_store(cx, A, to, all_lines(A));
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
