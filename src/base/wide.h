/* Host numbers whose range holds the products and squares of any entries of the working types. */
#pragma once

#include "base/scalar.h"

#include <math.h>

typedef long double WideReal;
typedef long double complex Wide;

static inline WideReal wide_square(Wide value)
{
    return creall(value) * creall(value) + cimagl(value) * cimagl(value);
}

/* A sum of twice the precision, so that its rounded value does not depend on the order of the terms. */
typedef struct {
    WideReal high, low;
} LongSum;

static inline void long_sum_add(LongSum *sum, WideReal term)
{
    const WideReal high = sum->high + term, taken = high - sum->high;
    sum->low += (sum->high - (high - taken)) + (term - taken);
    sum->high = high;
}

static inline WideReal long_sum_value(LongSum sum)
{
    return sum.high + sum.low;
}
