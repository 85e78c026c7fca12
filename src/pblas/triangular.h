/* Solving with a distributed triangle. It may be distributed and stored either way, so its transpose and its
 * adjoint cost nothing. */
#pragma once

#include "device/workspace.h"
#include "local/row_map.h"
#include "matrix/slabs/out_of_core.h"

/* The upper or lower triangle or trapezoid of a matrix. */
typedef struct {
    Matrix matrix;
    int part;
    Index rhs; /* if not 0, B is a slab of so many right-hand sides, and is solved as they all would be */
    /* For estimates: with at most THIN_VECTORS right-hand sides some devices are then faster, but can be far
     * out on a nearly singular triangle. */
    bool is_rough;
    /* If y is not empty, such a solve on one rank also forms y = T x, for a T on the device. The vectors are
     * the rows. */
    struct {
        View x, y;
    } product;
} Triangular;

static inline Triangular triangular_of(Matrix matrix, int part)
{
    return (Triangular){.matrix = matrix, .part = part};
}

Triangular triangular_transposed(Triangular T);
Triangular triangular_conjugated(Triangular T);

/* Local, and the same on every rank. Whether `is_rough` changes anything. */
bool pblas_has_rough_solves(const Context *cx);

/* Collective. B = T^-1 B by substitution. B is distributed by rows, row-major, in T's blocks. `B_part` is
 * PART_ALL, or PART_UPPER where both T and B are upper triangles. With a lower T, PART_UPPER finds only the
 * result's upper triangle, and spoils the rest. T may be out of core. */
Status pblas_trsm(Context *cx, Triangular T, Matrix B, int B_part);
/* Its workspace on this rank. */
double pblas_trsm_bytes(Context *cx, Matrix B);
