/* What the kernels of this program share. */

#define PLAIN_THREADS (FAMILY_CPU ? 1 : GROUP_THREADS)

/* a / divisor from the divisor's reciprocal. The correction makes exact quotients come out exact. */
INLINE scalar quotient(scalar a, scalar divisor, scalar reciprocal)
{
    const scalar estimate = multiply(a, reciprocal);
    return multiply_add(multiply_add(-estimate, divisor, a), reciprocal, estimate);
}

/* The operands of a product as real matrices, with zeros beyond the inner dimension. */
INLINE real left_entry(MATRIX(a), long row, long p)
{
    if (p >= a_shape.columns * PARTS)
        return 0;
    const real part = ((global const real *)&AT(a, row, p / PARTS))[p % PARTS];
    return p % PARTS && a_shape.conjugated ? -part : part;
}

INLINE real right_entry(MATRIX(b), long p, long column)
{
    if (p >= b_shape.rows * PARTS)
        return 0;
    const bool is_imaginary = (p ^ column) & (PARTS - 1);
    const real part = ((global const real *)&AT(b, p / PARTS, column / PARTS))[is_imaginary];
    return is_imaginary && (p % PARTS) != b_shape.conjugated ? -part : part;
}

#define REAL_ROW(c, i) ((global real *)&AT(c, i, 0))
#define REAL_COLUMNS(c) (c##_shape.columns * PARTS)
/* The first real column that row i of the product c needs. */
#define FIRST_NEEDED(map, is_upper, i) ((is_upper) ? clamp(MAPPED(map, i) * PARTS, 0L, REAL_COLUMNS(c)) : 0)

/* A PivotPanel (local/panel/pivot.h), with its labels and the groups' mail. */
#define PANEL MATRIX(transposed), MATRIX(top), ARRAY(long, plan), global int *labels, global ulong *mail
#define PANEL_WIDTH transposed_shape.rows
#define PANEL_ROWS transposed_shape.columns

/* Orders candidates as LAPACK does, by |re| + |im|, with NaN on top. 0 is left for "no candidate". One that
 * the threshold would reject counts by its modulus, and so comes after every one that it would accept. */
INLINE ulong pivot_size(scalar a, real threshold)
{
#if IS_COMPLEX
    const real size =
        threshold > 0 && modulus(a) <= threshold ? modulus(a) : fabs(real_part(a)) + fabs(imaginary_part(a));
#else
    const real size = a;
#endif
#if IS_DOUBLE
    return (as_ulong(size) & LONG_MAX) + 1;
#else
    return FAMILY_TENSOR ? upsample(as_uint(size) & INT_MAX, 1U) : (as_uint(size) & INT_MAX) + 1U;
#endif
}

typedef struct {
    ulong size;
    int label, row;
} Candidate;

#define NO_CANDIDATE ((Candidate){0, INT_MAX, -1})

INLINE Candidate better(Candidate a, Candidate b)
{
    return b.size > a.size || (b.size == a.size && b.label < a.label) ? b : a;
}

INLINE bool is_accepted(Candidate best, scalar pivot, real threshold)
{
    return best.size > 0 && (threshold < 0 || !(modulus(pivot) <= threshold));
}

/* LAPACK's swap, on the labels. */
INLINE int relabelled(int label, int pivot_label, int cursor)
{
    return label == pivot_label ? cursor : label == cursor ? pivot_label : label;
}

INLINE bool is_invertible(scalar reciprocal)
{
    return fabs(real_part(reciprocal)) + fabs(imaginary_part(reciprocal)) < INFINITY;
}

/* A zero pivot has only zeros below it; a subnormal one has no reciprocal. */
INLINE scalar multiplier(scalar a, scalar pivot, scalar reciprocal)
{
    if (is_invertible(reciprocal))
        return quotient(a, pivot, reciprocal);
    return is_zero(pivot) ? ZERO : divide(a, pivot);
}
