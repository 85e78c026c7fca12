/* Lines of BAND entries, in vector registers. */
#if FAMILY_CPU

#define BAND (CPU_BAND_REALS / PARTS)
#define LINE_VECTORS (CPU_BAND_REALS / LANES)

typedef union {
    vector vectors[LINE_VECTORS];
    scalar entries[BAND];
} Line;

INLINE real part_of(scalar a, int part)
{
    return part ? imaginary_part(a) : real_part(a);
}

INLINE Line load_line(global const scalar *from)
{
    Line x;
    EACH (k, LINE_VECTORS)
        x.vectors[k] = ((global const loose_vector *)from)[k];
    return x;
}

INLINE void store_line(global scalar *to, Line x)
{
    EACH (k, LINE_VECTORS)
        ((global loose_vector *)to)[k] = x.vectors[k];
}

INLINE Line zero_line(void)
{
    Line x;
    EACH (k, LINE_VECTORS)
        x.vectors[k] = 0;
    return x;
}

INLINE Line with_entry(Line x, int place, scalar entry)
{
    EACH (k, LINE_VECTORS) {
        vector places, parts;
        EACH (n, LANES) {
            places[n] = (k * LANES + n) / PARTS;
            parts[n] = part_of(entry, n % PARTS);
        }
        x.vectors[k] = places == (vector)place ? parts : x.vectors[k];
    }
    return x;
}

/* Complex entries, times i. */
INLINE vector turned(vector x)
{
    vector y = x;
    y.even = -x.odd;
    y.odd = x.even;
    return y;
}

/* y + factor x */
INLINE Line add_multiple(Line y, scalar factor, Line x)
{
    EACH (k, LINE_VECTORS) {
        y.vectors[k] = fma((vector)real_part(factor), x.vectors[k], y.vectors[k]);
        if (IS_COMPLEX)
            y.vectors[k] = fma((vector)imaginary_part(factor), turned(x.vectors[k]), y.vectors[k]);
    }
    return y;
}

INLINE Line multiple_of(scalar factor, Line x)
{
    return add_multiple(zero_line(), factor, x);
}

INLINE real add_lanes(vector terms)
{
#if LANES == 16
    terms.lo += terms.hi;
#endif
#if LANES >= 8
    terms.s0123 += terms.s4567;
#endif
#if LANES >= 4
    terms.s01 += terms.s23;
#endif
    return terms.s0 + terms.s1;
}

/* x^H y */
INLINE scalar inner_product(Line x, Line y)
{
    vector re = 0, im = 0;
    EACH (k, LINE_VECTORS) {
        re = fma(x.vectors[k], y.vectors[k], re);
        im = fma(turned(x.vectors[k]), y.vectors[k], im);
    }
    return make_scalar(add_lanes(re), add_lanes(im));
}

/* Where registers allow, there are two sums, so that neither waits for its last term. */
#define SUMS (IS_COMPLEX || LINE_VECTORS <= 4 ? 2 : 1)

/* The sum of BAND lines that lie `stride` apart, each times its weight. */
INLINE Line combine_lines(global const scalar *lines, long stride, const Line *weights)
{
    Line sums[2] = {zero_line(), zero_line()};
#pragma unroll 2
    for (int n = 0; n < BAND; n += SUMS / PARTS)
        EACH (h, SUMS) {
            const Line x = load_line(lines + (n + h / PARTS) * stride);
            const real weight = part_of(weights->entries[n + h / PARTS], h % PARTS);
            EACH (k, LINE_VECTORS)
                sums[h].vectors[k] = fma((vector)weight, x.vectors[k], sums[h].vectors[k]);
        }
    return SUMS == 1 ? sums[0] : add_multiple(sums[0], IS_COMPLEX ? make_scalar(0, 1) : ONE, sums[1]);
}

/* A compiler's gathers and scatters are slower than plain moves. */
#define UNVECTORISED _Pragma("clang loop vectorize(disable) unroll_count(8)")

/* The adjoint of `count` lines, with zeros for the rest. */
INLINE void transpose_lines(global const scalar *lines, long stride, int count, Line *adjoint)
{
    for (int n = 0; n < BAND && count < BAND; n++)
        adjoint[n] = zero_line();
    ROLLED
    for (int i = 0; i < count; i++)
        UNVECTORISED
    for (int n = 0; n < BAND; n++)
        adjoint[n].entries[i] = conjugate(lines[i * stride + n]);
}

#endif
