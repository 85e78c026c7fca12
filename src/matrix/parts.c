#include "matrix/parts.h"

#include "local/entries.h"

void matrix_fill(Context *cx, Matrix A, int part, Scalar value)
{
    local_fill(cx->bulk, A.local, matrix_mask(A, part, 0, 0), value);
}

void matrix_copy_part(Context *cx, Matrix from, int part, Matrix to)
{
    assert(from.is_dealt_by_columns == to.is_dealt_by_columns || to.layout.ranks == 1);
    if (part == PART_ALL) {
        local_copy(cx->bulk, from.local, to.local);
        return;
    }
    if (view_is_column_major(from.local) != view_is_column_major(to.local)) {
        local_copy(cx->bulk, from.local, to.local);
        from = to;
    }
    local_copy_part(cx->bulk, from.local, matrix_mask(to, part, 0, 0), to.local);
}

void matrix_scale_and_shift(Context *cx, Matrix A, Scalar scale, Scalar shift)
{
    local_scale_and_shift(cx->bulk, matrix_by_lines(A).local, row_map(A.layout, 0, 0), scale, shift);
}
