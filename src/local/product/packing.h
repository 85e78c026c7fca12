/* What product.c needs of an arithmetic: how it packs operands, and the product of a piece that fits. */
#pragma once

#include "local/product/product.h"

/* In real entries. A slab is the vectors (rows of A, or columns of B) that are packed together. */
typedef struct {
    Index left_slab, right_slab, depth_step;
    Index entry_bytes, header_bytes; /* of each entry, and of each vector beside them */
    void (*multiply)(const Engine *engine, const LeftOperand *left, View B, View C);
} Packing;

/* How many tiles of so many operations one launch of a portable GPU kernel may take. A driver's watchdog ends
 * one that lasts a second or two. */
Index tiles_per_launch(const Queue *queue, Index tile_operations);

Packing native_packing(const Queue *queue, ScalarType type);
/* Whether packing pays for a product, and the way to make one for which it does not. */
bool native_packs(const Queue *queue, View C, Index inner);
void native_multiply_small(Queue *queue, const LeftOperand *left, View B, View C);

Packing integer_packing(const Queue *queue, ScalarType type);
Index integer_stash_bytes(const Queue *queue, ScalarType type, Index rows, Index columns);
/* Packs U unless it is packed, into a buffer that holds all of it. */
void integer_herk(const Engine *engine, const SharedOperand *shared, Index first, View C, RowMap map);

Gain integer_gain(const Queue *queue, ScalarType type);
