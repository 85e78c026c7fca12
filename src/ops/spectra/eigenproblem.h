/* The steps of `eigh`, which `eigen --count` takes too. All are collective, unless they say otherwise. */
#pragma once

#include "ops/spectra/eigh_check.h"
#include "ops/spectra/metric.h"

typedef struct {
    /* The caller fills these in. */
    Task *task;
    Range wanted; /* by their numbers in ascending order; it may shrink later */
    bool forms_vectors;
    bool checks_fully;   /* for the plan */
    Index spare_columns; /* likewise: of the caller's own matrices */

    Matrix A, V;
    Metric metric;  /* zeroed in a standard problem */
    double *values; /* all N, of the matrix that the solver was given */
    /* A, after B's scales, was multiplied by 2^exponent; the standard problem's matrix by a further power. */
    int exponent, reduced_exponent;
    double row_spread; /* of that A: the largest entry, over that of the least row that is not zero */
    Norms norms;
    EighProbes probes;
    Damage damage;
} Eigenproblem;

static inline bool is_generalized(const Eigenproblem *problem)
{
    return problem->task->sources[1] != NULL;
}

/* Whether the devices can hold it. It changes nothing. */
bool eigenproblem_fits(const Eigenproblem *problem);
/* Makes the plan, readies the kernels, and takes the host's arrays. */
Status eigenproblem_open(Eigenproblem *problem);
/* Local. Destroys the matrices. */
void eigenproblem_close(Eigenproblem *problem);

/* Loads and scales the operands. `state` is an Eigenproblem, whose last result is dropped. */
Status eigenproblem_load(void *state);
/* A part of that: the scaled A. */
Status eigenproblem_load_A(Eigenproblem *problem, Matrix into);
/* Finds the values and V, in its phases. A is overwritten. */
Status eigenproblem_solve(Eigenproblem *problem);

/* The probe check's ratio. */
Status eigenproblem_probe(Eigenproblem *problem, double *ratio);

/* Of a standard problem, for the scaled A. */
typedef struct {
    double residual, orthogonality; /* the longest columns of A V - V diag(values), and of I - V^H V */
    double deviation;               /* the largest entry of the first */
    double ratio;                   /* the larger of LAPACK's two, for a generalized problem too */
} Residuals;

/* Loads the operands again, and forms both residuals. `values` belong to V's columns, and are scaled as the
 * problem's. */
Status eigenproblem_residuals(Eigenproblem *problem, Matrix V, const double *values, Residuals *found);
/* Local. What that holds on this rank beside V. */
double eigenproblem_residual_bytes(const Eigenproblem *problem, Context *cx, Matrix A);

/* Rounds the values to the working precision, and makes /eigenvalues of them. Refuses any that overflow. */
Status eigenvalues_narrow(Task *task, double *values, Index count, Dataset *dataset);
