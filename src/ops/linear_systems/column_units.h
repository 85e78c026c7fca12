/* The scales of the columns under which `ref` and `rref` decide the rank, so that their units do not. */
#pragma once

#include "ops/linear_systems/system.h"

typedef struct {
    System *system;
    bool differ;            /* else the system is as it was prepared, and there are no gains */
    double tolerance;       /* of the scaled matrix */
    double plain_tolerance; /* before its columns were scaled */
    double *gains; /* for each column, the power of two that it is scaled by, beyond the whole matrix */
    double *ceilings, *limits; /* as in Doubt */
    double noise;              /* a column up to this size is taken for rounding error; 0 under --tolerance */
} ColumnUnits;

/* Collective. For a prepared system with its columns' sizes. Chooses the tolerance and, unless the user has,
 * brings columns that differ by more than ten times to one size. */
Status units_equilibrate(ColumnUnits *units, System *system);

/* Collective. Eliminates the system's matrix. A small column that a cancellation of larger ones explains has
 * their rounding errors: it is scaled as they are, and the elimination is repeated. */
Status units_eliminate(ColumnUnits *units);

/* Whether the whole column is taken for rounding error. */
bool units_is_noise(const ColumnUnits *units, Index column);

static inline double units_gain(const ColumnUnits *units, Index column)
{
    return units->differ ? units->gains[column] : 1;
}
