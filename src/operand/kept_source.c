/* A kept result as an operand: loaded, lent, or at its last use handed over. */
#include "operand/kept_item.h"

#include "base/hash.h"
#include "local/entrywise/entries.h"
#include "matrix/slabs/out_of_core.h"
#include "operand/factor_format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Source source;
    Kept *kept;
    Item *item;
    bool is_last_use;
    Matrix handed; /* it holds the entries already, until the next load */
    Intake intake;
} KeptSource;

/* Whether each rank holds the same entries of both. */
static bool is_distributed_alike(Matrix A, Matrix B)
{
    return A.layout.ranks == 1 ||
           (A.is_distributed_by_columns == B.is_distributed_by_columns && A.layout.block == B.layout.block);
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
    host.intake = source->info.intake;
    host.is_transposed = ((const KeptSource *)source)->item->shape.as_row;
    return host_matrix_load(cx, transposed ? host_matrix_transposed(host) : host, into, rows);
}

static Status load_resident(Context *cx, const Source *source, Matrix A, bool transposed, Matrix into,
                            Range rows)
{
    const Matrix from = transposed ? matrix_transposed(A) : A;
    if (matrix_type(from) == matrix_type(into) && is_distributed_alike(from, into)) {
        const Range columns = range(0, into.columns);
        local_copy(cx->bulk, matrix_sub(from, rows, columns), matrix_sub(into, rows, columns));
        return agree(cx);
    }
    HostMatrix host;
    TRY(kept_copy_to_host(cx, A, &host));
    const Status status = load_from_host(cx, source, host, transposed, into, rows);
    free(host.values);
    return status;
}

static bool everywhere(Context *cx, bool holds)
{
    return !comm_any(cx->comm, !holds);
}

static Status load_kept(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    KeptSource *open = (KeptSource *)source;
    const Item *item = open->item;
    if (item->is_foreseen) {
        local_fill(cx->bulk, matrix_sub(into, rows, range(0, into.columns)), MASK_ALL, 0);
        return agree(cx);
    }
    if (item->formula)
        return source_load_part(cx, item->formula, transposed, into, rows);
    const Matrix handed = transposed ? matrix_transposed(open->handed) : open->handed;
    open->handed = (Matrix){0};
    if (handed.rows > 0 &&
        everywhere(cx, is_distributed_alike(handed, into) && is_same_memory(handed.local, into.local)))
        return STATUS_OK;
    const bool turns = transposed != item->shape.as_row;
    if (item->matrix.slabs)
        return out_of_core_convert(cx, turns ? matrix_transposed(item->matrix) : item->matrix, into, rows,
                                   (Conversion){source->info.intake, transposed});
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

bool kept_holds(Kept *kept, const char *dataset)
{
    return kept && find_item(kept, dataset);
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
    intake_clear(&((KeptSource *)source)->intake);
    free(source);
}

static bool has_dataset(const Source *source, const char *dataset)
{
    return find_item(((const KeptSource *)source)->kept, dataset) != NULL;
}

static Status open_dataset(Context *cx, Source *source, const char *dataset, Source **opened)
{
    return kept_open(cx, ((KeptSource *)source)->kept, dataset, false, opened);
}

static const Matrix *borrow(const Source *source)
{
    const Item *item = ((const KeptSource *)source)->item;
    return (item->is_resident || item->matrix.slabs) && !item->shape.as_row ? &item->matrix : NULL;
}

static const void *borrow_array(const Source *source, const char *dataset, ScalarType type)
{
    const Item *item = find_item(((const KeptSource *)source)->kept, dataset);
    return item && item->host.is_replicated && item->host.type == type ? item->host.values : NULL;
}

static bool is_yielding(const KeptSource *open)
{
    return open->item->is_resident && !open->item->shape.as_row && open->is_last_use &&
           open->kept->open_sources == 1;
}

static double yielded_bytes(const Source *source)
{
    const KeptSource *open = (const KeptSource *)source;
    return is_yielding(open) ? (double)view_bytes(open->item->matrix.local) : 0;
}

static bool can_serve_as(Matrix A, Matrix wanted)
{
    return matrix_type(A) == matrix_type(wanted) && A.rows == wanted.rows && A.columns == wanted.columns &&
           is_distributed_alike(A, wanted) && A.local.column_stride == 1 && A.local.offset == 0 &&
           !A.local.conjugated && (A.local.row_stride > 1 || !wanted.is_distributed_by_columns);
}

/* The entries first move to the host, where retries find them. */
static bool yield(Context *cx, Source *source, Matrix *shape)
{
    KeptSource *open = (KeptSource *)source;
    if (!is_yielding(open))
        return false;
    const Matrix A = open->item->matrix;
    const bool serves = everywhere(cx, can_serve_as(A, *shape));
    if (serves) {
        buffer_share(A.local.buffer);
        shape->local = A.local;
    }
    if (kept_move_item(cx, open->item) == STATUS_OK && serves)
        open->handed = *shape;
    return serves;
}

static const SourceKind kept_kind = {.load = load_kept,
                                     .has_dataset = has_dataset,
                                     .open_dataset = open_dataset,
                                     .read_array = read_array,
                                     .close = close_source,
                                     .borrow = borrow,
                                     .borrow_array = borrow_array,
                                     .yielded_bytes = yielded_bytes,
                                     .yield = yield};

static void describe(const Kept *kept, const Item *item, bool is_whole, SourceInfo *info)
{
    const Dataset *shape = &item->shape;
    const FactorFormat *format = factor_format(item->name);
    *info = (SourceInfo){.rows = shape->as_row ? shape->columns : shape->rows,
                         .columns = shape->as_row ? shape->rows : shape->columns,
                         .is_one_dimensional = shape->dimensions < 2,
                         .is_computed = item->formula || item->is_foreseen_formula,
                         .is_foreseen = item->is_foreseen,
                         .type = shape->type == TYPE_INDEX ? TYPE_FLOAT64 : shape->type,
                         .factor = is_whole ? format : NULL,
                         .labels = shape->as_row ? labels_transposed(shape->labels) : shape->labels};
    if (!is_whole && format && format->is_permuted) /* they are A's, and these rows stand in another order */
        info->labels.rows = NULL;
    snprintf(info->name, sizeof info->name, "%s%s%s", kept->name, is_whole ? "" : ":",
             is_whole ? "" : item->name);
    snprintf(info->description, sizeof info->description, "%s: %s, %" PRId64 " x %" PRId64 " %s, %s",
             kept->name, item->name, info->rows, info->columns, type_name(shape->type),
             item->is_foreseen    ? "as planned"
             : item->formula      ? "kept as its points"
             : item->matrix.slabs ? "kept in slabs"
             : item->is_resident  ? "kept on the device"
                                  : "kept on the host");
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
    if (!item->formula && !(item->matrix.slabs && item->matrix.local.conjugated))
        open->source.info.intake = &open->intake;
    cx->checkpoints.recipe = hash_number(cx->checkpoints.recipe, kept->recipe);
    cx->checkpoints.fingerprint = hash_number(cx->checkpoints.fingerprint, kept->fingerprint);
    kept->open_sources++;
    *source = &open->source;
    return STATUS_OK;
}
