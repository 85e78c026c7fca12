/* Entry-by-entry work on a distributed matrix, or on a triangle of it. All is local, on the bulk queue.
 * A part is a set of PART_ bits, and speaks of the matrix itself, however that is distributed and stored. */
#pragma once

#include "local/row_map.h"
#include "matrix/matrix.h"

/* For this rank's share of A from global row `row` and column `column` on. */
static inline Mask matrix_mask(Matrix A, int part, Index row, Index column)
{
    return A.is_distributed_by_columns
               ? (Mask){part | PART_MAPS_COLUMNS, row_map(A.layout, column, row), NO_VIEW}
               : (Mask){part, row_map(A.layout, row, column), NO_VIEW};
}

/* For all of a row-major A, whose local row i meets the diagonal in global column steps[i]. */
static inline Mask matrix_steps_mask(Matrix A, int part, View steps)
{
    Mask mask = matrix_mask(A, part, 0, 0);
    mask.steps = steps;
    return mask;
}

void matrix_fill(Context *cx, Matrix A, int part, Scalar value);
/* The two are on the devices, and distributed alike. Zeros stand outside the part. */
void matrix_copy_part(Context *cx, Matrix from, int part, Matrix to);
/* Likewise, for a mask as matrix_mask or matrix_steps_mask gives it. */
void matrix_copy_masked(Context *cx, Matrix from, Mask mask, Matrix to);
/* Of two that are on the devices and distributed by rows alike, the first columns that both have. */
void matrix_copy_columns(Context *cx, Matrix from, Matrix to);
/* From double precision to single, and to += from the other way. They lie alike on the devices. */
void matrix_narrow(Context *cx, Matrix from, Matrix to);
void matrix_add_widened(Context *cx, Matrix from, Matrix to);
void matrix_conjugate(Context *cx, Matrix A);
/* A = scale A + shift I. A conjugated view is conjugated first. */
void matrix_scale_and_shift(Context *cx, Matrix A, Scalar scale, Scalar shift);
/* For tests of the checks: spoils this rank's first diagonal block. */
void matrix_damage(Context *cx, Matrix A);
