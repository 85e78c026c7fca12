/* What the launchers of this folder share. */
#pragma once

#include "hermitian/geometry.h"
#include "hermitian_cpu/geometry.h"
#include "local/launch.h"
#include "local/proof.h"

/* The half-width of the band that a Hermitian matrix is first reduced to. */
static inline Index band_width(ScalarType type)
{
    return BAND_REALS / type_parts(type);
}

/* The same where all ranks have the cpu family. They then take the program for CPUs, and no other does. */
static inline Index cpu_band_width(ScalarType type)
{
    return CPU_BAND_REALS / type_parts(type);
}

/* The columns of a CPU's work-item, in whole strips. Each item reads all the reflectors, so they are few. */
static inline Index item_width(const Queue *queue, Index columns, Index strip)
{
    const Index cores = queue_info(queue)->compute_units;
    return round_up(ceil_div(columns, cores > 1 ? 4 * cores : 1), strip);
}

static inline Kernel hermitian_cpu_kernel(const char *name, ScalarType type)
{
    return (Kernel){"hermitian_cpu", name, type};
}

static inline Kernel hermitian_kernel(const char *name, ScalarType type)
{
    return (Kernel){"hermitian", name, type};
}

/* For the two programs. */
extern const KnownProblems hermitian_problems, hermitian_cpu_problems;
