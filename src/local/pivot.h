/* Gaussian elimination of one panel with partial pivoting, on one device.
 *
 * No row moves. Each carries a label, its place under LAPACK's swaps, which also breaks ties, and pivot
 * rows are copied out to `top`. A skipped column has a zero row in `top` and zero multipliers, so the
 * shapes in the recursion never depend on the rank, and the host need not wait for it. */
#pragma once

#include "local/row_map.h"

/* For a panel of w columns. Rows count from the panel's first.
 *   plan[PLAN_SOURCE][j]  the pivot row of column j, or -1; at w, nonzero if the device stalled
 *   plan[PLAN_TARGET][j]  the row it is to become, or -1
 *   plan[PLAN_DISPLACED_TO][i]  where row i goes to make way, or -1
 *   plan[PLAN_CURSOR][j]  the pivots found before column j; at w, all of them */
typedef struct {
    View transposed; /* w x rows: the panel's transpose, which becomes the multipliers' */
    View top;        /* (w + 1) x w: L11 and U11, then each column's best candidate, taken or not */
    View plan;       /* PLAN_ROWS x (w + 1), TYPE_INDEX */
} PivotPanel;

/* Skips a column whose best candidate is no larger than `threshold`; with a negative one, none. */
void local_pivot_panel(Lane *lane, PivotPanel panel, double threshold);

/* The compute units that the leaves of a panel with this many rows must hold at once. */
Index local_pivot_units(const Lane *lane, Index rows);
