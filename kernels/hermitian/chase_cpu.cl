/* The bulge chase of local/hermitian/chase.h on a CPU. A diagonal block is held whole, so that all its lines
 * have one length. */
#if FAMILY_CPU

/* Annihilates the column under its first entry, and gives tau. */
INLINE scalar make_reflector(global scalar *column, Line *v)
{
    real squares[4] = {0, 0, 0, 0};
    for (int k = 1; k < BAND; k++)
        squares[k % 4] += real_part(multiply(conjugate(column[k]), column[k]));
    const Reflector h = reflector_of(column[0], (squares[0] + squares[1]) + (squares[2] + squares[3]));
    for (int k = 0; k < BAND; k++) {
        v->entries[k] = multiply(column[k], h.scale);
        column[k] = ZERO;
    }
    v->entries[0] = ONE;
    column[0] = make_scalar(h.beta, 0);
    return h.tau;
}

/* D = H^H D H. The columns from `fresh` on have only their lower triangle's values so far. */
INLINE void reflect_diagonal_block(global scalar *d, int fresh, const Line *v, scalar tau)
{
    for (int c = fresh; c < BAND; c++)
        for (int r = 0; r < c; r++)
            d[c * BAND_STRIDE + r] = conjugate(d[r * BAND_STRIDE + c]);
    Line w = combine_lines(d, BAND_STRIDE, v);
    real form = 0;
    for (int k = 0; k < BAND; k++)
        form += real_part(multiply(conjugate(v->entries[k]), w.entries[k]));
    const real half_form = form * real_part(multiply(conjugate(tau), tau)) / 2;
    for (int k = 0; k < BAND; k++)
        w.entries[k] = multiply_add(tau, w.entries[k], -half_form * v->entries[k]);
    const Line w_bar = scaled_line(&w, ONE, true), v_bar = scaled_line(v, ONE, true);
    subtract_outer(d, BAND_STRIDE, BAND, v, &w_bar);
    subtract_outer(d, BAND_STRIDE, BAND, &w, &v_bar);
}

/* The reflector of the step before acts on the left block's columns, and makes the bulge. */
INLINE void make_bulge(global scalar *left, global const scalar *before)
{
    Line v;
    for (int k = 0; k < BAND; k++)
        v.entries[k] = k == 0 ? ONE : before[k];
    const Line product = combine_lines(left, BAND_STRIDE, &v), weights = scaled_line(&v, before[0], true);
    subtract_outer(left, BAND_STRIDE, BAND, &product, &weights);
}

/* A work-item takes `span` sweeps, and `span` values of s + j. */
kernel THREADS(1) void chase(CHASE, FRONT, const long span)
{
    const long down = newest - get_group_id(0), across = front - down;
    for (long s = down * span; s < (down + 1) * span; s++)
        for (long j = max(across * span - s, 0L); j < (across + 1) * span - s; j++) {
            const long top = s + 1 + j * BAND;
            if (top >= order)
                break;
            global scalar *latest = handed + s * BAND, *left = IN_BAND(top, j > 0 ? top - BAND : s);
            if (j > 0)
                make_bulge(left, latest);
            Line v;
            const scalar tau = make_reflector(left, &v);
            reflect_lines(left + BAND_STRIDE, BAND_STRIDE, j > 0 ? BAND - 1 : 0, &v, conjugate(tau));
            reflect_diagonal_block(IN_BAND(top, top), s == 0 ? 1 : BAND - 1, &v, tau);
            if (carried)
                reflect_lines(carried + top, CARRIED_STRIDE, CARRIED_VECTORS, &v, conjugate(tau));
            v.entries[0] = tau;
            for (int k = 0; k < BAND; k++)
                latest[k] = v.entries[k];
            for (int k = 0; k < min((long)BAND, kept_shape.columns - top); k++)
                AT(kept, s - first_sweep, top + k) = v.entries[k];
        }
}

kernel THREADS(1) void form_small_tiles(SMALL_TILES)
{
    const long2 place = locate_small_tile(get_group_id(0), first_step, side);
    global scalar *tile = tiles + get_group_id(0) * 4 * BAND * BAND;
    for (int at = 0; at < 4 * BAND * BAND; at++)
        tile[at] = ZERO;
    for (int i = 0; i < 2 * BAND; i++)
        tile[i * (2 * BAND + 1)] = ONE;
    for (int i = BAND - 1; i >= 0; i--) {
        Line v;
        for (int k = 0; k < BAND; k++)
            v.entries[k] = kept_entry(PASS(kept), place.x + i, place.y, k);
        const scalar tau = v.entries[0];
        v.entries[0] = ONE;
        const Line v_bar = scaled_line(&v, ONE, true), weights = scaled_line(&v, tau, false);
        for (int left = 0; left <= BAND && !is_zero(tau); left += BAND) {
            const Line product = combine_lines(tile + i * 2 * BAND + left, 2 * BAND, &v_bar);
            subtract_outer(tile + i * 2 * BAND + left, 2 * BAND, BAND, &product, &weights);
        }
    }
}

#endif
