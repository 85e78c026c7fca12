/* What `svd` and `inverse --pseudo` share. All is collective unless it says otherwise. A wide operand is
 * decomposed as its transpose. */
#pragma once

#include "linalg/spectra/singular/singular.h"
#include "ops/spectra/eigh_check.h"
#include "ops/spectra/eigh_damage.h"
#include "pblas/product.h"

typedef enum { FIND_ALL, FIND_VALUES, FIND_LEADING } SvdRoute;

/* Equal rows round alike, so that their errors add up, and may just fail the check. A second attempt changes
 * each row by a few roundings, once the probes have seen it. */
enum { VARIANT_PLAIN, VARIANT_STIRRED };

typedef struct {
    Task *task;
    SvdRoute route;
    Index count; /* of the triples that it finds */
    Matrix A;    /* times 2^exponent, as are the values; afterwards only memory, unless FIND_LEADING */
    int exponent;
    Triples triples; /* the task frees them */
    /* For the checks. */
    Damage damage;
    Scalar *z;     /* the probes */
    Matrix image;  /* A z, where vectors are found */
    double others; /* see singular_leading */
    double total;  /* the sum of all values' squares, where it is asked for */
    CarriedProbes carried;
    /* FIND_VALUES may find A Hermitian. The values are then its eigenvalues, until decomposition_settle. */
    bool is_hermitian;
    EighProbes hermitian;
} Decomposition;

static inline bool task_is_wide(const Task *task)
{
    return task->rows < task->columns;
}

/* Local. For at least so many of the largest values. */
Decomposition decomposition_for(Task *task, Index wanted, bool needs_vectors);
/* Makes the task's plan, or refuses a job that does not fit. */
Status decomposition_plan(const Decomposition *d);
/* Loads A. With `needs_total` it sets `total`. */
Status decomposition_load(Decomposition *d, bool needs_total);
/* Loads it again, as the probes saw it. */
Status decomposition_restore(const Decomposition *d);
/* For task_next_run; the state is a Decomposition. */
Status decomposition_reload(void *state);
Status decomposition_run(Decomposition *d);
/* Local. Hands the vectors of the last run to the task, whatever its status. */
void decomposition_end(Decomposition *d);
/* After the check. Turns eigenvalues into singular values. */
Status decomposition_settle(Decomposition *d);

/* Local. Of the first `count` values, by --tolerance. */
Index decomposition_rank(const Decomposition *d, Index count);
/* Local. Reports their rank and rcond, and warns if a pseudo-inverse rests on rounding errors. */
void decomposition_report(const Decomposition *d, Index count);
/* Local. If a result of that norm is not a normal number. `subject` ends in its verb. */
void decomposition_warn_of_underflow(const Decomposition *d, double norm, const char *subject);
/* C = U diag(weights) V^H + beta C, for the first `count` columns. C is shaped and distributed as A. */
Status decomposition_multiply(const Decomposition *d, ProductMode mode, const double *weights, Index count,
                              Scalar beta, Matrix C);
