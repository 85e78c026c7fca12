/* One rank's share of a tile of a file. The tile's rows are the matrix's rows, or its columns if the file
 * holds the matrix transposed. A share is dense, and lies the same way round as its tile. */
#pragma once

#include "file/tiling.h"
#include "matrix/matrix.h"

/* The first stretch of consecutive rows among `rows` that `layout` owns; empty if there is none. */
Range first_owned_run(Layout layout, Range rows);

Extent share_extent(Layout layout, Tile tile, bool is_transposed);
/* Where the share is in A, as a view that lies the way A does. */
View share_view(Matrix A, Tile tile, bool is_transposed);

typedef enum { TILE_TO_SHARE, SHARE_TO_TILE } ShareMove;
/* On the way to the share, both may be the same memory. */
void share_move(Layout layout, Tile tile, bool is_transposed, size_t size, ShareMove move, void *whole,
                void *share);

/* How many tiles there are between steps, so that each rank has work in each. */
Index tiles_per_step(Tiling tiling, Layout layout, bool is_transposed);
