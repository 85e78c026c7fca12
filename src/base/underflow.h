/* What narrowing to single precision loses. An entry under that range loses nothing that counts while its row
 * and its column each keep an entry within it: the loss is then smaller than their rounding. */
#pragma once

#include "base/fault.h"
#include "base/scalar.h"

#include <float.h>
#include <math.h>

/* Of several entries it is the largest of theirs. */
typedef enum { FATE_EXACTLY_SMALL, FATE_LOST, FATE_KEPT } Fate;

typedef struct {
    Index rows, columns;
    unsigned char *of_rows, *of_columns; /* Fates; NULL for a vector, whose rows are single entries */
    Fate of_all;
    double largest_lost;
} Underflow;

/* In a Hermitian matrix of which one triangle is noted, row i and column i count as one. */
Underflow underflow_create(Fault *fault, Index rows, Index columns, bool is_hermitian);
/* Accepts a zeroed Underflow. */
void underflow_destroy(Underflow *underflow);

static inline void underflow_note_fate(Underflow *underflow, Index row, Index column, Fate fate, double size)
{
    if (fate == FATE_LOST)
        underflow->largest_lost = fmax(underflow->largest_lost, size);
    if (fate > underflow->of_all)
        underflow->of_all = fate;
    if (underflow->of_rows && fate > underflow->of_rows[row])
        underflow->of_rows[row] = (unsigned char)fate;
    if (underflow->of_columns && fate > underflow->of_columns[column])
        underflow->of_columns[column] = (unsigned char)fate;
}

static inline void underflow_note(Underflow *underflow, Index row, Index column, Scalar value)
{
    const double x = fabs(creal(value)), y = fabs(cimag(value));
    const bool is_small = x < FLT_MIN && y < FLT_MIN;
    if (!is_small || (float)x != x || (float)y != y)
        underflow_note_fate(underflow, row, column, is_small ? FATE_LOST : FATE_KEPT, x > y ? x : y);
}
