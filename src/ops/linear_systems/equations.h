/* What the steps of `solve` share. All is collective, unless it says otherwise. */
#pragma once

#include "ops/linear_systems/system.h"

typedef struct {
    System system;
    bool is_transposed; /* the equations are those of the transpose of stored factors' matrix */
    bool is_B_a_row;
    Matrix X;                    /* the scaled B, then the scaled solution, then the solution */
    Scales rhs;                  /* one for each column of B: `by` undoes its scaling */
    Norms of_B, of_X;            /* of the scaled columns */
    Scalar *probed_B, *probed_X; /* y^T B and y^T A X */
    double *forms;               /* for --quadratic: those of the scaled columns */

    struct {
        Source *stored_matrix;     /* the scaled A, where it came with its factors */
        bool is_done, has_stalled; /* entry by entry */
        Index steps;
    } refinement;

    struct {
        Matrix factors;
        Matrix X, residual, correction; /* with a column more than B */
    } mixed;
} Equations;

/* Refuses operands that do not fit together, plans the task, and allocates all but A. */
Status equations_create(Equations *equations, Task *task);
/* Loads B into X, scales it, and keeps its probes. */
Status load_rhs(Equations *equations);
/* Local. Scales right-hand sides as X's were. */
void scale_rhs(const Equations *equations, Matrix B);
/* Local. Those that make the scaled unknowns the user's. */
Scales unknown_scales(const Equations *equations);

/* Local. Those of the equations' own matrix. */
PLUQ equations_triangles(const Equations *equations);
/* B = A^-1 B for the scaled A, as well as its factors allow; with --quadratic, B = L^-1 B. */
Status substitute(const Equations *equations, Matrix B);

/* Where the factors need it, reads A and B again, and refines the scaled X entry by entry. */
Status refine_entrywise(Equations *equations);
/* STATUS_CHECK_FAILED if that stalled, or if stored factors that cannot be refined leave X in doubt. */
Status require_right_unknowns(Equations *equations);

/* Checks the scaled X as --verify says, and unscales it. */
Status check_solution(Equations *equations);

/* For --quadratic, once X holds L^-1 B: measures and checks it, and delivers a value for each column. */
Status quadratic_assess(Equations *equations);
Status quadratic_deliver(Equations *equations, const Labels *labels);

/* Local. For --mixed: the bytes of its matrices for each of A's rows, and those matrices. */
double mixed_row_bytes(const Task *task, Index rhs);
void mixed_create(Equations *equations);
/* Factors in single precision and refines X. Unless that solves the equations, A and X stay as they were. */
Status mixed_solve(Equations *equations, bool *is_solved);
