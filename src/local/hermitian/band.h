/* What the launchers of this folder share. */
#pragma once

#include "hermitian/geometry.h"
#include "local/launch.h"
#include "local/proof.h"

/* The half-width of the band that a Hermitian matrix is first reduced to. */
static inline Index band_width(ScalarType type)
{
    return BAND_REALS / type_parts(type);
}

static inline Kernel hermitian_kernel(const char *name, ScalarType type)
{
    return (Kernel){"hermitian", name, type};
}

/* For all the kernels of this folder. */
extern const KnownProblems hermitian_problems;
