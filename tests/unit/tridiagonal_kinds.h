/* Tridiagonal matrices that are hard for divide and conquer, and the measures of an answer. */
#pragma once

#include "linalg/spectra/tridiagonal/tridiagonal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef enum {
    KIND_HERMITE, /* what a random Hermitian matrix reduces to */
    KIND_LAPLACE,
    KIND_LEGENDRE,
    KIND_TWO_BANDS,
    KIND_RANDOM,
    KIND_ZERO,
    KIND_IDENTITY,
    KIND_DIAGONAL,
    KIND_WILKINSON,
    KIND_GLUED,
    KIND_CLUSTERED,
    KIND_REPEATED,
    KIND_FALLING,
    KIND_RISING,
    KIND_WEAK,
    KIND_WILD,
    KIND_COUNT
} Kind;

static const char *const kind_names[KIND_COUNT] = {
    "hermite",   "laplace", "legendre",  "two-bands", "random",  "zero",   "identity", "diagonal",
    "wilkinson", "glued",   "clustered", "repeated",  "falling", "rising", "weak",     "wild"};

typedef struct {
    double diagonal, beside;
} Row;

/* x and y are random, between -1 and 1. */
static inline Row row_of(Kind kind, Index at, Index order, double x, double y)
{
    const double i = (double)at, n = (double)order;
    switch (kind) {
    case KIND_HERMITE:
        return (Row){2.4 * x, sqrt(n - i) + y};
    case KIND_LAPLACE:
        return (Row){2, -1};
    case KIND_LEGENDRE:
        return (Row){0, (i + 1) / sqrt(4 * (i + 1) * (i + 1) - 1)};
    case KIND_TWO_BANDS:
        return (Row){at % 2 ? 1 + 1e-5 * x : -1, 0.03};
    case KIND_RANDOM:
        return (Row){x, y};
    case KIND_IDENTITY:
        return (Row){1, 0};
    case KIND_DIAGONAL:
        return (Row){round(9 * x), 0};
    case KIND_WILKINSON:
        return (Row){fabs(i - (n - 1) / 2), 1};
    case KIND_GLUED:
        return (Row){fabs((double)(at % 15 - 7)), at % 15 == 14 ? 0x1p-27 : 1};
    case KIND_CLUSTERED:
        return (Row){1 + 1e-14 * x, (order % 2 ? 1e-14 : 1e-6) * y};
    case KIND_REPEATED:
        return (Row){(double)(at % 3), at % 3 == 2 ? 1e-16 * y : 1};
    case KIND_FALLING:
        return (Row){pow(1e-18, i / n), y * pow(1e-18, (i + 0.5) / n)};
    case KIND_RISING:
        return (Row){pow(1e-18, 1 - i / n), y * pow(1e-18, 1 - (i + 0.5) / n)};
    case KIND_WEAK:
        return (Row){round(3 * x), y > 0.8 ? 0 : copysign(pow(1e-20, fabs(y)), y)};
    case KIND_WILD:
        return (Row){copysign(pow(1e-300, pow(x, 4)), x), pow(1e-300, pow(y, 4))};
    default:
        return (Row){0, 0};
    }
}

static inline void fill_tridiagonal(Kind kind, Tridiagonal T, uint64_t seed)
{
    unsigned short state[3] = {(unsigned short)kind, (unsigned short)seed, (unsigned short)(seed >> 16)};
    for (Index i = 0; i < T.order; i++) {
        const double x = 2 * erand48(state) - 1, y = 2 * erand48(state) - 1;
        const Row row = row_of(kind, i, T.order, x, y);
        T.diagonal[i] = row.diagonal;
        T.off_diagonal[i] = i + 1 < T.order ? row.beside : 0;
    }
}

/* Never zero. */
static inline double tridiagonal_norm(Tridiagonal T)
{
    double norm = DBL_MIN;
    for (Index i = 0; i < T.order; i++)
        norm = fmax(norm, fabs(T.diagonal[i]) + fabs(T.off_diagonal[i]) +
                              (i > 0 ? fabs(T.off_diagonal[i - 1]) : 0));
    return norm;
}

/* In the 1-norm, as that is. */
static inline double tridiagonal_residual(Tridiagonal T, double value, const double *x)
{
    double sum = 0;
    for (Index i = 0; i < T.order; i++)
        sum += fabs((T.diagonal[i] - value) * x[i] + (i > 0 ? T.off_diagonal[i - 1] * x[i - 1] : 0) +
                    (i + 1 < T.order ? T.off_diagonal[i] * x[i + 1] : 0));
    return sum;
}
