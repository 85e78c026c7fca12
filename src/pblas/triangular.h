/* Solving with a distributed triangle, and multiplying by one. A triangle may be distributed and stored
 * either way, so its transpose and its adjoint cost nothing. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"
#include "matrix/slabs/out_of_core.h"

/* A part of a matrix. */
typedef struct {
    Matrix matrix;
    int part;
    View inverses; /* of its diagonal blocks, as triangular_invert_blocks leaves them; or none */
    Index rhs;     /* if not 0, B is a slab of so many right-hand sides, and is solved as they all would be */
} Triangular;

static inline Triangular triangular_of(Matrix matrix, int part)
{
    return (Triangular){matrix, part, NO_VIEW, 0};
}

Triangular triangular_transposed(Triangular T);
Triangular triangular_conjugated(Triangular T);

/* Local. For estimates, with at most THIN_VECTORS right-hand sides: solves then take a few launches a block,
 * but can be far out on a nearly singular triangle. One that is out of core stays as it is. */
void triangular_invert_blocks(Context *cx, Workspace *work, Triangular *T);

/* Collective. B = T^-1 B by substitution. B is distributed by rows, row-major, in T's blocks. `B_part` is
 * PART_ALL, or PART_UPPER where both T and B are upper triangles. T may be away. */
Status pblas_trsm(Context *cx, Triangular T, Matrix B, int B_part);

/* Collective. C -= A B, where B is distributed as C is. Either A is square and both are whole, or A is a
 * lower and B an upper trapezoid. The inner dimension is B's row count. */
Status subtract_product(Context *cx, Triangular A, Triangular B, Matrix C);

/* Collective. The same for trapezoids that may be away, and a slab of a C that is distributed by columns. */
Status subtract_product_from_slab(Context *cx, Triangular A, Triangular B, Slab C);

/* The workspace of any of them on this rank, for a B or C like this. */
double triangular_bytes(Context *cx, Matrix B);
