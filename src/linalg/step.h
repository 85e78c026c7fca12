/* One block step of Gaussian elimination, as its parts hand it to each other. */
#pragma once

#include "local/pivot.h"
#include "matrix/block_row.h"

typedef struct {
    Index number;
    Index row;      /* where the step's pivot rows begin */
    Range columns;  /* of its panel; empty when no step is left */
    Index count;    /* of its pivots; until the panel is back, the most there can be */
    int root;       /* the rank that factors the panel */
    View top, plan; /* as in PivotPanel */
    Index *host_plan;
} Step;

static inline Index step_width(const Step *step)
{
    return range_size(step->columns);
}

static inline Index *step_host_list(const Step *step, Index plan_row)
{
    return step->host_plan + plan_row * step->plan.row_stride;
}

static inline View step_list(const Step *step, Index plan_row)
{
    return view_rows(step->plan, range(plan_row, plan_row + 1));
}
