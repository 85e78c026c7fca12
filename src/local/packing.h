/* What product.c needs of an arithmetic: how it packs operands, and the product of a piece that fits. */
#pragma once

#include "local/product.h"

/* In real entries. A line is a row of A or a column of B, and a slab is the lines packed together. */
typedef struct {
    Index left_slab, right_slab, depth_step;
    Index entry_bytes, line_bytes; /* of each entry, and beside them */
    void (*multiply)(const Engine *engine, const LeftOperand *left, View B, View C);
} Packing;

Packing native_packing(const Lane *lane, ScalarType type);
/* Makes a product that packing would not pay for, and says whether it was one. */
bool native_multiply_small(Lane *lane, const LeftOperand *left, View B, View C);

Packing integer_packing(const Lane *lane, ScalarType type);
Index integer_stash_bytes(const Lane *lane, ScalarType type, Index rows, Index columns);
/* The least inner dimension at which a large product is faster than the native one; INT64_MAX if none is. */
Index integer_break_even(const Lane *lane, ScalarType type);
