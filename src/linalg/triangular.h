/* Solving with a distributed triangle, and multiplying by one. A triangle may be dealt and stored either way,
 * so its transpose and its adjoint cost nothing. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"
#include "matrix/matrix.h"

/* A part of a matrix. */
typedef struct {
    Matrix matrix;
    int part;
    View inverses; /* of its diagonal blocks, as factor_invert_blocks leaves them; or none */
} Factor;

static inline Factor factor_of(Matrix matrix, int part)
{
    return (Factor){matrix, part, NO_VIEW};
}

Factor factor_transposed(Factor T);
Factor factor_conjugated(Factor T);

/* Local. For estimates, with at most THIN_VECTORS right-hand sides: solves then take a few launches a block,
 * but can be far out on a nearly singular triangle. One that is away stays as it is. */
void factor_invert_blocks(Context *cx, Workspace *work, Factor *T);

/* Collective. B = T^-1 B by substitution. B is dealt by rows, row-major, in T's blocks. `B_part` is PART_ALL,
 * or PART_UPPER where both T and B are upper triangles. T may be away. */
Status triangular_solve(Context *cx, Factor T, Matrix B, int B_part);

/* Collective. C -= A B, where B is dealt as C is. Either A is square and both are whole, or A is a lower and
 * B an upper trapezoid. The inner dimension is B's row count. */
Status subtract_product(Context *cx, Factor A, Factor B, Matrix C);

/* The workspace of either on this rank, for a B or C like this. */
double triangular_bytes(Context *cx, Matrix B);
