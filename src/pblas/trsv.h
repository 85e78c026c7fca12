/* Substitution for at most THIN_VECTORS right-hand sides. */
#pragma once

#include "local/panel/substitution.h"
#include "pblas/sweep.h"
#include "pblas/triangular.h"

/* Collective. As pblas_trsm, which calls it. */
Status pblas_trsv(Context *cx, Triangular T, Matrix B);

/* What its ways share. */
typedef struct {
    Sweep sweep;
    Triangular T; /* or its current slab */
    Matrix X;     /* the transpose of B, with unit column stride */
    Substituter substituter;
} ThinSolve;

/* This rank's share of the vectors. */
static inline View thin_solve_entries(const ThinSolve *solve, Range indices)
{
    return matrix_sub(solve->X, range(0, solve->X.rows), indices);
}

/* On their owner. */
void thin_solve_diagonal(const ThinSolve *solve, Range indices);

/* Collective. Takes that step for each slab of T. A triangle on the devices is one slab. */
Status thin_solve_by_slabs(ThinSolve *solve, Status (*step)(Sweep *sweep, Range indices));

/* Collective. For a T that is distributed by columns. */
Status solve_by_fan_in(ThinSolve solve, Workspace *work);
