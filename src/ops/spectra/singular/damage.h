/* For tests of the checks: the kinds of eigh_damage.h that a singular value decomposition can suffer. */
#pragma once

#include "ops/spectra/singular/decomposition.h"

/* Local. Comes between the last run and the check. A skipped triple leaves one fewer of the leading ones, and
 * otherwise a zero. */
void damage_triples(Decomposition *d);
