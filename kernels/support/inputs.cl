/* Matrices made on the device, and entries added to one: see local/entrywise/inputs.h. */

/* A single-precision matrix is the double-precision one, rounded. */
#if HAS_DOUBLE
typedef double widest;
#else
typedef float widest;
#endif

/* The finalizer of SplitMix64, after one of its steps. */
INLINE ulong scramble(ulong bits)
{
    bits += 0x9E3779B97F4A7C15UL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBUL;
    return bits ^ (bits >> 31);
}

INLINE ulong random_bits(ulong seed, long row, long column, int part)
{
    return scramble(scramble(scramble(seed) + row) + (2 * column + part) * 0x9E3779B97F4A7C15UL);
}

INLINE widest random_fraction(ulong seed, long row, long column, int part)
{
    return (widest)(long)(random_bits(seed, row, column, part) >> 11) * 0x1p-53f;
}

INLINE real rounded_below_one(widest fraction)
{
    return (real)fraction < 1 ? (real)fraction : 0x1.fffffep-1f;
}

/* By Box and Muller. A complex one shares the variance of 1 between its parts. */
INLINE scalar standard_normal(ulong seed, long row, long column)
{
    const widest uniform = (widest)(long)((random_bits(seed, row, column, 0) >> 11) + 1) * 0x1p-53f;
    const widest radius = sqrt(log(uniform) * (IS_COMPLEX ? -1 : -2));
    const widest half_turns = 2 * random_fraction(seed, row, column, 1);
    return make_scalar(radius * cospi(half_turns), radius * sinpi(half_turns));
}

INLINE scalar root_of_unity(long power, long order)
{
    const long nearest = power > order / 2 ? power - order : power;
    const widest half_turns = (widest)(-2 * nearest) / order;
    return make_scalar(cospi(half_turns), sinpi(half_turns));
}

INLINE scalar generated(long kind, ulong seed, long order, long i, long j)
{
    switch (kind) {
    case GENERATOR_RANDOM:
        return make_scalar(rounded_below_one(random_fraction(seed, i, j, 0)),
                           rounded_below_one(random_fraction(seed, i, j, 1)));
    case GENERATOR_NORMAL:
        return standard_normal(seed, i, j);
    case GENERATOR_INTEGERS:
        return make_scalar((random_bits(seed, i, j, 0) >> 8) * 100 >> 56, 0);
    case GENERATOR_SPD:
        return make_scalar((random_fraction(seed, i, j, 0) + random_fraction(seed, j, i, 0)) / 2 +
                               (i == j ? order : 0),
                           (random_fraction(seed, i, j, 1) - random_fraction(seed, j, i, 1)) / 2);
    case GENERATOR_IDENTITY:
        return make_scalar(i == j, 0);
    case GENERATOR_HILBERT:
        return make_scalar(1 / (widest)(i + j + 1), 0);
    case GENERATOR_RAMP:
        return make_scalar(i + j + 1, 0);
    default:
        return IS_COMPLEX ? root_of_unity(i * j % order, order) : ZERO;
    }
}

kernel THREADS(ENTRY_THREADS) void generate(MATRIX(a), ROW_MAP(down), ROW_MAP(across), const long kind,
                                            const long seed, const long order, const long is_transposed)
{
    EACH_ROW (i, a_shape) {
        const long row = MAPPED(down, i);
        EACH_COLUMN (j, a_shape) {
            const long column = MAPPED(across, j);
            AT(a, i, j) =
                generated(kind, seed, order, is_transposed ? column : row, is_transposed ? row : column);
        }
    }
}

/* The first of a run of equal places adds the whole run, in order. */
kernel THREADS(ENTRY_THREADS) void add_entries(MATRIX(a), ARRAY(const long, places), MATRIX(values))
{
    EACH_ROW (row, places_shape)
        EACH_COLUMN (first, places_shape) {
            const long place = AT(places, row, first);
            if (first > 0 && AT(places, row, first - 1) == place)
                continue;
            const long i = place / a_shape.columns, j = place % a_shape.columns;
            scalar sum = AT(a, i, j);
            for (long k = first; k < places_shape.columns && AT(places, row, k) == place; k++)
                sum += AT(values, row, k);
            AT(a, i, j) = sum;
        }
}
