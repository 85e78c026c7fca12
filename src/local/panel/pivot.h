/* Gaussian elimination of one panel with partial pivoting, on one device.
 *
 * No row moves during the search. Each carries a label, its place under LAPACK's swaps, which also breaks
 * ties, and pivot rows are copied out to `top`. A skipped column has a zero row in `top` and zero
 * multipliers, so the shapes in the recursion never depend on the rank, and the host need not wait for it. */
#pragma once

#include "local/product/product.h"

/* For a panel of w columns. Rows count from the panel's first.
 *   plan[PLAN_SOURCE][j]  the pivot row of column j, or -1; at w, nonzero if the device stalled
 *   plan[PLAN_TARGET][j]  the row it is to become, or -1
 *   plan[PLAN_DISPLACED_TO][i]  where row i goes to make way, or -1
 *   plan[PLAN_CURSOR][j]  the pivots found before column j; at w, all of them */
typedef struct {
    View transposed; /* w x rows: the panel's transpose, which becomes the multipliers' */
    View top;        /* (w + 1) x w: L11 and U11, then each column's best candidate, taken or not */
    View plan;       /* PLAN_ROWS x (w + 1), TYPE_INDEX, dense */
    View count;      /* 1 x 1, TYPE_INDEX: of the pivots */
} PivotPanel;

static inline View panel_list(PivotPanel panel, Index plan_row)
{
    return view_rows(panel.plan, range(plan_row, plan_row + 1));
}

/* L11 and U11. */
static inline View panel_triangles(PivotPanel panel)
{
    return view_rows(panel.top, range(0, panel.top.columns));
}

typedef struct {
    Engine engine;     /* it serves a triangle of the panel's width too */
    View labels, mail; /* mail carries the groups' candidates */
} PivotWork;

/* The engine is for a C of width x max(rows, width), and that depth. */
Index pivot_depth(const Queue *queue, ScalarType type, Index width);
PivotWork pivot_work_create(Workspace *work, Engine engine, Index rows);

/* Skips a column whose best candidate is no larger than `threshold`; with a negative one, none.
 * At the end, the multipliers of the displaced rows are copied to where those rows are to go. */
void local_pivot_panel(const PivotWork *work, PivotPanel panel, double threshold);

/* Copies the plan and the best candidates, each into one row. */
void local_keep_pivots(Queue *queue, PivotPanel panel, View plan, View candidates);

/* The compute units that the leaves of a panel with this many rows must hold at once. */
Index local_pivot_units(const Queue *queue, Index rows);
