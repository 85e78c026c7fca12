/* The second half of least squares: the X that minimises |R X - C|, all in the scaled units of a normalized
 * Reduced. All is collective, and no bit depends on the ranks. */
#pragma once

#include "linalg/least_squares/condition.h"
#include "linalg/least_squares/least_norm.h"
#include "linalg/least_squares/reduced.h"

typedef struct {
    Index rank;
    Extremes values; /* of R's singular values: estimates, unless R is nearly singular */
    double dropped;  /* the largest of those that count as zero */
    Matrix X;
    double *residual_norms;
    Dependence dependence; /* if the rank is less than N */
    Matrix U;              /* its first `rank` columns span the range that was kept; zeroed if that is all */
    /* If M > N = rank. Otherwise zeroed, and NULL. */
    Matrix inverse;     /* of R */
    double *deviations; /* the norms of its rows */
} Fit;

/* Singular values up to `tolerance` times the largest count as zero. A nearly singular R takes more memory
 * than fit_solve_bytes, and is refused if the devices lack that. Destroy the fit after a failure too. */
Status fit_solve(Context *cx, const Reduced *reduced, double tolerance, Fit *fit);
/* Local; accepts a zeroed one. */
void fit_destroy(Fit *fit);

/* The device memory on this rank, beside R and C, for an M x N matrix of full rank. */
double fit_solve_bytes(Context *cx, ScalarType type, Index rows, Index unknowns, Index sides, Index block);
