/* What a square matrix's factors say about it: its determinant, its condition, and whether to go on. All is
 * collective, and works on system->diagnostics. */
#pragma once

#include "linalg/linear_systems/condition.h"
#include "ops/linear_systems/system.h"

/* Local. For a Factorization: that of the scaled matrix is `sign` times the product of the pivots to a power.
 */
void determinant_from_pivots(System *system, const Scalar *pivots, int power, Scalar sign);

/* Takes the determinant and estimates rcond, from the scaled factors. Stored factors have both already. */
Status diagnose_factors(System *system);
/* The same for new factors, with a test in the same passes unless that is NULL. */
Status diagnose_factors_testing(System *system, ProbeTest *test);
/* Takes rcond from the sums of the moduli in the scaled inverse's columns, where each row has been divided by
 * its column_balance. */
Status diagnose_inverse(System *system, const double *column_sums);

/* Both record them in the result, and warn of the digits that a solution is likely to lose. The second
 * refuses a matrix that is singular to the system's precision, unless --force overrules it. */
void diagnostics_announce(System *system);
Status diagnostics_require_regular(System *system);
