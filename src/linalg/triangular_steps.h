/* What the two ways to substitute share. */
#pragma once

#include "linalg/sweep.h"
#include "linalg/triangular.h"
#include "local/product.h"

/* On the block's owner: B1 = T11^-1 B1. `spare` is dense, and at least as large as B1 if T has inverses. */
void solve_diagonal_block(const Engine *engine, Factor T, Range block, View B1, View spare);

/* Collective. Runs a substitution whose triangle is away: *T becomes each slab in turn. */
Status sweep_by_slabs_of(Sweep *sweep, Factor *T);

/* Collective. As triangular_solve, for a T that is dealt by columns and at most THIN_VECTORS right-hand
 * sides. */
Status solve_by_fan_in(Context *cx, Factor T, Matrix B);
