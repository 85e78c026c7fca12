/* Choosing a system's scales, and measuring the scaled matrix. */
#pragma once

#include "matrix/census.h"
#include "ops/linear_systems/system.h"

/* For the rows and the columns. The last scales the rows alike, and so changes no pivot. */
typedef enum { SCALE_EACH, SCALE_ALIKE, SCALE_EACH_COLUMN } ScaleRule;

/* Collective. Loads A, and scales it. Fills in the system's scales, sizes and probes, from one pass if the
 * rows and columns are much alike. */
Status equilibrate_general(System *system, ScaleRule rule);
/* Collective. The same for a loaded A, of which the census has been taken, though perhaps before a change. */
Status equilibrate_hermitian(System *system, Census *census, bool has_changed);
/* Local. One to take of A, with the probes, the norms and the work vectors for its arrays. */
Census system_census(const System *system);

/* Local. */
void apply_scales(const System *system, Matrix A);

/* 1 for a size that is safely inside the range of `precision`; else the power of two that brings it to 1. */
double scale_into_range(double size, ScalarType precision);
