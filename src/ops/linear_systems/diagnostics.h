/* What a square matrix's factors say about it: its determinant, its condition, and whether to go on.
 * All collective. */
#pragma once

#include "ops/linear_systems/system.h"

typedef struct {
    double log_abs_det;
    Scalar det_sign; /* 0 after a zero pivot */
    double rcond;
} Diagnostics;

/* From system->pivots, or from the diagonal of a Cholesky factor. Leaves rcond at 0. */
Diagnostics diagnostics_from_factors(System *system, Matrix factors);
/* Estimates rcond from the scaled factors, or takes it from the scaled inverse. */
Status diagnostics_estimate_rcond(System *system, Matrix factors, Diagnostics *diagnostics);
Status diagnostics_measure_rcond(System *system, Matrix inverse, Diagnostics *diagnostics);

/* Both record the verdict in the result, and warn of the digits that a solution is likely to lose.
 * The second refuses a matrix that is singular to the system's precision, unless --force overrules it. */
void diagnostics_announce(System *system, Diagnostics diagnostics);
Status diagnostics_require_regular(System *system, Diagnostics diagnostics);

/* Local. The system's factors, for quick and rough solves: see triangular_invert_blocks. */
PLUQ with_inverted_blocks(const System *system, Workspace *work, PLUQ F);
