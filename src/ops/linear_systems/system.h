/* The first operand of a factorization: loaded, scaled, and with enough kept of it to check the result and
 * estimate its condition after it is overwritten. All is collective, unless it says otherwise. */
#pragma once

#include "matrix/vectors.h"
#include "ops/linear_systems/factorization.h"
#include "ops/task.h"

/* Powers of two, so that scaling is exact, and their reciprocals. */
typedef struct {
    double *by, *back;
} Scales;

/* The scaled matrix is diag(rows) A diag(columns). */
typedef struct {
    bool is_applied; /* else all scales are 1 */
    Scales rows, columns;
    ScalarType range; /* to scale into: that of the factors */
    int choice;       /* among the `count` ways to scale this matrix, from the most promising on */
    int count;
} Scaling;

/* Of the scaled matrix. */
typedef struct {
    double largest, row_norm;
    double norm; /* the larger of the 1-norm and the infinity-norm */
    /* What is left to balance it fully, and its 1-norm then: rcond is of that matrix. */
    double *row_balance, *column_balance, balanced_norm;
    bool has_leading_diagonal; /* in that matrix, no entry is far above the diagonal ones */
    bool are_alike, are_even;  /* see like_sizes.h; false where nothing depends on it */
    double *of_columns;        /* the largest modulus in each; NULL unless the operation wants them */
    double mean_diagonal;      /* of a Hermitian matrix as it is given */
} Sizes;

/* THIN_VECTORS random vectors y and z, with y^T A and A z for the scaled matrix. */
typedef struct {
    Scalar *y, *z, *left, *right;
    View held;     /* where the census may leave `right` and `left` on the device; empty unless `may_hold` */
    bool may_hold; /* the operation sets it, and then calls system_fetch_probes before it reads them */
    bool are_held;
} Probes;

/* What the factors say about a square matrix. */
typedef struct {
    double log_abs_det;
    Scalar det_sign; /* 0 after a zero pivot */
    double rcond;
    bool is_unusable; /* not positive definite, or singular to working precision */
} Diagnostics;

struct System {
    Task *task;
    Matrix A;             /* distributed as its factorization needs; only a shape until it is allocated */
    ScalarType precision; /* of the result */
    Scaling scaling;
    Sizes sizes;
    Probes probes;
    Factors factors;
    Diagnostics diagnostics;
    Scalar *work[2]; /* THIN_VECTORS vectors each, as long as A's longer side */
    Norms norms;     /* likewise */
    void *spare;     /* for what goes to and from the device, as a census needs it */
};

/* In Plan.out_of_core. */
enum { THE_RHS = THE_RESULT };

/* What an operation does with its system. */
typedef struct {
    const Factorization *method; /* unless the operand is stored factors, which have their own */
    bool searches_rows;          /* for pivots, at the first attempt */
    Index block;                 /* 0 for the default */
    int copies;                  /* matrices of A's shape on the devices at one time, A included */
    Index rhs;                   /* right-hand sides */
    int rhs_copies;              /* matrices of their shape */
    double further_row_bytes;    /* of other matrices, for each of A's rows */
    bool inverts;                /* in slabs, the identity's columns are its right-hand sides */
    /* Local, and may be NULL. What else this rank needs beside the finished factors. */
    double (*later_bytes)(Context *cx, Plan plan, const void *subject);
    const void *subject;
    bool needs_devices; /* it cannot go in slabs */
} SystemUse;

/* Plans the task, or refuses it, and allocates the host's arrays. */
Status system_create(System *system, Task *task, SystemUse use);
/* Its first part. */
Status system_plan(System *system, SystemUse use);

static inline bool system_is_stored(const System *system)
{
    return task_operand(system->task, 0)->factor != NULL;
}

/* That takes A itself, and the devices' memory. */
static inline bool system_is_checked_in_full(const System *system)
{
    return system->task->settings->verify == VERIFY_FULL && !system_is_stored(system);
}

static inline bool system_is_out_of_core(const System *system)
{
    return system->task->plan.goes_in_slabs;
}

/* Whether A is to stay beside its factors, which are in single precision. */
static inline bool system_is_mixed(const System *system)
{
    return system->scaling.range != system->task->type;
}

/* Gives A its memory. */
Status system_allocate(System *system);
/* That, and then loads and scales A, and takes its sizes and probes. */
Status system_equilibrate(System *system);
/* Local. Brings the probes to the host, if they are held on the device. */
void system_fetch_probes(System *system);
/* For task_next_run, with the system: makes A again what that left. */
Status system_restore(void *state);
/* Overwrites A with its factors, unless they are stored. One that is not positive definite is
 * STATUS_NO_RESULT. */
Status system_factor(System *system);
/* Local. Between the factors of the user's matrix and those of the scaled one. */
void system_scale_factors(System *system);
void system_unscale_factors(System *system);

/* Whether the factors alone may leave a small unknown to the rounding of large ones. */
bool system_needs_refinement(const System *system);

/* Loads A as the user means it, or scaled. */
Status system_load(System *system, Matrix into);
Status system_load_scaled(System *system, Matrix into);
/* A matrix of A's shape, distributed by rows, for the caller to destroy. It is out of core unless the devices
 * can hold so many. */
Matrix system_create_copy(const System *system, double copies);
/* Local. One that lies as A does, likewise. */
Matrix system_twin(const System *system, ScalarType type);

Status norms_create(Task *task, Index count, Norms *norms);
Scales scales_create(Task *task, Index count);
