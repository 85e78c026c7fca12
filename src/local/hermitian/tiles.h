/* The chase's reflectors, multiplied out into dense unitary tiles, so that a deep product can apply them.
 *
 * A tile of order 2 g holds g sweeps, and those of their steps that begin in the same g rows of the first.
 * Later sweeps come first in the product with a vector; among tiles of the same sweeps, the upper one does.
 */
#pragma once

#include "local/hermitian/band.h"
#include "local/householder/batch.h"

typedef struct {
    Index sweeps; /* g, which is band_width times a power of two */
    Index count;  /* of tiles that are formed at a time */
    View levels[2], middle;
} Tiling;

Tiling tiling_create(Workspace *work, ScalarType type, Index sweeps, Index count);

/* `kept` is as the chase leaves it, from the diagonal entry of the first sweep on. Tile t acts on the rows
 * from 1 + t g on, and is the identity past the end. The result lasts until the next call. */
Batch local_form_tiles(Queue *queue, const Tiling *tiling, View kept, Range tiles);
