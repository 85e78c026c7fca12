/* An operation's operands as the Design of linalg/least_squares/reduced.h: A, and B if there is one. */
#pragma once

#include "linalg/least_squares/reduced.h"
#include "ops/task.h"

/* Collective. Loads the design's matrices, or has those that are out of core follow their sources. The
 * reduction notices NaN by itself, which spares task_load's pass unless the options change A. */
Status design_open(Task *task, const Design *design);
/* On every rank. Refuses the entry that spoiled a reduction, if one did. */
Status design_require_finite(Task *task, const Reduced *reduced);

/* What rounding leaves of a column of length 1. Even the shortest one is rounded several times. */
static inline double design_noise(const Task *task, const Reduced *reduced)
{
    return (2 + sqrt((double)index_max(reduced->rows, reduced->unknowns))) * type_epsilon(task->type);
}
