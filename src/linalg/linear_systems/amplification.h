/* How far the rounding errors of a matrix's pivot columns reach into its later columns. */
#pragma once

#include "linalg/linear_systems/elimination.h"

/* A column's candidate counts as zero up to the elimination's threshold. It is in doubt up to `error` times
 * the column's amplification, but no further than its ceiling. */
typedef struct {
    double error;
    const double *sizes, *ceilings; /* of each column */
    double *limits;                 /* for each column, where the doubt ends */
} Doubt;

/* Collective. R is as `eliminate` has left it. A column's amplification is the size of the terms that
 * combine it from the pivot columns before it, leaving out those in doubt.
 * Estimates these in one pass, to fill in the limits. The bits do not depend on the rank count. */
Status estimate_amplification(Context *cx, Matrix R, const Pivots *pivots, const Scalar *probes, Doubt doubt);
