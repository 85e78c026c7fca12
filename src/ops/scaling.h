/* Choosing a system's scales, and measuring the scaled matrix. */
#pragma once

#include "ops/system.h"

/* Collective. Both scale the loaded A, and fill in the system's scales and sizes. */
Status survey_general(System *system);
Status survey_hermitian(System *system, const Scalar *diagonal);

/* Local. */
void apply_scales(System *system);

/* 1 for a size that is safely inside the range of `precision`; else the power of two that brings it to 1. */
double scale_into_range(double size, ScalarType precision);
