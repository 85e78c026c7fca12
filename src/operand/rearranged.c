#include "operand/rearranged.h"

#include "local/entrywise/entries.h"
#include "matrix/host/host_matrix.h"
#include "matrix/parts.h"
#include "matrix/permute.h"
#include "matrix/slabs/out_of_core.h"
#include "runtime/admission.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Source source;
    Source *original;
    Index *order; /* of a reordered one */
    int part;     /* of a triangle */
    Labels row_labels;
    HostMatrix copy; /* in the new order, once a narrow one has been asked for some of its rows */
} Rearranged;

static Status load_transposed(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    return source_load_part(cx, ((Rearranged *)source)->original, !transposed, into, rows);
}

static Status load_conjugated(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    TRY(source_load_part(cx, ((Rearranged *)source)->original, transposed, into, rows));
    const View loaded = slab_view((Slab){into, rows});
    if (type_is_complex(loaded.type))
        local_copy(cx->bulk, view_conjugated(loaded), loaded);
    return agree(cx);
}

static Status load_triangle(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    const Rearranged *self = (const Rearranged *)source;
    TRY(source_load_part(cx, self->original, transposed, into, rows));
    const Slab slab = {into, rows};
    const int outside = (self->part & PART_ABOVE) == (transposed ? PART_ABOVE : 0) ? PART_ABOVE : PART_BELOW;
    local_fill(cx->bulk, slab_view(slab), slab_mask(slab, matrix_mask(into, outside, 0, 0)), 0);
    if (self->part & PART_UNIT)
        local_fill(cx->bulk, slab_view(slab), slab_mask(slab, matrix_mask(into, PART_DIAGONAL, 0, 0)), 1);
    return agree(cx);
}

static Status load_all_rows(Context *cx, const Rearranged *self, Matrix into)
{
    TRY(source_load_part(cx, self->original, false, into, range(0, into.rows)));
    return matrix_permute_rows(cx, into, self->order);
}

static Status copy_to_host(Context *cx, Rearranged *self, Matrix like)
{
    const ScalarType type = matrix_type(like);
    const size_t row_bytes = (size_t)like.columns * type_size(type);
    TRY(context_require_host(cx, 2 * (double)like.rows * (double)row_bytes));
    Matrix original = matrix_create_out_of_core(cx, type, like.rows, like.columns, like.layout.block, false);
    char *stored = allocate(cx->fault, like.rows, row_bytes),
         *ordered = allocate(cx->fault, like.rows, row_bytes);
    const HostMatrix host = host_matrix_whole(stored, type, like.rows, like.columns);
    const bool is_read = agree(cx) == STATUS_OK &&
                         source_load(cx, self->original, false, original) == STATUS_OK &&
                         host_matrix_store(cx, original, host, range(0, like.rows)) == STATUS_OK;
    for (Index i = 0; is_read && stored && ordered && i < like.rows; i++)
        memcpy(ordered + (size_t)i * row_bytes, stored + (size_t)self->order[i] * row_bytes, row_bytes);
    matrix_destroy(&original);
    free(stored);
    free(self->copy.values);
    self->copy = host_matrix_whole(ordered, type, like.rows, like.columns);
    return agree(cx);
}

static Status load_reordered(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    Rearranged *self = (Rearranged *)source;
    if (transposed) {
        TRY(source_load_part(cx, self->original, true, into, rows));
        view_permute_rows(cx, view_transposed(matrix_sub(into, rows, range(0, into.columns))), self->order,
                          into.layout.block);
        return agree(cx);
    }
    if (range_size(rows) == into.rows)
        return load_all_rows(cx, self, into);
    if (into.columns <= into.layout.block) { /* one block of its columns would be all of it */
        /* Each pass copies anew, as the intake may have changed. */
        if (rows.begin == 0 || !self->copy.values || self->copy.type != matrix_type(into))
            TRY(copy_to_host(cx, self, into));
        return host_matrix_load(cx, self->copy, into, rows);
    }
    /* A few rows may come from anywhere in the original, whose columns have them all. */
    Matrix whole =
        matrix_create_out_of_core(cx, matrix_type(into), into.rows, into.columns, into.layout.block, true);
    if (agree(cx) == STATUS_OK && source_load(cx, self->original, false, whole) == STATUS_OK &&
        matrix_permute_rows(cx, whole, self->order) == STATUS_OK)
        out_of_core_read(cx, whole, into, rows);
    matrix_destroy(&whole);
    return agree(cx);
}

static void close_rearranged(Source *source)
{
    Rearranged *self = (Rearranged *)source;
    free(self->order);
    free(self->copy.values);
    labels_destroy(&self->row_labels);
    free(self);
}

static Rearranged *wrap(Fault *fault, const SourceKind *kind, Source *original)
{
    Rearranged *self = allocate(fault, 1, sizeof *self);
    if (self)
        *self = (Rearranged){.source = {.kind = kind, .info = original->info}, .original = original};
    return self;
}

Source *source_transposed(Fault *fault, Source *original)
{
    static const SourceKind kind = {.load = load_transposed, .close = close_rearranged};
    Rearranged *self = wrap(fault, &kind, original);
    if (!self)
        return NULL;
    SourceInfo *info = &self->source.info;
    info->rows = original->info.columns;
    info->columns = original->info.rows;
    info->is_one_dimensional = false;
    info->advice.first_numbers = NULL;
    info->labels = labels_transposed(original->info.labels);
    info->row_places = original->info.column_places;
    info->column_places = original->info.row_places;
    return &self->source;
}

Source *source_conjugated(Fault *fault, Source *original)
{
    static const SourceKind kind = {.load = load_conjugated, .close = close_rearranged};
    Rearranged *self = wrap(fault, &kind, original);
    return self ? &self->source : NULL;
}

Source *source_triangle(Fault *fault, Source *original, int part)
{
    static const SourceKind kind = {.load = load_triangle, .close = close_rearranged};
    Rearranged *self = wrap(fault, &kind, original);
    if (!self)
        return NULL;
    self->part = part;
    if (part & PART_UNIT) /* the ones would replace what it adds to the diagonal */
        self->source.info.intake = NULL;
    return &self->source;
}

Source *source_reordered(Fault *fault, Source *original, const Index *order)
{
    static const SourceKind kind = {.load = load_reordered, .close = close_rearranged};
    Rearranged *self = wrap(fault, &kind, original);
    if (!self)
        return NULL;
    const Index count = original->info.rows;
    self->order = allocate(fault, count, sizeof *order);
    self->row_labels = labels_copy(fault, original->info.labels.rows, order);
    if (faulted(fault)) {
        close_rearranged(&self->source);
        return NULL;
    }
    memcpy(self->order, order, (size_t)count * sizeof *order);
    self->source.info.row_places = self->order;
    self->source.info.labels = axis_labels(&self->row_labels, original->info.labels.columns);
    return &self->source;
}
