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
    View whole;   /* a place for every entry of X */
    View box;     /* as many again, for the products of a T that is distributed by columns */
    void *passed; /* on the host, for a block of each rank */
    /* Ranks that share a card take turns on it, and a change of turns costs more than a round's work. So each
     * does all of its own before it hands on. */
    bool shares_card;
} ThinSolve;

/* The indices of the blocks from `first` up to `end`, of those that exist. */
Range thin_span(const ThinSolve *solve, Index first, Index end);

static inline int thin_owner(const ThinSolve *solve, Index number)
{
    return layout_owner(solve->X.layout, thin_span(solve, number, number + 1).begin);
}

/* This rank's share of X. */
static inline View thin_own(const ThinSolve *solve, Range indices)
{
    return matrix_sub(solve->X, range(0, solve->X.rows), indices);
}

/* How many of the triangle's blocks are worth a launch and a message of their own: on a GPU, a whole round's.
 * The same on every rank. */
Index thin_piece_blocks(const ThinSolve *solve);
/* Collective. Ends a step, with the slab's blocks before `number` done. */
Status thin_step(const ThinSolve *solve, Range blocks, Index number);

/* Collective. Each takes the blocks of one slab, of a T that is distributed by rows or by columns. */
Status thin_solve_in_ring(const ThinSolve *solve, Range blocks);
Status thin_solve_by_fan_in(const ThinSolve *solve, Range blocks);
