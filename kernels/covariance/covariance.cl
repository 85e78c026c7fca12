/* Covariances from points: see local/entrywise/covariance.h. */

/* A single-precision matrix is the double-precision one, rounded. A CPU takes WIDTH columns at once. */
#if FAMILY_CPU
#define TILE_THREADS 1
#define WIDTH 8
#define LOAD(from) vload8(0, from)
#define STORE(value, to) vstore8(value, 0, to)
#else
#define TILE_THREADS COVARIANCE_COLUMNS
#define WIDTH 1
#define LOAD(from) (*(from))
#define STORE(value, to) (*(to) = (value))
#endif

#if HAS_DOUBLE
typedef double widest;
#else
typedef float widest;
#endif

#if !FAMILY_CPU
typedef widest Lanes;
#elif HAS_DOUBLE
typedef double8 Lanes;
#else
typedef float8 Lanes;
#endif

INLINE Lanes correlation(long kind, Lanes r_squared)
{
    /* This far out all are zero, and an infinite distance would make NaN of that. */
    r_squared = fmin(r_squared, (widest)1e6f);
    if (kind == COVARIANCE_GAUSSIAN)
        return exp(r_squared * (widest)-0.5f);
    const widest twice_order = kind == COVARIANCE_MATERN52 ? 5 : kind == COVARIANCE_MATERN32 ? 3 : 1;
    const widest linear = kind != COVARIANCE_EXPONENTIAL, quadratic = kind == COVARIANCE_MATERN52;
    const Lanes s = sqrt(twice_order * r_squared);
    return fma(fma(s, (Lanes)(quadratic / 3), (Lanes)linear), s, (Lanes)1) * exp(-s);
}

kernel THREADS(TILE_THREADS) void covariance(MATRIX(a), ARRAY(const widest, down),
                                             ARRAY(const widest, across), ARRAY(const widest, factors),
                                             const long kind)
{
    const long top = get_group_id(1) * COVARIANCE_ROWS, left = get_group_id(0) * COVARIANCE_COLUMNS;
    const long right = min(left + COVARIANCE_COLUMNS, a_shape.columns), dimension = factors_shape.columns - 1;
    const widest variance = AT(factors, 0, dimension);
    for (long j = left + get_local_id(0) * WIDTH; j < right; j += TILE_THREADS * WIDTH) {
        Lanes sums[COVARIANCE_ROWS];
        EACH (i, COVARIANCE_ROWS)
            sums[i] = 0;
        const bool has_remainders = down_shape.rows > dimension;
        for (long c = 0; has_remainders && c < dimension; c++) {
            const Lanes y = LOAD(&AT(across, c, j)), y_remainder = LOAD(&AT(across, dimension + c, j));
            const widest per_length = AT(factors, 0, c);
            EACH (i, COVARIANCE_ROWS) {
                const Lanes step =
                    ((AT(down, c, top + i) - y) + (AT(down, dimension + c, top + i) - y_remainder)) *
                    per_length;
                sums[i] = fma(step, step, sums[i]);
            }
        }
        for (long c = 0; !has_remainders && c < dimension; c++) {
            const Lanes y = LOAD(&AT(across, c, j));
            const widest per_length = AT(factors, 0, c);
            EACH (i, COVARIANCE_ROWS) {
                /* Subtracting first is exact for neighbours, however far they are from the origin. */
                const Lanes step = (AT(down, c, top + i) - y) * per_length;
                sums[i] = fma(step, step, sums[i]);
            }
        }
        EACH (i, COVARIANCE_ROWS) {
            widest entries[WIDTH];
            STORE(variance * correlation(kind, sums[i]), entries);
            for (int lane = 0; lane < WIDTH; lane++)
                if (top + i < a_shape.rows && j + lane < right)
                    AT(a, top + i, j + lane) = make_scalar(entries[lane], 0);
        }
    }
}
