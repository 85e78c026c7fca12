/* Refining solutions of A X = B until each equation holds to its own rounding, as LAPACK's gerfs does:
 *
 *     |b - A x|_i <= (4 + sqrt N) eps (|A| |x| + |b|)_i
 *
 * Unlike gerfs it corrects only the equations that miss this, since the rounding of a large one would bury a
 * small one again. So each step gains the factors' digits, however far apart the equations' sizes lie. */
#pragma once

#include "matrix/matrix.h"

typedef struct {
    Matrix A;      /* distributed by rows, and perhaps out of core */
    bool is_thin;  /* there are at most THIN_VECTORS columns in all, and A is then only read */
    Matrix moduli; /* otherwise workspace for |A|, if A is on the devices */
    double norm;   /* A's */
    /* Collective. R = A^-1 R, as well as the factors allow. */
    Status (*substitute)(void *state, Matrix R);
    void *state;

    /* Of all the columns so far. */
    Index steps; /* the most that one took */
    bool has_stalled;
} Refinement;

/* Collective. B and X are on the devices, and distributed as A is. A column's bits depend on no other's,
 * unless one stalls. */
Status refine_solutions(Context *cx, Refinement *refinement, Matrix B, Matrix X);

/* It takes so many more matrices like X, and this workspace. */
enum { REFINEMENT_COPIES = 4 };
double refinement_bytes(Context *cx, Matrix A, Matrix X);
