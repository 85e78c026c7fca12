/* For tests of the checks: ECHELON_INJECT=result:N:RANK does the N-th of these kinds of damage. */
#pragma once

#include "ops/task.h"

typedef enum {
    DAMAGE_NONE,
    DAMAGE_RESULT,    /* a block of the vectors, or without them a value */
    DAMAGE_MATRIX,    /* once the probes have seen it */
    DAMAGE_DOUBLED,   /* the first pair stands in for the second too */
    DAMAGE_SKIPPED,   /* the pairs are true ones, but their numbers are out by one */
    DAMAGE_FACTOR,    /* of B */
    DAMAGE_REDUCTION, /* to the standard problem */
    DAMAGE_UNPROBED,  /* the vectors, once the probe check has passed */
    DAMAGE_END
} Damage;

/* Collective. */
Damage damage_due(Task *task);

/* Local. The pairs to find in place of the wanted ones. */
Range damaged_range(Damage damage, Range wanted, Index order);
/* Local. Comes after that. V may be zeroed. */
void damage_pairs(Context *cx, Damage damage, Range wanted, Index order, double *values, Matrix V);
