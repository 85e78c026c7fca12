/* Applying a series of block reflectors I - V T V^H on a CPU. Each has group_width columns and reaches that
 * many more rows than the one before, so one pass over Z applies one and forms T V^H Z for the next. A
 * column's bits do not depend on the others. */
#pragma once

#include "device/workspace.h"
#include "local/hermitian/band.h"

static inline Index group_width(ScalarType type)
{
    return GROUP_REALS / type_parts(type);
}

typedef struct {
    Queue *queue;
    View sums, weights, edge;
} GroupEngine;

/* For a Z of so many columns. */
GroupEngine group_engine_create(Workspace *work, Queue *queue, ScalarType type, Index columns);

/* Applies `now`, which was the last call's `next`. Either may have no rows, and Z has those of the longer. Z
 * is row-major and the others are dense; CPU_ROWS rows past the end of `now` may be read. T belongs to
 * `next`. */
void local_reflect_and_weigh(const GroupEngine *engine, View now, View next, View T, View Z);
