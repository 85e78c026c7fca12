/* What the two ways to substitute share. */
#pragma once

#include "local/product/product.h"
#include "pblas/sweep.h"
#include "pblas/triangular.h"

/* On the block's owner: B1 = T11^-1 B1. `spare` is dense, and at least as large as B1 if T has inverses. */
void solve_diagonal_block(const Engine *engine, Triangular T, Range block, View B1, View spare);

/* Collective. Runs a substitution whose triangle is out of core: *T becomes each slab in turn. */
Status sweep_by_slabs_of(Sweep *sweep, Triangular *T);

/* Collective. As pblas_trsm, for a T that is distributed by columns and at most THIN_VECTORS right-hand
 * sides. */
Status solve_by_fan_in(Context *cx, Triangular T, Matrix B);
