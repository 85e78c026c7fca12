/* The ranks' shares of a tile of a file. `stored` is the matrix as the file holds it, by rows; it is
 * distributed and stored either way. On the host a share is dense and row-major. */
#pragma once

#include "device/workspace.h"
#include "file/tiling.h"
#include "matrix/matrix.h"

/* The first stretch of consecutive rows among `rows` that `layout` owns; empty if there is none. */
Range first_owned_run(Layout layout, Range rows);

/* The tiles that cover a slab, aligned with the file's chunks. */
typedef struct {
    Tiling tiling;
    Tile area;
    Extent origin;
} Cover;

/* A tile has at most `capacity` entries, and no more rows than one of `movers` ranks should move. */
Cover cover_plan(Matrix stored, Range indices, Extent chunk, Index capacity, Index movers);
/* Empty past the last one. */
Tile cover_tile(Cover cover, Index number);

size_t share_bytes(Matrix stored, int rank, Tile tile);
typedef enum { TILE_TO_SHARE, SHARE_TO_TILE } ShareMove;
void share_move(Matrix stored, int rank, Tile tile, ShareMove move, void *whole, void *share);

/* Workspace on the device for a tile, if the shares need turning on their way. */
View share_workspace(Workspace *work, Matrix stored, Extent tile);
/* These start the copy of this rank's share, on the bulk queue. */
void share_upload(Context *cx, Staging *from, View workspace, View share);
void share_download(Context *cx, View share, View workspace, Staging *to);
