/* Applying the chase's reflectors on a CPU, with hardly more operations than one at a time takes. A bundle is
 * the block reflector of one step of a few neighbouring sweeps. Its weights for a strip of columns stay in
 * registers. A column's bits do not depend on the others. */
#pragma once

#include "device/workspace.h"
#include "local/hermitian/band.h"

/* Workspace for the sweeps of a matrix of that order. */
View bundles_take(Workspace *work, ScalarType type, Index order);

/* Z = Q Z, for some steps of at most WINDOW_SWEEPS sweeps. `kept` is as the chase leaves it, from the
 * diagonal entry of the first sweep on, and Z begins with that row. The steps go in rising order, and at most
 * bundles_steps at a time. */
void local_apply_steps(Queue *queue, View bundles, View kept, Range steps, View Z);

static inline Index bundles_steps(View bundles)
{
    return bundles.rows;
}
