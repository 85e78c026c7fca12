#include "matrix/symmetry.h"

#include "base/random.h"
#include "matrix/survey.h"

#include <float.h>
#include <stdlib.h>

enum { PROBE_SEED = 0x51de };

/* Uniform in +-[1, 2]. */
static double probe_at(Index at)
{
    const double r = 2 * random_fraction(PROBE_SEED, (uint64_t)at) - 1;
    return r + copysign(1, r);
}

/* Puts A z and then A^H z after the THIN_VECTORS vectors z. */
static void multiply_both_ways(Context *cx, Matrix A, Mask mask, Scalar *z)
{
    const Index count = THIN_VECTORS * A.rows;
    Question products[] = {ask_product(mask, FOR_ROWS, z, z + count),
                           ask_product(mask, FOR_COLUMNS, z, z + 2 * count)};
    products[1].conjugates = true;
    matrix_survey(cx, A, products, COUNT_OF(products));
}

/* With z[j] = r[j] / allowance[j], entry i of (A - A^H) z / allowance[i] is the sum over j of r[j] times the
 * entry's gap as a share of its limit. For r uniform in +-[1, 2], a share above 1 leaves that sum under
 * `margin` with a chance of at most `margin`, and under it for all four vectors with a chance of 1e-12 in
 * double precision, and 6e-8 in single, where rounding needs the wider margin. */
static double margin_of(ScalarType type)
{
    return type_is_double(type) ? 0x1p-10 : 0x1p-6;
}

static bool products_agree(Matrix A, const double *allowance, const Scalar *plain, const Scalar *adjoint)
{
    const double margin = margin_of(matrix_type(A)), epsilon = type_epsilon(matrix_type(A));
    for (Index at = 0; at < THIN_VECTORS * A.rows; at++) {
        const double hidden = 2 * epsilon * scalar_modulus(plain[at]); /* a gap that rounding could swallow */
        if (!(scalar_modulus(plain[at] - adjoint[at]) + hidden < margin * allowance[at % A.rows]))
            return false;
    }
    return true;
}

/* Its probes are spread as widely, but know nothing of the diagonal. So every gap is held to the limit that
 * the least diagonal entry would give it, which must be well clear of underflow. */
bool census_seems_hermitian(Context *cx, const Census *census, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const double epsilon = type_epsilon(type);
    double least = INFINITY;
    for (Index i = 0; i < A.rows; i++) {
        const double size = cimag(census->diagonal[i]) == 0 ? fabs(creal(census->diagonal[i])) : 0;
        least = size < least ? size : least;
    }
    const double unit = margin_of(type) * hermitian_tolerance(type) * sqrt(least),
                 tightest = unit * sqrt(least);
    bool seems = least * epsilon * epsilon > (type_is_double(type) ? DBL_MIN : FLT_MIN);
    /* The root is taken only where the least entry's does not do. */
    for (Index i = 0; seems && i < A.rows; i++)
        seems = census->gaps[i] < tightest || census->gaps[i] < unit * sqrt(fabs(creal(census->diagonal[i])));
    return !comm_any(cx->comm, !seems);
}

bool matrix_seems_hermitian(Context *cx, Matrix A, const Scalar *diagonal, const double *allowance)
{
    const Index n = A.rows, count = THIN_VECTORS * n;
    for (Index i = 0; i < n; i++)
        if (cimag(diagonal[i]) != 0 || allowance[i] == 0)
            return false;
    Scalar *z = allocate(cx->fault, 3 * count, sizeof *z);
    double seems = agree(cx) == STATUS_OK;
    if (z && seems > 0) {
        for (Index at = 0; at < count; at++)
            z[at] = probe_at(at) / allowance[at % n];
        multiply_both_ways(cx, A, MASK_ALL, z);
        seems = products_agree(A, allowance, z + count, z + 2 * count);
    }
    free(z);
    comm_reduce_all(cx->comm, &seems, 1, REDUCE_MIN);
    return seems > 0;
}

static int largest_first(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

/* About the length that the rows of A - A^H have, other than a few: a stray entry lengthens only two. */
static double common_gap(Context *cx, Matrix A, Mask mask, Scalar *z, double *gaps)
{
    enum { FEWEST_ROWS = 3, SHARE_OF_ROWS = 16 };
    const Index n = A.rows, count = THIN_VECTORS * n, rows = index_max(FEWEST_ROWS, n / SHARE_OF_ROWS);
    for (Index at = 0; at < count; at++)
        z[at] = probe_at(at);
    multiply_both_ways(cx, A, mask, z);
    for (Index at = 0; at < count; at++)
        gaps[at % n] = fmax(gaps[at % n], scalar_modulus(z[count + at] - z[2 * count + at]));
    qsort(gaps, (size_t)n, sizeof *gaps, largest_first);
    return rows <= n ? gaps[rows - 1] : 0;
}

/* The scale is the largest entry off the diagonal, as a penalty on the diagonal says nothing of the rest. */
double matrix_rounding_gap(Context *cx, Matrix A)
{
    enum { SPREAD = 32 };
    const Index n = A.rows;
    const Mask mask = matrix_mask(A, PART_BELOW | PART_ABOVE, 0, 0);
    Scalar *z = allocate(cx->fault, 3 * n * THIN_VECTORS, sizeof *z);
    double *sizes = allocate(cx->fault, 3 * n, sizeof *sizes), gap = 0;
    if (agree(cx) == STATUS_OK && z && sizes) {
        matrix_norms(cx, A, mask, FOR_ROWS, NULL, (Norms){sizes, sizes + n});
        const double scale = largest_of(sizes, n), least = sqrt(type_epsilon(matrix_type(A))),
                     most = type_is_double(matrix_type(A)) ? 0x1p-14 : 0x1p-8;
        gap = fmin(fmax(SPREAD * common_gap(cx, A, mask, z, sizes + 2 * n), least * scale), most * scale);
    }
    free(sizes);
    free(z);
    comm_reduce_all(cx->comm, &gap, 1, REDUCE_MIN);
    return gap;
}
