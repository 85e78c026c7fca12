/* What happens to an operand's entries between their own precision and the working type. Whatever an
 * operation would subtract from them is subtracted here, while they still have all their digits. */
#pragma once

#include "base/wide.h"

#include <float.h>
#include <stdlib.h>

/* Zeroed, it only rounds. Indices are those of the operand as it was opened. */
typedef struct {
    /* An entry becomes 2^exponent (entry - offsets). The intake owns the arrays, which may be NULL. */
    int exponent;
    Wide *column_offsets, *diagonal_offsets;
    Index *diagonal_columns; /* for each row, the column that labels move to the diagonal */
    bool gives_remainders;   /* instead, an entry becomes what rounding takes off it */

    bool has_rounded; /* on this rank, by any load since this was cleared */
} Intake;

static inline bool intake_changes(const Intake *intake)
{
    return intake->exponent != 0 || intake->column_offsets || intake->diagonal_offsets ||
           intake->gives_remainders;
}

static inline Index intake_diagonal_column(const Intake *intake, Index row)
{
    return intake->diagonal_columns ? intake->diagonal_columns[row] : row;
}

static inline Scalar intake_scaled(const Intake *intake, Scalar value)
{
    return intake->exponent == 0
               ? value
               : CMPLX(ldexp(creal(value), intake->exponent), ldexp(cimag(value), intake->exponent));
}

static inline Scalar scalar_rounded(ScalarType type, Scalar value)
{
    if (type_is_double(type))
        return value;
    /* GCC 12 drops the rounding where it vectorizes the pair. */
    const volatile float real = (float)creal(value), imaginary = (float)cimag(value);
    return CMPLX(real, imaginary);
}

/* For an entry that is `value` + `remainder`: the latter is what a double does not hold of it. Sets
 * *has_rounded if `type` does not hold the result. */
static inline Scalar intake_entry(const Intake *intake, Index row, Index column, Scalar value,
                                  double remainder, ScalarType type, bool *has_rounded)
{
    if (intake->gives_remainders)
        return value - scalar_rounded(type, value) + remainder;
    const bool is_on_diagonal = intake->diagonal_offsets && column == intake_diagonal_column(intake, row);
    if (is_on_diagonal || intake->column_offsets) {
        const Wide exact = (Wide)value - (is_on_diagonal ? intake->diagonal_offsets[row] : 0) -
                           (intake->column_offsets ? intake->column_offsets[column] : 0) + remainder;
        value = (Scalar)exact;
        remainder = (double)(creall(exact) - creal(value));
    }
    value = intake_scaled(intake, value);
    *has_rounded = *has_rounded || remainder != 0 || scalar_rounded(type, value) != value;
    return value;
}

static inline void intake_clear(Intake *intake)
{
    free(intake->column_offsets);
    free(intake->diagonal_offsets);
    free(intake->diagonal_columns);
    *intake = (Intake){0};
}

/* What the nearest double lacks. */
static inline double remainder_of(WideReal exact)
{
    const double rounded = (double)exact;
    return isfinite(rounded) ? (double)(exact - rounded) : 0;
}

static inline double remainder_of_unsigned(uint64_t exact)
{
    return exact >> DBL_MANT_DIG ? remainder_of((WideReal)exact) : 0;
}

static inline double remainder_of_signed(int64_t exact)
{
    return exact < 0 ? -remainder_of_unsigned(-(uint64_t)exact) : remainder_of_unsigned((uint64_t)exact);
}
