/* The element types, carried as a run-time tag. */
#pragma once

#include "base/index.h"

#include <complex.h>

#ifndef CMPLX /* older glibc defines it for GCC alone */
#define CMPLX(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))
#endif

/* The last two are never working types. TYPE_INDEX tags arrays of Index, and TYPE_PAIR real numbers that are
 * each two doubles: the nearest one, and the remainder. */
typedef enum {
    TYPE_FLOAT32,
    TYPE_FLOAT64,
    TYPE_COMPLEX64,
    TYPE_COMPLEX128,
    TYPE_INDEX,
    TYPE_PAIR
} ScalarType;
enum { WORKING_TYPE_COUNT = 4 };

/* Any element, as the host computes with it. */
typedef double complex Scalar;

const char *type_name(ScalarType type);
size_t type_size(ScalarType type);
bool type_is_complex(ScalarType type);
bool type_is_double(ScalarType type);
ScalarType type_of(bool is_complex, bool is_double);
ScalarType type_real(ScalarType type);
ScalarType type_complex(ScalarType type);
/* The narrowest type that holds both. */
ScalarType type_common(ScalarType a, ScalarType b);
/* Real operations in one of this type: the textbook count is four times higher for complex numbers. */
double type_operations(ScalarType type);
/* The unit roundoff: 2^-53 or 2^-24. */
double type_epsilon(ScalarType type);

static inline Scalar scalar_get(ScalarType type, const void *array, Index at)
{
    switch (type) {
    case TYPE_FLOAT32:
        return ((const float *)array)[at];
    case TYPE_FLOAT64:
        return ((const double *)array)[at];
    case TYPE_COMPLEX64:
        return ((const float complex *)array)[at];
    case TYPE_COMPLEX128:
        return ((const double complex *)array)[at];
    case TYPE_INDEX:
        return (double)((const Index *)array)[at];
    case TYPE_PAIR:
        return ((const double *)array)[2 * at];
    }
    return 0;
}

static inline double real_at(bool is_double, const void *reals, Index at)
{
    return is_double ? ((const double *)reals)[at] : ((const float *)reals)[at];
}

/* A real type keeps the real part. */
static inline void scalar_put(ScalarType type, void *array, Index at, Scalar value)
{
    switch (type) {
    case TYPE_FLOAT32:
        ((float *)array)[at] = (float)creal(value);
        break;
    case TYPE_FLOAT64:
        ((double *)array)[at] = creal(value);
        break;
    case TYPE_COMPLEX64:
        ((float complex *)array)[at] = (float complex)value;
        break;
    case TYPE_COMPLEX128:
        ((double complex *)array)[at] = value;
        break;
    case TYPE_INDEX:
        ((Index *)array)[at] = (Index)creal(value);
        break;
    case TYPE_PAIR:
        ((double complex *)array)[at] = creal(value);
        break;
    }
}
