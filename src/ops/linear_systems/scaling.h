/* Choosing a system's scales, and measuring the scaled matrix. */
#pragma once

#include "ops/linear_systems/system.h"

/* For the rows and the columns. The last scales the rows alike, and so changes no pivot. */
typedef enum { SCALE_EACH, SCALE_ALIKE, SCALE_EACH_COLUMN } ScaleRule;

/* Collective. Loads A, and scales it. Fills in the system's scales, sizes and probes, in two or three passes.
 */
Status equilibrate_general(System *system, ScaleRule rule);
/* Collective. The same in one pass, for a loaded A with this diagonal, which becomes the scaled one's. */
Status equilibrate_hermitian(System *system, Scalar *diagonal);

/* Local. */
void apply_scales(const System *system, Matrix A);

/* 1 for a size that is safely inside the range of `precision`; else the power of two that brings it to 1. */
double scale_into_range(double size, ScalarType precision);
