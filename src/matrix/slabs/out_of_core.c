#include "matrix/slabs/internal.h"

#include <stdlib.h>
#include <string.h>

Matrix matrix_create_out_of_core(Context *cx, ScalarType type, Index rows, Index columns, Index block,
                                 bool is_distributed_by_columns)
{
    Matrix A = matrix_shape(cx, type, rows, columns, block, is_distributed_by_columns);
    Slabs *slabs = allocate(cx->fault, 1, sizeof *slabs);
    if (slabs)
        slabs->by_rows = matrix_by_rows(A);
    A.slabs = slabs;
    return A;
}

void slabs_clear(Slabs *slabs)
{
    for (int i = 0; i < slabs->edit_count; i++)
        free((void *)slabs->edits[i].edit.arguments);
    free(slabs->edits);
    backing_release(slabs->backing);
    *slabs = (Slabs){.by_rows = slabs->by_rows};
}

void slabs_destroy(Slabs *slabs)
{
    if (slabs)
        slabs_clear(slabs);
    free(slabs);
}

void slabs_follow(Slabs *slabs, Source *source, bool transposed)
{
    slabs_clear(slabs);
    slabs->source = source;
    slabs->is_source_transposed = transposed;
}

static void note_edit(Context *cx, Slabs *slabs, NotedEdit noted)
{
    NotedEdit *edits = allocate(cx->fault, slabs->edit_count + 1, sizeof *edits);
    void *arguments = allocate(cx->fault, 1, noted.edit.bytes + 1);
    if (!edits || !arguments) {
        free(edits);
        free(arguments);
        return;
    }
    if (noted.edit.bytes > 0)
        memcpy(arguments, noted.edit.arguments, noted.edit.bytes);
    noted.edit.arguments = arguments;
    for (int i = 0; i < slabs->edit_count; i++)
        edits[i] = slabs->edits[i];
    free(slabs->edits);
    slabs->edits = edits;
    edits[slabs->edit_count++] = noted;
}

void matrix_edit(Context *cx, Matrix A, Edit edit)
{
    if (A.slabs)
        note_edit(cx, A.slabs, (NotedEdit){edit, A.is_distributed_by_columns, A.local.conjugated});
    else if (!faulted(cx->fault))
        edit.change(cx, slab_of_all(A), edit.arguments);
}

Matrix out_of_core_duplicate(Context *cx, Matrix A)
{
    const Slabs *original = A.slabs;
    A.slabs = allocate(cx->fault, 1, sizeof *A.slabs);
    if (!A.slabs)
        return A;
    *A.slabs = (Slabs){.by_rows = original->by_rows,
                       .source = original->source,
                       .is_source_transposed = original->is_source_transposed,
                       .backing = backing_share(original->backing)};
    for (int i = 0; i < original->edit_count; i++)
        note_edit(cx, A.slabs, original->edits[i]);
    return A;
}

Index out_of_core_mirror(Context *cx, Matrix A, const double *allowance)
{
    const Edit mirror = {.arguments = allowance, .bytes = allowance ? (size_t)A.rows * sizeof *allowance : 0};
    note_edit(cx, A.slabs, (NotedEdit){mirror, A.is_distributed_by_columns, false});
    if (!allowance)
        return -1;
    A.slabs->first_gap = A.rows;
    for (SlabIterator iterator = slab_iterator(cx, A); slab_next(&iterator);)
        continue;
    return A.slabs->first_gap < A.rows && !faulted(cx->fault) ? A.slabs->first_gap : -1;
}

bool slabs_are_mirrored(const Slabs *slabs)
{
    for (int i = 0; i < slabs->edit_count; i++)
        if (!slabs->edits[i].edit.change)
            return true;
    return false;
}

uint64_t out_of_core_key(Matrix A)
{
    const Slabs *slabs = A.slabs;
    if (!slabs)
        return 0;
    A = slabs->by_rows;
    const Index shape[] = {A.rows,
                           A.columns,
                           matrix_type(A),
                           view_is_column_major(A.local),
                           slabs->is_source_transposed,
                           slabs->backing ? (Index)backing_key(slabs->backing) : 0};
    uint64_t key = hash_text(HASH_START, slabs->source ? slabs->source->info.name : "");
    for (size_t i = 0; i < COUNT_OF(shape); i++)
        key = hash_number(key, (uint64_t)shape[i]);
    for (int i = 0; i < slabs->edit_count; i++)
        key = hash_bytes(key, slabs->edits[i].edit.arguments, slabs->edits[i].edit.bytes);
    return key;
}

void out_of_core_retain(Context *cx, Matrix A, int part, double reserve)
{
    const Matrix all = A.slabs->by_rows;
    /* A slab of one block is read as fast as a large one. */
    const double bytes = context_free_bytes(cx) - reserve -
                         slab_bytes(matrix_type(all), all.rows, all.columns, all.layout.block);
    const Mask mask = A.is_distributed_by_columns ? mask_transposed(MASK_OF(part)) : MASK_OF(part);
    if (A.slabs->backing)
        backing_retain(cx, A.slabs->backing, mask.part & PART_ALL, bytes);
}

void out_of_core_release(Matrix A)
{
    if (A.slabs && A.slabs->backing)
        backing_let_go(A.slabs->backing);
}

void out_of_core_reorder_block(Matrix A, Index block, Index *order)
{
    backing_reorder(A.slabs->backing, block, order);
}
