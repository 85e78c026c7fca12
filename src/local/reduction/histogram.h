/* How the moduli in each row of a matrix are spread over their sizes. */
#pragma once

#include "local/row_map.h"

#include <math.h>

/* Bin 0 ends at the first power of two above the largest modulus, and the last takes all that is left. */
typedef enum { BINS_OF_OCTAVES, BINS_OF_HALF_OCTAVES } BinWidth;

/* The least modulus in a bin, over that power of two. */
static inline double bin_floor(BinWidth width, int bin)
{
    if (bin == HISTOGRAM_BINS - 1)
        return 0;
    return width == BINS_OF_OCTAVES ? ldexp(0.5, -bin) : ldexp(bin % 2 == 0 ? 0.75 : 0.5, -(bin / 2));
}

typedef struct {
    uint32_t counts[HISTOGRAM_BINS];
} RowCounts;

/* Fills `counts`, a dense view in A's type with the bytes of a RowCounts in each row. `largest` has a column
 * for each row of A; if it is empty, `common` serves them all. A larger modulus counts in bin 0. */
void local_count_moduli(Queue *queue, View A, View largest, double common, BinWidth width, View counts);
