/* A CPU's work on lines of BAND entries, which lie `stride` apart. */
#if FAMILY_CPU

#define LINE_VECTORS (BAND_REALS / LANES)

typedef union {
    scalar entries[BAND];
    vector vectors[LINE_VECTORS];
} Line;

INLINE Line scaled_line(const Line *x, scalar factor, bool conjugates)
{
    Line scaled;
    for (int k = 0; k < BAND; k++)
        scaled.entries[k] = multiply(factor, conjugate_if(conjugates, x->entries[k]));
    return scaled;
}

INLINE vector piece_of(global const scalar *line, int k)
{
    return ((global const loose_vector *)line)[k];
}

INLINE real part_of(scalar a, int part)
{
    return part ? imaginary_part(a) : real_part(a);
}

/* The sum of BAND lines, each times its weight. */
INLINE Line combine_lines(global scalar *lines, long stride, const Line *weights)
{
    Line sums[PARTS];
    EACH (part, PARTS) {
        vector sum[LINE_VECTORS];
        EACH (k, LINE_VECTORS)
            sum[k] = 0;
        ROLLED
        for (int n = 0; n < BAND; n++)
            EACH (k, LINE_VECTORS)
                sum[k] =
                    fma((vector)part_of(weights->entries[n], part), piece_of(lines + n * stride, k), sum[k]);
        EACH (k, LINE_VECTORS)
            sums[part].vectors[k] = sum[k];
    }
    for (int k = 0; k < BAND && IS_COMPLEX; k++)
        sums[0].entries[k] = multiply_add(make_scalar(0, 1), sums[PARTS - 1].entries[k], sums[0].entries[k]);
    return sums[0];
}

/* Line n loses x times weight n. */
INLINE void subtract_outer(global scalar *lines, long stride, int count, const Line *x, const Line *weights)
{
    const Line turned = scaled_line(x, make_scalar(0, 1), false);
    ROLLED
    for (int n = 0; n < count; n++) {
        const scalar weight = -weights->entries[n];
        EACH (k, LINE_VECTORS) {
            const vector sum = fma((vector)real_part(weight), x->vectors[k], piece_of(lines + n * stride, k));
            ((global loose_vector *)(lines + n * stride))[k] =
                IS_COMPLEX ? fma((vector)imaginary_part(weight), turned.vectors[k], sum) : sum;
        }
    }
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

/* Each line x becomes x - factor v (v^H x). */
INLINE void reflect_lines(global scalar *lines, long stride, int count, const Line *v, scalar factor)
{
    const Line turned = scaled_line(v, make_scalar(0, 1), false);
    Line weights;
    ROLLED
    for (int n = 0; n < count; n++) {
        vector re = 0, im = 0;
        EACH (k, LINE_VECTORS) {
            re = fma(v->vectors[k], piece_of(lines + n * stride, k), re);
            im = fma(turned.vectors[k], piece_of(lines + n * stride, k), im);
        }
        weights.entries[n] = multiply(factor, make_scalar(add_lanes(re), add_lanes(im)));
    }
    subtract_outer(lines, stride, count, v, &weights);
}

#endif
