/* The checks. The default ones compare a result with the system's probes, and need no copy of A; the full
 * ones form LAPACK's residuals from a fresh one. All collective. */
#pragma once

#include "ops/linear_systems/system.h"

/* What rounding leaves in one entry of a probe, for vectors of unit size. Errors of either sign add up as
 * the square root of their number; LAPACK's factor N would let a random answer pass in single precision. */
double probe_noise(const System *system);
/* Less, for a large system's solutions: one wrong block is a small part of their length. */
double solution_noise(const System *system);

/* A solution or an inverse of the scaled system, which rows.by and columns.by make the user's. */
typedef struct {
    const System *system;
    Matrix X;
    Scales rows, columns;
    bool is_scaled, may_overflow;
    double (*measure)(void *state); /* the check's ratio, of X as scaled */
    void *state;
} ScaledResult;

/* X goes through the scales and back, so that the check sees whatever those cost. It ends unscaled. */
Status check_and_unscale(const ScaledResult *result);

/* Checks the scaled inverse as --verify says, and unscales it. Its rows solve x^T A = e^T, or `by_columns`
 * its columns A x = e. */
Status check_inverse(System *system, Matrix X, bool by_columns);
/* The same for a new inverse, which is first diagnosed, and refused if A is singular. */
Status diagnose_and_check_inverse(System *system, Matrix X, bool by_columns);

/* Takes scaled factors. Checks them unless --verify is off, and in the same passes diagnoses square ones.
 * Where U grew so much that the probe's own rounding could explain a failure, it sets *is_undecided and
 * leaves it to the full check. */
Status check_and_diagnose_factors(System *system, bool *is_undecided);

/* For A = L L^H, or its transpose: leaves y^T L in `half`, and gives the ratio of y^T L L^H against y^T A.
 * Both arrays hold THIN_VECTORS vectors. */
double cholesky_ratio(const System *system, bool is_transposed, Scalar *half, Scalar *other);
/* Local. The share of b^H A^-1 b that may be rounding error in that precision. */
double quadratic_rounding(const System *system, ScalarType precision);

/* Records the largest entry of a residual, and gives its 1-norm. */
double residual_norm(System *system, Matrix residual);
/* The infinity-norm FOR_ROWS, the 1-norm FOR_COLUMNS. It may lie beyond the range of A's entries. */
long double matrix_norm(System *system, Matrix A, Direction direction);
/* N eps, the unit of LAPACK's ratios. */
double lapack_unit(const System *system);
/* error / (norm unit), where no error needs no norm. */
double relative_ratio(double error, long double norm, double unit);

/* Takes the factors as the user gets them, and does nothing unless undecided or under --verify full. */
Status check_factors_fully(System *system, bool is_undecided);
