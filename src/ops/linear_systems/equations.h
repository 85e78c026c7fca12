/* A X = B: the right-hand sides beside a system, and the ways to solve for them. All collective. */
#pragma once

#include "ops/linear_systems/factors.h"

typedef struct {
    System system;
    Diagnostics diagnostics;
    bool is_stored;     /* A came as factors */
    bool is_transposed; /* they are those of A's transpose */
    bool is_borrowed;   /* they are another's, and unscaled */
    bool is_B_a_row;
    Matrix X;                     /* the scaled B, then the scaled solution, then the solution */
    Scales rhs;                   /* one for each column of B: `by` undoes its scaling */
    Norms of_B, of_X;             /* of the scaled columns */
    Scalar *probed_B, *probed_X;  /* y^T B and y^T A X */
    double *forms;                /* for --quadratic: those of the scaled columns */
    Source *stored_matrix;        /* the scaled A, where it came with its factors */
    bool is_refined, has_stalled; /* entry by entry */
    Index refinements;

    /* For --mixed. The first three have a column more than B. */
    Matrix refined, residual, correction, low_factors; /* the last lies as A did in the first attempt */
    bool fell_back; /* the factors are in the working type, as without --mixed */
} Equations;

/* Local. Those of the equations' own matrix, which may be the transpose of what was factored. */
PLUQ equations_factored(const Equations *equations, Matrix factors);
/* B = A^-1 B with the scaled factors. */
Status substitute(const Equations *equations, Matrix factors, Matrix B);
/* Local. Those that make the scaled unknowns the user's. */
Scales unknown_scales(const Equations *equations);
/* Local. Scales right-hand sides as X's were. */
void scale_rhs(const Equations *equations, Matrix B);

/* Where the factors need it, reads A and B again, and refines the scaled X as linalg/linear_systems/refine.h
 * says. */
Status refine_entrywise(Equations *equations);
/* STATUS_CHECK_FAILED if that stalled, or if stored factors that cannot be refined leave X in doubt. */
Status require_right_unknowns(Equations *equations);

/* For --quadratic, once X holds L^-1 B: measures and checks it, and delivers a value for each column. */
Status quadratic_assess(Equations *equations);
Status quadratic_deliver(Equations *equations, const Labels *labels);

/* Local; a failure is a recorded fault. */
void mixed_create(Equations *equations);
/* Factors in single precision and refines X. Where that does not converge it sets fell_back, and leaves
 * A and X as they were. */
Status mixed_solve(Equations *equations);
/* As substitute, with those factors. */
Status mixed_substitute(const Equations *equations, Matrix B);
