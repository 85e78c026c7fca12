#include "file/tiling.h"

#include <string.h>

static Extent largest_patch(Extent whole, Extent chunk, Index capacity)
{
    if (chunk.rows <= capacity / whole.columns)
        return (Extent){index_min(capacity / whole.columns / chunk.rows * chunk.rows, whole.rows),
                        whole.columns};
    return (Extent){chunk.rows, index_max(capacity / chunk.rows / chunk.columns, 1) * chunk.columns};
}

Tiling tiling_plan(Extent whole, Extent chunk, Index capacity)
{
    chunk = (Extent){index_min(chunk.rows, whole.rows), index_min(chunk.columns, whole.columns)};
    const Extent patch = largest_patch(whole, chunk, capacity);
    return (Tiling){whole, patch, largest_patch(patch, (Extent){1, 1}, capacity)};
}

static Index pieces(Extent whole, Extent piece)
{
    return ceil_div(whole.rows, piece.rows) * ceil_div(whole.columns, piece.columns);
}

/* Piece `number` of an area of shape `whole`, cut to the part of that area that lies `within`. */
static Tile piece_of(Tile within, Extent whole, Extent piece, Index number)
{
    const Index across = ceil_div(whole.columns, piece.columns);
    const Index row = within.rows.begin + number / across * piece.rows;
    const Index column = within.columns.begin + number % across * piece.columns;
    return (Tile){range_intersection(within.rows, range(row, row + piece.rows)),
                  range_intersection(within.columns, range(column, column + piece.columns))};
}

Index tiling_count(Tiling tiling)
{
    return pieces(tiling.whole, tiling.patch) * pieces(tiling.patch, tiling.tile);
}

Tile tiling_tile(Tiling tiling, Index number)
{
    const Index per_patch = pieces(tiling.patch, tiling.tile);
    const Tile all = {{0, tiling.whole.rows}, {0, tiling.whole.columns}};
    const Tile patch = piece_of(all, tiling.whole, tiling.patch, number / per_patch);
    return piece_of(patch, tiling.patch, tiling.tile, number % per_patch);
}

void transpose_values(Extent shape, size_t size, const void *values, void *transposed)
{
    for (Index i = 0; i < shape.rows; i++)
        for (Index j = 0; j < shape.columns; j++)
            memcpy((char *)transposed + (size_t)(j * shape.rows + i) * size,
                   (const char *)values + (size_t)(i * shape.columns + j) * size, size);
}
