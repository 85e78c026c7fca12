/* Another source, transposed or with its rows in another order. Its labels follow. */
#pragma once

#include "matrix/source.h"

/* All local; NULL after a fault. `original` must outlive the result, and is not closed with it. */
Source *source_transposed(Fault *fault, Source *original);
/* Row i is the original's row order[i]. The order is copied. */
Source *source_reordered(Fault *fault, Source *original, const Index *order);
