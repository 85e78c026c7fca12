/* The vectors of divide and conquer: see local/tridiagonal/vectors.h. */

#if FAMILY_CPU
#define VECTOR_THREADS 1
#else
#define VECTOR_THREADS GROUP_THREADS
#endif

/* A work-item's share of `count` things, of which its group could take `most`: k counts its own, and `at`
 * all. A GPU's loop has a fixed length, so that arrays over k stay in registers. */
#if FAMILY_CPU
#define EACH_OWN(k, at, count, most) for (int k = 0, at = 0; k < (count); k++, at++)
#else
#define EACH_OWN(k, at, count, most)                                                                         \
    UNROLLED                                                                                                 \
    for (int k = 0, at = LOCAL_ID; k < (most) / VECTOR_THREADS; k++, at += VECTOR_THREADS)                   \
        if (at < (count))
#endif

kernel THREADS(VECTOR_THREADS) void deflate_vectors(global const Half *halves, const long tiles,
                                                    global const Link *links, global const real2 *rotations,
                                                    MATRIX(before), MATRIX(gathered), MATRIX(after))
{
    const Half part = halves[(int)get_group_id(0) / (int)tiles];
    const long left = part.held.begin + (int)get_group_id(0) % (int)tiles * DEFLATE_COMPONENTS;
    const int count = min(part.held.end - left, (long)DEFLATE_COMPONENTS);
    const long first = part.links.begin + get_group_id(1) * DEFLATE_LINKS;
    real carried[DEFLATE_COMPONENTS / VECTOR_THREADS];
#define EACH_COMPONENT EACH_OWN(k, at, count, DEFLATE_COMPONENTS)
    for (long head = first; head < min(first + DEFLATE_LINKS, part.links.end) && count > 0; head++) {
        const long length = links[head].length, kept = links[head].kept[part.side];
        for (long i = head; i < head + length; i++) {
            const bool is_here = links[i].side == part.side;
            const long target = links[i].target;
            const real c = rotations[i].x, s = rotations[i].y;
            global const real *restrict in = &AT(before, is_here ? links[i].source : 0, left);
            global real *restrict out = &AT(after, max(target, 0L), left);
            if (i == head) {
                EACH_COMPONENT carried[k] = is_here ? in[at] : 0;
                if (target >= 0 && is_here)
                    EACH_COMPONENT out[at] = carried[k];
                continue;
            }
            EACH_COMPONENT
            {
                const real next = is_here ? in[at] : 0;
                if (target >= 0)
                    out[at] = fma(c, carried[k], s * next);
                carried[k] = fma(c, next, -s * carried[k]);
            }
        }
        if (length > 0 && kept >= 0) {
            global real *restrict out = &AT(gathered, kept, left);
            EACH_COMPONENT out[at] = carried[k];
        }
    }
}

/* Of the vector of root j of D + z z^T, at a pole with that z. */
INLINE real vector_entry(MATRIX(numbers), long j, real pole, real z)
{
    const real distance = (pole - AT(numbers, SECULAR_ORIGIN, j)) - AT(numbers, SECULAR_OFFSET, j);
    return z * reciprocal(distance) * AT(numbers, SECULAR_SCALE, j);
}

kernel THREADS(VECTOR_THREADS) void merge_small(global const Half *halves, global const long *members,
                                                MATRIX(numbers), MATRIX(gathered), MATRIX(after))
{
    local real entries[SMALL_ROOTS][SMALL_HALF];
    const Half part = halves[get_group_id(0)];
    const long slot = get_group_id(1) * SMALL_ROOTS;
    const int count = part.held.end - part.held.begin, depth = part.members.end - part.members.begin;
    const int roots = count > 0 ? min(part.roots.end - part.roots.begin - slot, (long)SMALL_ROOTS) : 0;
    for (int i = LOCAL_ID; i < depth && roots > 0; i += VECTOR_THREADS) {
        const long pole = members[part.members.begin + i];
        for (int j = 0; j < SMALL_ROOTS; j++)
            entries[j][i] = vector_entry(PASS(numbers), part.roots.begin + slot + min(j, roots - 1),
                                         AT(numbers, SECULAR_POLE, pole), AT(numbers, SECULAR_WEIGHT, pole));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    real sums[SMALL_ROOTS][SMALL_HALF / VECTOR_THREADS];
#define EACH_HELD EACH_OWN(k, at, count, SMALL_HALF)
    EACH (j, SMALL_ROOTS)
        EACH_HELD sums[j][k] = 0;
    for (int i = 0; i < depth && roots > 0; i++) {
        global const real *restrict in = &AT(gathered, i, part.held.begin);
        EACH_HELD
        {
            EACH (j, SMALL_ROOTS)
                sums[j][k] = fma(entries[j][i], in[at], sums[j][k]);
        }
    }
    EACH (j, SMALL_ROOTS)
        if (j < roots)
            EACH_HELD AT(after, slot + j, part.held.begin + at) = sums[j][k];
}

/* Engines subtract, so the kernels below negate what they form. */

kernel THREADS(VECTOR_THREADS) void form_near(MATRIX(numbers), ARRAY(const long, members), const long first,
                                              MATRIX(strip))
{
    const long left = get_group_id(0) * FORM_POLES, top = get_group_id(1) * FORM_ROOTS;
    const int count = min(strip_shape.columns - left, (long)FORM_POLES);
    real poles[FORM_POLES / VECTOR_THREADS], z[FORM_POLES / VECTOR_THREADS];
#define EACH_POLE EACH_OWN(k, at, count, FORM_POLES)
    EACH_POLE
    {
        const long pole = AT(members, 0, left + at);
        poles[k] = AT(numbers, SECULAR_POLE, pole), z[k] = -AT(numbers, SECULAR_WEIGHT, pole);
    }
    for (long j = top; j < min(top + FORM_ROOTS, strip_shape.rows); j++) {
        const real origin = AT(numbers, SECULAR_ORIGIN, first + j),
                   offset = AT(numbers, SECULAR_OFFSET, first + j);
        const real scale = AT(numbers, SECULAR_SCALE, first + j);
        global real *restrict out = &AT(strip, j, left);
        EACH_POLE out[at] = z[k] * reciprocal((poles[k] - origin) - offset) * scale;
    }
}

/* For |t| <= 1 < y, 1 / (y - t) = (1 + 2 sum of q^k T_k(t)) / sqrt(y^2 - 1), with 1 / q = y + sqrt(y^2 - 1).
 */
kernel THREADS(VECTOR_THREADS) void form_coefficients(MATRIX(numbers), ARRAY(const long, members),
                                                      const long near_begin, const long near_end,
                                                      const real centre, const real radius,
                                                      MATRIX(coefficients))
{
    const long left = get_group_id(0) * FORM_POLES;
    const int count = min(coefficients_shape.columns - left, (long)FORM_POLES);
    real terms[FORM_POLES / VECTOR_THREADS], q[FORM_POLES / VECTOR_THREADS];
    EACH_POLE
    {
        const long pole = AT(members, 0, left + at);
        const bool is_near = left + at >= near_begin && left + at < near_end;
        const real y = is_near ? 2 : (AT(numbers, SECULAR_POLE, pole) - centre) / radius;
        const real root = copysign(sqrt(fma(y, y, (real)-1)), y);
        q[k] = 1 / (y + root);
        terms[k] = is_near ? 0 : -AT(numbers, SECULAR_WEIGHT, pole) / (radius * root);
    }
    real powers[FORM_POLES / VECTOR_THREADS];
    EACH_POLE powers[k] = 1;
    for (int order = 0; order < FAR_TERMS(IS_DOUBLE); order++) {
        global real *restrict out = &AT(coefficients, order, left);
        EACH_POLE
        {
            out[at] = (order > 0 ? 2 : 1) * powers[k] * terms[k];
            /* What no longer counts must not become subnormal, which is slow. */
            const real power = powers[k] * q[k];
            powers[k] = fabs(power) < EPSILON / 64 ? 0 : power;
        }
    }
}

kernel THREADS(ITEM_THREADS) void form_polynomials(MATRIX(numbers), const long first, const real centre,
                                                   const real radius, MATRIX(polynomials))
{
    EACH_ITEM(j, 0L, polynomials_shape.rows)
    {
        const real t =
            ((AT(numbers, SECULAR_ORIGIN, first + j) - centre) + AT(numbers, SECULAR_OFFSET, first + j)) /
            radius;
        real current = -AT(numbers, SECULAR_SCALE, first + j), previous = t * current;
        for (int order = 0; order < FAR_TERMS(IS_DOUBLE); order++) {
            AT(polynomials, j, order) = current;
            const real next = fma(2 * t, current, -previous);
            previous = current, current = next;
        }
    }
}

/* `to` is the real parts of a matrix with so many parts to an entry. */
kernel THREADS(VECTOR_THREADS) void place_vectors(MATRIX(from), ARRAY(const long, slots), ROW_MAP(map),
                                                  MATRIX(to), const long parts)
{
    local real tile[TRANSPOSE_TILE][TRANSPOSE_TILE + 1];
    local long places[TRANSPOSE_TILE];
    const long left = get_group_id(0) * TRANSPOSE_TILE, top = get_group_id(1) * TRANSPOSE_TILE;
    const int components = min(from_shape.columns - left, (long)TRANSPOSE_TILE);
    const int vectors = min(to_shape.columns - top, (long)TRANSPOSE_TILE);
#if FAMILY_CPU
#define EACH_IN_TILE(y, x, height, width)                                                                    \
    for (int y = 0; y < height; y++)                                                                         \
        for (int x = 0; x < width; x++)
#else
#define EACH_IN_TILE(y, x, height, width)                                                                    \
    UNROLLED                                                                                                 \
    for (int pass = 0, x = LOCAL_ID % TRANSPOSE_TILE, y = LOCAL_ID / TRANSPOSE_TILE;                         \
         pass < TRANSPOSE_TILE * TRANSPOSE_TILE / GROUP_THREADS;                                             \
         pass++, y += GROUP_THREADS / TRANSPOSE_TILE)                                                        \
        if (y < height && x < width)
#endif
    for (int i = LOCAL_ID; i < components; i += VECTOR_THREADS)
        places[i] = MAPPED(map, left + i);
    EACH_IN_TILE (j, i, vectors, components)
        tile[j][i] = (&AT(from, slots_shape.columns ? AT(slots, 0, top + j) : top + j, left))[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_IN_TILE (i, j, components, vectors) {
        global real *out = &AT(to, places[i], top);
        if (parts == 1)
            out[j] = tile[j][i];
        else
            ((global real2 *)out)[j] = (real2)(tile[j][i], 0);
    }
}
