/* Subtraction, entry by entry, on one device. */
#pragma once

#include "device/lane.h"

/* Subtracts the single row `values` from every row of A. */
void local_subtract_row(Lane *lane, View A, View values);
/* A = 0 - A, which unlike -1 A leaves no negative zero. */
void local_negate(Lane *lane, View A);
