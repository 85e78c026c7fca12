/* Roots of unity, accurate for any length: angles are reduced as integers. Built for complex types only. */

/* The grid of item_grid(): work-items that stride over a list. */
#define ITEM_THREADS (FAMILY_CPU ? 1 : GROUP_THREADS)

/* A CPU's work-item takes one stretch of the list, and a GPU's every so-manyth entry. */
#if FAMILY_CPU
#define EACH_ITEM(i, count)                                                                                  \
    for (long i##_share = ((count) + get_num_groups(0) - 1) / get_num_groups(0),                             \
              i = get_group_id(0) * i##_share, i##_end = min(i + i##_share, (long)(count));                  \
         i < i##_end; i++)
#else
#define EACH_ITEM(i, count) for (long i = get_global_id(0); i < (count); i += get_global_size(0))
#endif

#if IS_DOUBLE
#define QUARTER_TURN M_PI_2
#else
#define QUARTER_TURN M_PI_2_F
#endif

INLINE long multiply_modulo(ulong a, ulong b, ulong n)
{
    if (((a | b) >> 32) == 0)
        return a * b % n;
    ulong product = 0;
    for (a %= n; b != 0; b >>= 1, a = 2 * a % n)
        product = (product + (b & 1) * a) % n;
    return product;
}

/* exp(sign 2 pi i k / n), for 0 <= k < n. */
INLINE scalar root_of_unity(long sign, long k, long n)
{
    const long quarter = (8 * k + n) / (2 * n);
    const real angle = (real)(4 * k - quarter * n) / (real)n * QUARTER_TURN;
    const real c = cos(angle), s = sin(angle);
    const scalar turned = quarter & 1 ? make_scalar(-s, c) : make_scalar(c, s);
    return conjugate_if(sign < 0, quarter & 2 ? -turned : turned);
}

/* From the two rows of list_roots. */
INLINE scalar listed_root(MATRIX(roots), long k)
{
    const long width = roots_shape.columns;
    return multiply(AT(roots, 0, k & (width - 1)), AT(roots, 1, k >> (63 - clz(width))));
}

/* Kahan's summation. */
typedef struct {
    scalar sum, excess;
} Total;

INLINE void add_to_total(Total *total, scalar term)
{
    const scalar corrected = term - total->excess, sum = total->sum + corrected;
    total->excess = (sum - total->sum) - corrected;
    total->sum = sum;
}
