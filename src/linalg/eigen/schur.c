#include "linalg/eigen/schur.h"

#include <float.h>
#include <math.h>

#define T(i, j) schur.T[(i)*schur.order + (j)]

enum { SWEEP_LIMIT = 300, SWEEPS_BETWEEN_JOLTS = 10 };

static double size_of(Scalar value)
{
    return fabs(creal(value)) + fabs(cimag(value));
}

static void rotate_pair(Scalar *first, Scalar *second, Index count, Index stride, Scalar c, Scalar s)
{
    for (Index at = 0; at < count * stride; at += stride) {
        const Scalar a = first[at], b = second[at];
        first[at] = c * a + s * b;
        second[at] = conj(c) * b - conj(s) * a;
    }
}

/* The similarity in the plane of k and k + 1 that turns (a, b) into (r, 0). Left of `column` its rows are
 * zero, and so are its columns from `row_end` down. */
static void rotate(Schur schur, Index k, Scalar a, Scalar b, Index column, Index row_end)
{
    if (b == 0)
        return;
    const Index n = schur.order;
    const double length = hypot(cabs(a), cabs(b));
    const Scalar c = a / length, s = b / length;
    rotate_pair(&T(k, column), &T(k + 1, column), n - column, 1, conj(c), conj(s));
    rotate_pair(&T(0, k), &T(0, k + 1), row_end, n, c, s);
    rotate_pair(&schur.vectors[k * n], &schur.vectors[(k + 1) * n], n, 1, c, s);
}

static void reduce_to_hessenberg(Schur schur)
{
    for (Index j = 0; j + 2 < schur.order; j++)
        for (Index i = schur.order - 1; i > j + 1; i--) {
            rotate(schur, i - 1, T(i - 1, j), T(i, j), j, schur.order);
            T(i, j) = 0;
        }
}

/* The eigenvalue of the trailing 2 x 2 block that is nearer to its corner. */
static Scalar wilkinson_shift(Schur schur, Index last)
{
    const Scalar half = (T(last - 1, last - 1) - T(last, last)) / 2;
    const Scalar product = T(last, last - 1) * T(last - 1, last), root = csqrt(half * half + product);
    const Scalar divisor = cabs(half + root) > cabs(half - root) ? half + root : half - root;
    return divisor == 0 ? T(last, last) : T(last, last) - product / divisor;
}

static void chase_bulge(Schur schur, Index first, Index last, Scalar shift)
{
    rotate(schur, first, T(first, first) - shift, T(first + 1, first), first, index_min(first + 2, last) + 1);
    for (Index k = first + 1; k < last; k++) {
        rotate(schur, k, T(k, k - 1), T(k + 1, k - 1), k - 1, index_min(k + 2, last) + 1);
        T(k + 1, k - 1) = 0;
    }
}

static double largest_entry(Schur schur)
{
    double largest = DBL_MIN;
    for (Index at = 0; at < schur.order * schur.order; at++)
        largest = fmax(largest, size_of(schur.T[at]));
    return largest;
}

bool schur_factor(Schur schur)
{
    for (Index at = 0; at < schur.order * schur.order; at++)
        schur.vectors[at] = at % (schur.order + 1) == 0;
    reduce_to_hessenberg(schur);
    const double negligible = DBL_EPSILON / 4 * largest_entry(schur);
    for (Index last = schur.order - 1, sweeps = 0; last > 0;) {
        Index first = last;
        while (first > 0 && !(size_of(T(first, first - 1)) <= negligible))
            first--;
        if (first > 0)
            T(first, first - 1) = 0;
        if (first == last) {
            last--;
            sweeps = 0;
        } else if (++sweeps > SWEEP_LIMIT) {
            return false;
        } else { /* the usual shift makes no headway on a cycle */
            const bool jolts = sweeps % SWEEPS_BETWEEN_JOLTS == 0;
            chase_bulge(schur, first, last,
                        jolts ? T(last, last) + 0.75 * size_of(T(last, last - 1))
                              : wilkinson_shift(schur, last));
        }
    }
    return true;
}

void schur_promote(Schur schur, Index from, Index to)
{
    for (Index k = from - 1; k >= to; k--) {
        const Scalar upper = T(k, k), lower = T(k + 1, k + 1);
        rotate(schur, k, T(k, k + 1), lower - upper, k, k + 2);
        T(k, k) = lower;
        T(k + 1, k + 1) = upper;
        T(k + 1, k) = 0;
    }
}

/* Equal eigenvalues are taken to differ by a rounding error. */
static Scalar difference(Scalar a, Scalar b)
{
    const double least = DBL_EPSILON * size_of(a) + DBL_MIN;
    return size_of(a - b) < least ? least : a - b;
}

double schur_last_entry(Schur schur, Index k, Scalar *work)
{
    work[k] = 1;
    Scalar last = schur.vectors[(k + 1) * schur.order - 1];
    double length = 1;
    for (Index i = k - 1; i >= 0; i--) {
        Scalar sum = 0;
        for (Index j = i + 1; j <= k; j++)
            sum += T(i, j) * work[j];
        work[i] = sum / difference(T(k, k), T(i, i));
        last += work[i] * schur.vectors[(i + 1) * schur.order - 1];
        length = hypot(length, cabs(work[i]));
    }
    return fmin(cabs(last) / length, 1); /* 1 after an overflow, too */
}

double schur_first_condition(Schur schur, double roundoff, Scalar *work)
{
    work[0] = 1;
    double length = 1;
    for (Index j = 1; j < schur.order; j++) {
        Scalar sum = 0;
        for (Index i = 0; i < j; i++)
            sum += work[i] * T(i, j);
        /* Rounding splits a defective eigenvalue this far, even where it happened to come out whole. */
        const double split = sqrt(roundoff * cabs(sum));
        const Scalar gap = difference(T(0, 0), T(j, j));
        work[j] = sum / (cabs(gap) < split ? split : gap);
        length = hypot(length, cabs(work[j]));
    }
    return fmin(length, DBL_MAX);
}
