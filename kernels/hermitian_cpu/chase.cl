/* The bulge chase of local/hermitian/chase.h. A diagonal block is held whole, so that all its lines have one
 * length. */
#if FAMILY_CPU

#define BAND_STRIDE (BAND_HEIGHT * BAND - 1)
#define IN_BAND(i, j) (band + BAND + (j)*BAND_STRIDE + (i))

/* The columns from `fresh` on have only their lower triangle's values so far. */
INLINE void mirror_columns(global scalar *d, int fresh)
{
    for (int c = fresh; c < BAND; c++)
#pragma clang loop vectorize(disable)
        for (int r = 0; r < c; r++)
            d[c * BAND_STRIDE + r] = conjugate(d[r * BAND_STRIDE + c]);
}

/* D = H^H D H */
INLINE void reflect_diagonal_block(global scalar *d, Line v, scalar tau)
{
    const Line v_entries = v, product = combine_lines(d, BAND_STRIDE, &v_entries);
    const real form = real_part(inner_product(v, product)) * real_part(multiply(conjugate(tau), tau));
    const Line w = add_multiple(multiple_of(tau, product), make_scalar(-form / 2, 0), v), w_entries = w;
#pragma unroll 2
    for (int c = 0; c < BAND; c++, d += BAND_STRIDE)
        store_line(d, add_multiple(add_multiple(load_line(d), -conjugate(w_entries.entries[c]), v),
                                   -conjugate(v_entries.entries[c]), w));
}

/* B = H^H B H0, where H annihilates the first column of B H0 under its first entry. `latest` has H0 if the
 * step is not its sweep's first, in which B has only that column. Gives H's tau. */
INLINE scalar reflect_left_block(global scalar *b, bool is_first, global const scalar *latest, Line *made)
{
    Line bulge = zero_line();
    if (!is_first) {
        const Line before = with_head(load_line(latest), ONE);
        bulge = multiple_of(latest[0], combine_lines(b, BAND_STRIDE, &before));
    }
    const Line column = add_multiple(load_line(b), -ONE, bulge), tail = with_head(column, ZERO);
    const Reflector h = reflector_of(head_of(column), real_part(inner_product(tail, tail)));
    const Line v = with_head(multiple_of(h.scale, tail), ONE), u = multiple_of(-conjugate(h.tau), v);
    store_line(b, with_head(zero_line(), make_scalar(h.beta, 0)));
    if (!is_first)
#pragma unroll 2
        for (int c = 1; c < BAND; c++) {
            const Line x = add_multiple(load_line(b + c * BAND_STRIDE), -conjugate(latest[c]), bulge);
            store_line(b + c * BAND_STRIDE, add_multiple(x, inner_product(v, x), u));
        }
    *made = v;
    return h.tau;
}

INLINE void carry(global scalar *x, long stride, Line v, scalar tau)
{
    ROLLED
    for (int n = 0; n < CARRIED_VECTORS; n++, x += stride)
        store_line(x,
                   add_multiple(load_line(x), -multiply(conjugate(tau), inner_product(v, load_line(x))), v));
}

/* A work-item takes `span` sweeps, and `span` values of s + j. `kept` has no columns if no reflector is kept,
 * and `carried` is NULL if no vector is. */
kernel THREADS(1) void chase(global scalar *band, global scalar *carried, MATRIX(kept), const long order,
                             const long first_sweep, const long end_sweep, global scalar *handed,
                             const long front, const long newest, const long span)
{
    const long down = newest - get_group_id(0), across = front - down;
    for (long s = down * span; s < min((down + 1) * span, end_sweep); s++)
        for (long j = max(across * span - s, 0L); j < (across + 1) * span - s; j++) {
            const long top = s + 1 + j * BAND;
            if (top >= order)
                break;
            global scalar *latest = handed + s * BAND;
            if (kept_shape.columns > 0)
                prefetch_span(&AT(kept, s - first_sweep, top + 2 * BAND), sizeof(Line));
            mirror_columns(IN_BAND(top, top), s == 0 ? 1 : BAND - 1);
            Line v;
            const scalar tau = reflect_left_block(IN_BAND(top, j > 0 ? top - BAND : s), j == 0, latest, &v);
            store_line(latest, with_head(v, tau));
            reflect_diagonal_block(IN_BAND(top, top), v, tau);
            if (carried)
                carry(carried + top, order + BAND, v, tau);
            if (top + BAND <= kept_shape.columns)
                store_line(&AT(kept, s - first_sweep, top), with_head(v, tau));
            else
                for (int k = 0; k < kept_shape.columns - top; k++)
                    AT(kept, s - first_sweep, top + k) = latest[k];
        }
}

#endif
