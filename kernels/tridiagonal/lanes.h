/* This program is built for real types only. Lanes are a CPU's vector; on a GPU they keep the pipeline full.
 */

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)

#define plus(a, b) ((a) + (b))
#define times(a, b) ((a) * (b))
#define FOLD_FOUR(v, op) op(op(v.s0, v.s1), op(v.s2, v.s3))

#if FAMILY_CPU
#define WIDTH 8
#define FOLD(v, op) op(FOLD_FOUR(v.lo, op), FOLD_FOUR(v.hi, op))
#else
#define WIDTH 4
#define FOLD FOLD_FOUR
#endif

#if IS_DOUBLE
typedef JOIN(double, WIDTH) Lanes;
#define EPSILON 0x1p-53
#else
typedef JOIN(float, WIDTH) Lanes;
#define EPSILON 0x1p-24f
#endif
#define LOAD(from) JOIN(vload, WIDTH)(0, from)

/* The compiler's division branches to a routine for special values, so that several cannot overlap. No
 * divisor here is special, and an error of one rounding more does no harm. */
#if FAMILY_TENSOR && IS_DOUBLE
INLINE real reciprocal(real x)
{
    real guess;
    __asm__("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    const real error = fma(-x, guess, 1.0);
    return fma(guess, fma(error, error, error), guess);
}

INLINE Lanes reciprocals(Lanes x)
{
    return (Lanes)(reciprocal(x.s0), reciprocal(x.s1), reciprocal(x.s2), reciprocal(x.s3));
}
#else
#define reciprocal(x) ((real)1 / (x))
#define reciprocals(x) ((real)1 / (x))
#endif

#define ROW_OF(numbers, row) (&AT(numbers, row, 0))
