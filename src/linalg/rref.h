/* From a row echelon form to the reduced one. All collective. */
#pragma once

#include "linalg/elimination.h"
#include "matrix/block_row.h"

/* A mask whose diagonal runs through the pivots, and past the last column in the rows that have none. */
Mask echelon_mask(Context *cx, Matrix R, const Pivots *pivots, int part);

/* Back substitution on the columns without a pivot; the others become exactly the identity's. */
Status reduce_echelon_form(Context *cx, Matrix R, const Pivots *pivots);
