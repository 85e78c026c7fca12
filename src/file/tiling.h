/* Cuts a stored array into tiles of bounded size, in an order that visits each of its chunks once. */
#pragma once

#include "base/index.h"

typedef struct {
    Index rows, columns;
} Extent;

typedef struct {
    Range rows, columns;
} Tile;

/* A patch is a group of whole chunks. It is one tile, unless a single chunk is too large for that. */
typedef struct {
    Extent whole, patch, tile;
} Tiling;

/* With chunks of 1 x 1, each tile continues where the last one ended in row-major order. */
Tiling tiling_plan(Extent whole, Extent chunk, Index capacity);
Index tiling_count(Tiling tiling);
/* May be empty. */
Tile tiling_tile(Tiling tiling, Index number);

static inline Index tile_size(Tile tile)
{
    return range_size(tile.rows) * range_size(tile.columns);
}

/* Of a dense array of that shape, with elements of `size` bytes. */
void transpose_values(Extent shape, size_t size, const void *values, void *transposed);
