/* The bulge chase of local/hermitian/chase.h on a GPU. A work-group takes one step. CHASE_SHARES work-items
 * share each row of its two blocks, and hold it in registers. */

#define HELD (BAND / CHASE_SHARES)
#define MEET barrier(CLK_LOCAL_MEM_FENCE)
#define TOTAL(shares, i) ((shares[0][i] + shares[1][i]) + (shares[2][i] + shares[3][i]))

/* On every work-item. */
INLINE real add_terms(local const real *terms)
{
    real sums[4] = {0, 0, 0, 0};
#if FAMILY_TENSOR
    EACH (k, BAND / 8)
        sums[k % 4] += terms[8 * k + LOCAL_ID % 8];
    double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    EACH (bit, 3)
        sum += warp_fetch_double(sum, LOCAL_ID % 32 ^ 1 << bit);
    return sum;
#else
    EACH (k, BAND)
        sums[k % 4] += terms[k];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
#endif
}

kernel THREADS(BAND *CHASE_SHARES) void chase(CHASE, FRONT)
{
    local scalar block[BAND][BAND + 1], shares[CHASE_SHARES][BAND], v[BAND], w[BAND];
    local scalar carried_terms[CARRIED_VECTORS][BAND + 1], carried_shares[CHASE_SHARES][CARRIED_VECTORS];
    local real form_terms[BAND];
    const int r = LOCAL_ID % BAND, q = LOCAL_ID / BAND, c = q * HELD;
    const long s = newest - get_group_id(0), j = front - 2 * s, top = s + 1 + j * BAND;
    global scalar *off = IN_BAND(top + r, j > 0 ? top - BAND + c : s), *on = IN_BAND(top + r, top + c);
    global scalar *latest = handed + s * BAND, *carry = carried + q * CARRIED_STRIDE + top + r;

    /* The first step has no block to its left, only column s. */
    scalar left[HELD], diagonal[HELD], y[2], sum = ZERO;
    const scalar tau_before = j > 0 ? latest[0] : ZERO, before = r == 0 ? ONE : j > 0 ? latest[r] : ZERO;
    EACH (k, HELD)
        left[k] = j > 0 || c + k == 0 ? off[k * BAND_STRIDE] : ZERO;
    EACH (k, HELD)
        diagonal[k] = c + k <= r ? on[k * BAND_STRIDE] : ZERO;
    EACH (n, 2)
        y[n] = carried ? carry[n * CHASE_SHARES * CARRIED_STRIDE] : ZERO;
    if (q == 0)
        w[r] = before;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    /* The step before acts on the left block's columns, and makes the bulge. */
    EACH (k, HELD)
        sum = multiply_add(left[k], w[c + k], sum);
    shares[q][r] = sum;
    MEET;
    sum = -multiply(tau_before, TOTAL(shares, r));
    EACH (k, HELD)
        block[r][c + k] = left[k] = multiply_add(sum, conjugate(w[c + k]), left[k]);
    MEET;

    /* One pass gives the first column's length and its products with the others. */
    sum = ZERO;
    EACH (k, HELD)
        sum = multiply_add(c + k > 0 ? conjugate(block[c + k][0]) : ZERO, block[c + k][r], sum);
    shares[q][r] = sum;
    MEET;
    const Reflector h = reflector_of(block[0][0], real_part(TOTAL(shares, 0)));
    const scalar mine = r == 0 ? ONE : multiply(block[r][0], h.scale);
    if (q == 0) {
        v[r] = mine;
        w[r] = multiply(conjugate(h.tau), multiply_add(conjugate(h.scale), TOTAL(shares, r), block[0][r]));
        latest[r] = r == 0 ? h.tau : mine;
    }
    if (q == 1 && top + r < kept_shape.columns)
        AT(kept, s - first_sweep, top + r) = r == 0 ? h.tau : mine;
    EACH (n, 2)
        carried_terms[q + n * CHASE_SHARES][r] = multiply(conjugate(mine), y[n]);
    MEET;
    EACH (k, HELD) {
        if (c + k == 0)
            *off = make_scalar(r == 0 ? h.beta : 0, 0);
        else if (j > 0)
            off[k * BAND_STRIDE] = multiply_add(-mine, w[c + k], left[k]);
        if (c + k <= r) {
            block[c + k][r] = conjugate(diagonal[k]);
            block[r][c + k] = diagonal[k];
        }
    }
    if (carried && r < CARRIED_VECTORS) {
        sum = ZERO;
        EACH (k, HELD)
            sum += carried_terms[r][c + k];
        carried_shares[q][r] = sum;
    }
    MEET;

    /* D -= v w^H + w v^H, with p = tau D v and w = p - v conj(tau) (v^H p) / 2. */
    sum = ZERO;
    EACH (k, HELD)
        sum = multiply_add(block[r][c + k], v[c + k], sum);
    shares[q][r] = sum;
    if (carried)
        EACH (n, 2)
            carry[n * CHASE_SHARES * CARRIED_STRIDE] = multiply_add(
                -multiply(conjugate(h.tau), TOTAL(carried_shares, q + n * CHASE_SHARES)), mine, y[n]);
    MEET;
    const scalar p = multiply(h.tau, TOTAL(shares, r));
    if (q == 0) {
        w[r] = p;
        form_terms[r] = real_part(multiply(conjugate(multiply(h.tau, mine)), p));
    }
    MEET;
    const scalar lead = p - add_terms(form_terms) * mine;
    EACH (k, HELD)
        if (c + k <= r)
            on[k * BAND_STRIDE] = multiply_add(-lead, conjugate(v[c + k]),
                                               multiply_add(-mine, conjugate(w[c + k]), diagonal[k]));
}

/* A work-item takes a column of the tile. It holds the rows that the next reflector reaches. */
kernel THREADS(2 * BAND) void form_small_tiles(SMALL_TILES)
{
    local scalar v[BAND][BAND] __attribute__((aligned(16)));
    const long2 place = locate_small_tile(get_group_id(0), first_step, side);
    const int c = LOCAL_ID;
    for (int i = c / BAND; i < BAND; i += 2)
        v[i][c % BAND] = kept_entry(PASS(kept), place.x + i, place.y, c % BAND);
    MEET;
    global scalar *column = tiles + get_group_id(0) * 4 * BAND * BAND + c;
    column[(2 * BAND - 1) * 2 * BAND] = c == 2 * BAND - 1 ? ONE : ZERO;
    scalar z[BAND];
    EACH (k, BAND)
        z[k] = c == BAND - 1 + k ? ONE : ZERO;
    ROLLED
    for (int i = BAND - 1; i >= 0; i--) {
        scalar sums[4] = {z[0], ZERO, ZERO, ZERO};
        EACH (k, BAND - 1)
            sums[k % 4] = multiply_add(conjugate(v[i][k + 1]), z[k + 1], sums[k % 4]);
        const scalar factor = -multiply(v[i][0], (sums[0] + sums[1]) + (sums[2] + sums[3]));
        mem_fence(CLK_LOCAL_MEM_FENCE); /* or v would take as many registers again */
        column[(i + BAND - 1) * 2 * BAND] = multiply_add(factor, v[i][BAND - 1], z[BAND - 1]);
        EACH (k, BAND - 2)
            z[BAND - 1 - k] = multiply_add(factor, v[i][BAND - 2 - k], z[BAND - 2 - k]);
        z[1] = z[0] + factor;
        z[0] = c == i - 1 ? ONE : ZERO;
    }
    EACH (k, BAND - 1)
        column[k * 2 * BAND] = z[k + 1];
}
