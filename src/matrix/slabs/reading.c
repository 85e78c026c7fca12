/* Bringing slabs of an out-of-core matrix to the devices. */
#include "matrix/slabs/internal.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "matrix/host/host_matrix.h"
#include "matrix/vectors.h"

#include <stdlib.h>

static Status read_edited(Context *cx, Slabs *slabs, int edit_count, Slab into, Conversion conversion);

static Matrix as_edited(const NotedEdit *noted, Matrix A)
{
    A.local.conjugated = noted->is_conjugated;
    return noted->is_transposed ? matrix_transposed(A) : A;
}

/* The mirror image of a slab of rows is the same slab of columns, and the reverse. */
static void mirror_slab(Context *cx, Slabs *slabs, int number, Slab slab)
{
    const NotedEdit *noted = &slabs->edits[number];
    const Matrix A = slab.matrix, other = matrix_transposed(A), by_rows = matrix_by_rows(A);
    Workspace work = workspace_on(cx->device);
    const View allowance = noted->edit.bytes ? weights_upload(cx, &work, matrix_type(A), LAYOUT_WHOLE,
                                                              noted->edit.arguments, A.rows)
                                             : NO_VIEW;
    const View mark = mark_take(cx->bulk, &work);
    const Matrix shape = matrix_shape(cx, matrix_type(A), A.rows, A.rows, A.layout.block,
                                      !view_is_column_major(by_rows.local));
    const Index count =
        extent_that_fits(shape, fmin(context_free_bytes(cx) / 2, context_largest_buffer(cx)), A.layout.block);
    const View workspace = slab_workspace(&work, shape, index_min(count, by_rows.local.rows));
    Status status = STATUS_OK;
    for (Range piece = range(0, slab.indices.begin); piece.end < slab.indices.end && status == STATUS_OK;) {
        piece = range(piece.end, index_min(piece.end + count * A.layout.ranks, slab.indices.end));
        const Slab image = slab_in(workspace, other, piece);
        status = read_edited(cx, slabs, number, image, (Conversion){0});
        const Slab to = {A, piece};
        const Patch patch = {slab_view(to), row_map(matrix_row_layout(A), slab_rows(to).begin, 0),
                             row_map(matrix_column_layout(A), slab_columns(to).begin, 0)};
        local_mirror(cx->bulk, slab_view(image), patch, !noted->is_transposed, allowance, mark);
    }
    const Index gap = noted->edit.bytes ? first_of_any_rank(cx, LAYOUT_WHOLE, mark_read(cx->bulk, mark)) : -1;
    if (gap >= 0)
        slabs->first_gap = index_min(slabs->first_gap, gap);
    workspace_release(&work);
}

static bool reorders(const Slabs *slabs, int edit_count)
{
    for (int i = 0; i < edit_count; i++)
        if (slabs->edits[i].edit.reorders)
            return true;
    return false;
}

Status slabs_load(Context *cx, Slabs *slabs, int edit_count, Slab into, Wanted wanted)
{
    if (reorders(slabs, edit_count))
        wanted = (Wanted){PART_ALL, {0, slabs->by_rows.columns}};
    if (slabs->source)
        TRY(source_load_part(cx, slabs->source, slabs->is_source_transposed, into.matrix, into.indices));
    else if (slabs->backing)
        backing_read(cx, slabs->backing, into, wanted.part, wanted.across);
    TRY(agree(cx));
    for (int i = 0; i < edit_count; i++) {
        const NotedEdit *noted = &slabs->edits[i];
        if (noted->edit.change)
            noted->edit.change(cx, (Slab){as_edited(noted, into.matrix), into.indices},
                               noted->edit.arguments);
        else
            mirror_slab(cx, slabs, i, into);
    }
    return agree(cx);
}

/* The wanted entries are gathered in host memory, from every slab that has a part of them. */
static Status read_through_host(Context *cx, Slabs *slabs, int edit_count, Slab into, Conversion conversion)
{
    const View own = slab_view(into);
    TRY(context_require_host(cx, (double)view_bytes(own)));
    Matrix held = into.matrix;
    held.local = own;
    HostMatrix host = host_matrix_like(cx->fault, held);
    host.held_rows.span = slab_rows(into);
    host.held_columns.span = slab_columns(into);
    host.intake = conversion.intake;
    host.is_transposed = conversion.is_transposed;
    Matrix from = slabs->by_rows;
    from.slabs = slabs;
    SlabIterator iterator = slab_iterator(cx, from);
    iterator.edit_count = edit_count;
    iterator.rows = slab_rows(into);
    iterator.columns = slab_columns(into);
    while (slab_next(&iterator))
        host_matrix_store(cx, iterator.slab.matrix, host, iterator.slab.indices);
    host.intake = NULL;
    if (agree(cx) == STATUS_OK)
        host_matrix_load(cx, host, into.matrix, into.indices);
    free(host.values);
    return agree(cx);
}

static Status read_edited(Context *cx, Slabs *slabs, int edit_count, Slab into, Conversion conversion)
{
    const Matrix A = slabs->by_rows, B = into.matrix;
    const bool is_alike = !B.is_distributed_by_columns &&
                          (B.layout.ranks == 1 || B.layout.block == A.layout.block) &&
                          view_is_column_major(B.local) == view_is_column_major(A.local);
    const bool is_direct =
        matrix_type(B) == matrix_type(A) && (is_alike || (!slabs->backing && !reorders(slabs, edit_count)));
    return is_direct ? slabs_load(cx, slabs, edit_count, into, (Wanted){PART_ALL, {0, A.columns}})
                     : read_through_host(cx, slabs, edit_count, into, conversion);
}

Status out_of_core_convert(Context *cx, Matrix from, Matrix into, Range indices, Conversion conversion)
{
    const Slab slab = {from.is_distributed_by_columns ? matrix_transposed(into) : into, indices};
    conversion.is_transposed ^= from.is_distributed_by_columns;
    TRY(read_edited(cx, from.slabs, from.slabs->edit_count, slab, conversion));
    if (from.local.conjugated)
        local_copy(cx->bulk, view_conjugated(slab_view(slab)), slab_view(slab));
    return agree(cx);
}

static Status load_from_matrix(Context *cx, Source *source, bool transposed, Matrix into, Range rows)
{
    const Matrix A = ((const MatrixSource *)source)->matrix;
    return out_of_core_read(cx, transposed ? matrix_transposed(A) : A, into, rows);
}

MatrixSource matrix_as_source(Matrix A)
{
    static const SourceKind kind = {.load = load_from_matrix};
    return (MatrixSource){
        {.kind = &kind, .info = {.rows = A.rows, .columns = A.columns, .type = matrix_type(A)}}, A};
}
