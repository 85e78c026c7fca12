/* Another source, transposed, conjugated, cut to a triangle, or with its rows in another order. Its labels
 * follow. */
#pragma once

#include "matrix/source.h"

/* All local; NULL after a fault. `original` must outlive the result, and is not closed with it. */
Source *source_transposed(Fault *fault, Source *original);
/* Row i is the original's row order[i]. The order is copied. */
Source *source_reordered(Fault *fault, Source *original, const Index *order);
Source *source_conjugated(Fault *fault, Source *original);
/* Zeros stand outside `part`, which is PART_UPPER or PART_LOWER, or one of their forms with a unit diagonal.
 */
Source *source_triangle(Fault *fault, Source *original, int part);
