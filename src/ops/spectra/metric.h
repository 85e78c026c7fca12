/* The positive definite B of a generalized eigenproblem: its factor, its condition, and the check of what is
 * done with it. Rows and columns of both matrices are scaled by powers of two, which bring B's diagonal near
 * 1, so that units do not count. All is collective. */
#pragma once

#include "matrix/vectors.h"
#include "ops/spectra/eigh_damage.h"

typedef struct {
    Task *task;
    Matrix U; /* first the scaled B, then its factor, at last that of B itself */
    double *scales, *inverse_scales;
    Scalar *z, *B_image, *work[3]; /* sets of THIN_VECTORS vectors */
    /* Estimated 2-norms, of the scaled matrices. */
    double A_norm, B_norm, inverse_norm;
    /* The largest entries of B z - U^H U z, and of A z - U^H C U z. */
    double factor_error, reduction_error;
} Metric;

/* Refuses a second operand that does not fit the first, and matches its labels. */
Status metric_accept(Task *task);
Status metric_create(Metric *metric, Task *task);

/* Loads the scaled B, or the scaled factor if that is the operand. `rows` is workspace. */
Status metric_load(Metric *metric, Matrix into, Norms rows);
/* Factors what was loaded into U. Refuses a B that is not positive definite to the working precision. */
Status metric_factor(Metric *metric);
/* Replaces the scaled *A with the matrix of the standard problem. U then loses its scales. */
Status metric_reduce(Metric *metric, Matrix *A, Damage damage);

/* Local. Of the scaled B. */
static inline double metric_condition(const Metric *metric)
{
    return fmax(metric->B_norm * metric->inverse_norm, 1);
}

/* Local. The check of the factor and the reduction, which gave a matrix of that 2-norm. */
double metric_ratio(const Metric *metric, double reduced_norm);
/* Local. Warns, and says so, if B's condition has cost half the digits of an eigenvalue of modulus `least`. A
 * was scaled by 2^exponent. */
bool metric_warn(const Metric *metric, double least, int exponent);
