/* Substitution for at most THIN_VECTORS right-hand sides. */
#pragma once

#include "local/panel/substitution.h"
#include "pblas/triangular.h"

/* Collective. As pblas_trsm, which calls it. */
Status pblas_trsv(Context *cx, Triangular T, Matrix B);

/* What its ways share. Blocks are numbered in the order of the solve. */
typedef struct {
    Context *cx;
    Triangular T; /* or its current slab */
    Matrix X;     /* the transpose of B, with unit column stride */
    Substituter substituter;
    /* On several ranks: */
    View whole;        /* a place for every unknown; for the fan-in, for every row of a product */
    View near;         /* for the fan-in, a block of rows for each rank */
    char *passed;      /* on the host, a block of unknowns or of a product from each rank */
    bool sends_beside; /* the device computes on while the link queue reads what is to be sent */
} ThinSolve;

/* The indices of the blocks from `first` up to `end`, of those that exist. */
Range thin_span(const ThinSolve *solve, Index first, Index end);

static inline Range thin_block(const ThinSolve *solve, Index number)
{
    return thin_span(solve, number, number + 1);
}

static inline bool thin_exists(const ThinSolve *solve, Index number)
{
    return range_size(thin_block(solve, number)) > 0;
}

static inline int thin_owner(const ThinSolve *solve, Index number)
{
    return layout_owner(solve->X.layout, thin_block(solve, number).begin);
}

/* This rank's share of X. */
static inline View thin_own(const ThinSolve *solve, Range indices)
{
    return matrix_sub(solve->X, range(0, solve->X.rows), indices);
}

/* That block's place in `passed`. */
void *thin_passed(const ThinSolve *solve, Index number);
/* This rank's first block from that one on. It need not exist. */
Index thin_next_own(const ThinSolve *solve, Index number);
/* Collective. Ends a step, with the slab's blocks before `number` done. */
Status thin_step(const ThinSolve *solve, Range blocks, Index number);

/* Collective. Each takes the blocks of one slab, of a T that is distributed by rows or by columns. */
Status thin_solve_in_ring(const ThinSolve *solve, Range blocks);
Status thin_solve_by_fan_in(const ThinSolve *solve, Range blocks);
