/* Where the pivot columns and the free ones of a row echelon form lie on this rank. All is local unless it
 * says otherwise. */
#pragma once

#include "device/workspace.h"
#include "linalg/linear_systems/elimination.h"

typedef struct {
    Matrix R;
    const Pivots *pivots;
    Index *order; /* this rank's columns: the first `own_pivots` have a pivot, the others none */
    Index own_pivots;
    View list; /* the same, on the device */
} PivotColumns;

/* Collective. free() `order`, after a failure too. */
Status pivot_columns_find(Context *cx, Workspace *work, Matrix R, const Pivots *pivots, PivotColumns *found);

/* The rows of the pivots that lie in these columns. */
Range pivot_rows(const PivotColumns *split, Range columns);
/* The places in `order` of those of these columns that have a pivot, and of those that have none. */
Range own_pivot_columns(const PivotColumns *split, Range columns);
Range own_free_columns(const PivotColumns *split, Range columns);

/* Moves this rank's columns of R into `order`, or back. */
void pivot_columns_reorder(Context *cx, const PivotColumns *split, bool goes_back);
