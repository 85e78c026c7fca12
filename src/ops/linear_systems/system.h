/* The first operand of a factorization, made ready for it: loaded, scaled, and with enough kept of it to
 * check the result and estimate its condition after it is overwritten. All collective. */
#pragma once

#include "linalg/linear_systems/elimination.h"
#include "linalg/linear_systems/pluq.h"
#include "matrix/vectors.h"
#include "ops/task.h"

typedef enum {
    FORM_GENERAL,   /* scaled by rows and by columns */
    FORM_HERMITIAN, /* scaled on both sides alike */
    FORM_ECHELON    /* scaled as a whole; column_units.h does the rest */
} Form;

/* The two choices in the elimination of a general matrix. */
typedef struct {
    bool searches_rows; /* and exchanges columns: the transpose is eliminated */
    int scaling;        /* which of the system's scalings, from the most promising on */
} Strategy;

/* Powers of two, so that scaling is exact, and their reciprocals. */
typedef struct {
    double *by, *back;
} Scales;

/* The sizes of the scaled matrix. */
typedef struct {
    double largest, row_norm;
    double *of_columns; /* the largest entry of each, where the caller has given room */
    double norm;        /* the larger of the 1-norm and the infinity-norm */
    /* What is left to balance it fully, and its 1-norm then: rcond is of that matrix. */
    double *row_balance, *column_balance, balanced_norm;
    bool has_leading_diagonal; /* in that matrix, no entry is far above the diagonal ones */
} Sizes;

/* THIN_VECTORS random vectors y and z, with y^T A and A z for the scaled matrix. */
typedef struct {
    Scalar *y, *z, *left, *right;
} Probes;

typedef struct {
    Task *task;
    Form form;
    Strategy strategy;
    Matrix A; /* distributed as its factorization needs; it has no memory until it is held */
    bool is_held;
    bool is_out_of_core,
        is_rhs_out_of_core; /* it goes in slabs; so do the right-hand sides, distributed by columns */
    int triangle;           /* the part of A that Cholesky leaves its factor in */
    bool needs_both;        /* triangles of a Hermitian A: else only the upper one counts */
    ScalarType precision;   /* of the result */
    ScalarType range;       /* to scale into: that of the factors */
    double jitter;          /* added to the diagonal */
    double mean_diagonal;   /* of a Hermitian matrix, before that */
    bool is_scaled;
    int scaling_count;   /* the ways to scale a general matrix that are worth a try */
    bool has_like_sizes; /* see like_sizes.h; false where nothing depends on it */
    Scales rows, columns;
    Sizes sizes;
    Probes probes;
    Pivots pivots;
    bool is_unusable; /* the factors are not positive definite, or singular to working precision */
    Scalar *work[2];  /* THIN_VECTORS vectors each, as long as either side */
    Norms norms;      /* as long as either side */
} System;

/* Local. It allocates nothing. */
System system_plan(Task *task, Form form, Strategy strategy);
/* Refuses a job that does not fit: `copies` matrices of A's size, and `sides` columns `rhs_copies` times. */
Status system_admit(System *system, double copies, Index rhs, double rhs_copies);
/* The same, but such a job goes in slabs, unless it is checked in full. That may change the task's block.
 * `inverts` says that in slabs the identity's columns are its right-hand sides. */
Status system_fit(System *system, double copies, Index rhs, double rhs_copies, bool inverts);
/* Local. So many right-hand sides, which live as long as the task. */
Matrix system_rhs(const System *system, Index count);
/* Allocates the host's arrays. */
Status system_create(System *system);
/* Local. Gives A its memory, unless it has it. */
void system_hold(System *system);
/* Local. A must be square, and is to be loaded again. */
void system_adopt(System *system, Strategy strategy);

/* Loads, scales and surveys A. */
Status system_prepare(System *system);
/* Loads A as the user means it, unscaled. */
Status system_load(System *system, Matrix into);
/* The same, scaled. */
Status system_load_scaled(System *system, Matrix into);
/* A matrix of A's shape, distributed by rows, for the caller to destroy. It is out of core unless the devices
 * have room for so many. */
Matrix system_create_copy(const System *system, double copies);
/* Makes system->A what system_prepare left. */
Status system_restore(void *state);

/* Local. A matrix that lies as A does, for the caller to destroy. */
Matrix system_twin(const System *system, ScalarType type);
/* Local. What `eliminate` and `invert` take, of A or a twin. */
Matrix system_eliminated(const System *system, Matrix A);
/* Local. The factors that have overwritten A or a twin. */
PLUQ system_factored(const System *system, Matrix factors);

Status norms_create(Task *task, Index count, Norms *norms);
Scales scales_create(Task *task, Index count);

/* Repeatable, of either sign and of size 1/2 to 3/2. */
double probe_entry(int vector, Index at);

/* The textbook count for real matrices, times four if the task's are complex. */
void task_count_operations(Task *task, double real_operations);
