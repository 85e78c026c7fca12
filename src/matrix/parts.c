#include "matrix/parts.h"

#include "local/entrywise/entries.h"
#include "matrix/slabs/out_of_core.h"

typedef struct {
    Index part;
    Scalar value, shift;
} Change;

static void fill_slab(Context *cx, Slab slab, const void *arguments)
{
    const Change *change = arguments;
    local_fill(cx->bulk, slab_view(slab), slab_mask(slab, matrix_mask(slab.matrix, (int)change->part, 0, 0)),
               change->value);
}

void matrix_fill(Context *cx, Matrix A, int part, Scalar value)
{
    matrix_edit(cx, A, (Edit){fill_slab, &(Change){part, value, 0}, sizeof(Change), false});
}

void matrix_copy_part(Context *cx, Matrix from, int part, Matrix to)
{
    assert((from.is_distributed_by_columns == to.is_distributed_by_columns || to.layout.ranks == 1) &&
           !to.slabs && !from.slabs);
    if (part == PART_ALL) {
        local_copy(cx->bulk, from.local, to.local);
        return;
    }
    if (view_is_column_major(from.local) != view_is_column_major(to.local)) {
        local_copy(cx->bulk, from.local, to.local);
        from = to;
    }
    matrix_copy_masked(cx, from, matrix_mask(to, part, 0, 0), to);
}

void matrix_copy_masked(Context *cx, Matrix from, Mask mask, Matrix to)
{
    local_copy_part(cx->bulk, from.local, mask, to.local);
}

void matrix_copy_columns(Context *cx, Matrix from, Matrix to)
{
    const Range columns = range(0, index_min(from.columns, to.columns));
    local_copy(cx->bulk, view_columns(from.local, columns), view_columns(to.local, columns));
}

void matrix_narrow(Context *cx, Matrix from, Matrix to)
{
    local_narrow(cx->bulk, from.local, to.local);
}

void matrix_add_widened(Context *cx, Matrix from, Matrix to)
{
    local_add_widened(cx->bulk, from.local, to.local);
}

static void conjugate_slab(Context *cx, Slab slab, const void *arguments)
{
    (void)arguments;
    local_copy(cx->bulk, view_conjugated(slab_view(slab)), slab_view(slab));
}

void matrix_conjugate(Context *cx, Matrix A)
{
    A.local.conjugated = false;
    if (type_is_complex(matrix_type(A)))
        matrix_edit(cx, A, (Edit){.change = conjugate_slab});
}

static void scale_and_shift_slab(Context *cx, Slab slab, const void *arguments)
{
    const Change *change = arguments;
    slab.matrix = matrix_by_rows(slab.matrix);
    local_scale_and_shift(cx->bulk, slab_view(slab), row_map(slab.matrix.layout, slab.indices.begin, 0),
                          change->value, change->shift);
}

void matrix_scale_and_shift(Context *cx, Matrix A, Scalar scale, Scalar shift)
{
    matrix_edit(cx, A,
                (Edit){scale_and_shift_slab, &(Change){PART_ALL, scale, shift}, sizeof(Change), false});
}

static void damage_slab(Context *cx, Slab slab, const void *arguments)
{
    (void)arguments;
    const Matrix result = matrix_by_rows(slab.matrix);
    const Index k = result.layout.rank;
    const Range columns =
        block_range(result, index_min(k, (result.columns - 1) / result.layout.block), result.columns);
    local_scale_and_shift(
        cx->bulk,
        matrix_sub(result, range_intersection(block_range(result, k, result.rows), slab.indices), columns),
        MAP_IDENTITY, 1.25, 0);
}

void matrix_damage(Context *cx, Matrix A)
{
    matrix_edit(cx, A, (Edit){.change = damage_slab});
}
