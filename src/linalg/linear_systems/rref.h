/* From a row echelon form, as `eliminate` leaves it, to the reduced one. */
#pragma once

#include "device/workspace.h"
#include "linalg/linear_systems/elimination.h"
#include "local/row_map.h"

/* Local. A mask whose diagonal runs through the pivots, and past the last column in the rows that have none.
 */
Mask echelon_mask(Context *cx, Workspace *work, Matrix R, const Pivots *pivots, int part);
/* Local. */
void clear_left_of_pivots(Context *cx, Matrix R, const Pivots *pivots);

/* Collective. Back substitution on the columns without a pivot; the others become exactly the identity's. R
 * is zero left of its pivots. The workspace is less than the elimination's. */
Status reduce_echelon_form(Context *cx, Matrix R, const Pivots *pivots);

/* Collective. C -= (G's pivot columns) (R's pivot rows), for three matrices that lie alike. */
Status subtract_echelon_product(Context *cx, Matrix G, Matrix R, const Pivots *pivots, Matrix C);
