#include "local/tridiagonal/vectors.h"

#include "local/launch.h"

void local_deflate_vectors(Queue *queue, MergeTables tables, View before, View gathered, View after)
{
    const Index tiles = ceil_div(index_min(ceil_div(tables.order, 2), before.columns), DEFLATE_COMPONENTS);
    LAUNCH(queue, tridiagonal_kernel("deflate_vectors", before.type),
           group_grid(queue, tables.halves.rows * tiles, ceil_div(tables.order, DEFLATE_LINKS)),
           BUFFER(tables.halves.buffer), INDEX(tiles), BUFFER(tables.links.buffer),
           BUFFER(tables.rotations.buffer), VIEW(before), VIEW(gathered), VIEW(after));
}

void local_merge_small(Queue *queue, MergeTables tables, View gathered, View after)
{
    assert(ceil_div(tables.order, 2) <= SMALL_HALF);
    LAUNCH(queue, tridiagonal_kernel("merge_small", after.type),
           group_grid(queue, tables.halves.rows, ceil_div(tables.order, SMALL_ROOTS)),
           BUFFER(tables.halves.buffer), BUFFER(tables.members.buffer), VIEW(tables.numbers), VIEW(gathered),
           VIEW(after));
}

void local_form_near(Queue *queue, View numbers, View members, Index first, View strip)
{
    LAUNCH(queue, tridiagonal_kernel("form_near", strip.type),
           group_grid(queue, ceil_div(strip.columns, FORM_POLES), ceil_div(strip.rows, FORM_ROOTS)),
           VIEW(numbers), VIEW(members), INDEX(first), VIEW(strip));
}

void local_form_polynomials(Queue *queue, View numbers, Index first, Neighbourhood around, View polynomials)
{
    LAUNCH(queue, tridiagonal_kernel("form_polynomials", numbers.type), secular_grid(queue, polynomials.rows),
           VIEW(numbers), INDEX(first), REAL(around.centre), REAL(around.radius), VIEW(polynomials));
}

void local_form_coefficients(Queue *queue, View numbers, View members, Neighbourhood around,
                             View coefficients)
{
    LAUNCH(queue, tridiagonal_kernel("form_coefficients", numbers.type),
           group_grid(queue, ceil_div(coefficients.columns, FORM_POLES), 1), VIEW(numbers), VIEW(members),
           INDEX(around.near.begin), INDEX(around.near.end), REAL(around.centre), REAL(around.radius),
           VIEW(coefficients));
}

void local_place_vectors(Queue *queue, View from, View slots, RowMap map, View to)
{
    const Index parts = type_parts(to.type);
    const View reals = {to.buffer, from.type, to.offset * parts, to.rows, to.columns, to.row_stride * parts,
                        parts,     false};
    LAUNCH(queue, tridiagonal_kernel("place_vectors", from.type),
           group_grid(queue, ceil_div(from.columns, TRANSPOSE_TILE), ceil_div(to.columns, TRANSPOSE_TILE)),
           VIEW(from), VIEW(slots), ROW_MAP(map), VIEW(reals), INDEX(parts));
}
