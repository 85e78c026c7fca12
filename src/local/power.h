/* The product that an eigenvalue iteration repeats, and what it looks at in between. Vectors are rows. */
#pragma once

#include "device/lane.h"

/* Where all terms are non-negative, an entry of the product, even divided by a number, is off by less than
 * this many unit roundoffs, whatever the length: 4 in a batch, 2 for compensated sums, 8 for their tree. */
enum { POWER_ROUNDING = 20 };

/* y = A (scale x), reading A once. x and y share a type, real or complex whatever A's is; with real ones,
 * only the real part of A counts. An entry's bits depend on its row and on x alone. */
void local_power_product(Lane *lane, View A, double scale, View x, View y);

/* Of real y against x times the scale. */
typedef struct {
    double low, high;         /* of the ratios */
    double smallest, largest; /* of y */
    double quotient;          /* Rayleigh's */
} Comparison;

/* Waits. */
Comparison local_compare(Lane *lane, double scale, View x, View y);

typedef struct {
    double largest, squares; /* over real and imaginary parts */
    bool has_negative, has_imaginary;
} Scan;

/* Waits. */
Scan local_scan(Lane *lane, View A);
