/* The diagonal tiles of substitution_gpu.cl, and its kernels that solve. */
#if !FAMILY_CPU

/* The diagonal tile lies in local memory by rows, without its upper part. */
#define PACKED(i, j) ((i) * ((i) + 1) / 2 + (j))

INLINE void stage_diagonal(MATRIX(t), bool is_unit, Span rows, local scalar *triangle,
                           local scalar *reciprocals)
{
    const Place place = place_in_tile(t_shape);
    OwnEntries entries;
    fetch_tile(entries, PASS(t), place, rows, rows);
    EACH (r, OWN_ROWS)
        EACH (c, OWN_COLUMNS) {
            const int i = place.row + r * ROWS_APART, j = place.column + c * SHARERS;
            const bool is_given = rows.begin + i < rows.end && !(is_unit && i == j);
            if (j <= i)
                triangle[PACKED(i, j)] = is_given ? conjugate_if(t_shape.conjugated, entries[r][c])
                                         : i == j ? ONE
                                                  : ZERO;
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID < SIDE)
        reciprocals[LOCAL_ID] = divide(ONE, triangle[PACKED(LOCAL_ID, LOCAL_ID)]);
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* In place. `pivot_rows` has room for two. */
INLINE void invert_diagonal(int order, local scalar *triangle, local const scalar *reciprocals,
                            local scalar *pivot_rows)
{
    enum { APART = GROUP_THREADS / SIDE };
    const int i = LOCAL_ID % SIDE, first = LOCAL_ID / SIDE;
    scalar held[SIDE / APART];
    EACH (c, SIDE / APART)
        held[c] = first + c * APART == i ? ONE : ZERO;
    ROLLED
    for (int p = 0; p < order - 1; p++) {
        local scalar *pivot_row = pivot_rows + p % 2 * SIDE + first * (SIDE / APART);
        const scalar factor = i > p ? -multiply(triangle[PACKED(i, p)], reciprocals[p]) : ZERO;
        if (i == p)
            EACH (c, SIDE / APART)
                pivot_row[c] = held[c];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i > p)
            EACH (c, SIDE / APART)
                held[c] = multiply_add(factor, pivot_row[c], held[c]);
    }
    EACH (c, SIDE / APART)
        if (first + c * APART <= i)
            triangle[PACKED(i, first + c * APART)] = multiply(held[c], reciprocals[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void deliver_unknown(scalar unknown, int v, int row, Span rows, MATRIX(x), global Word *mail)
{
    const int i = rows.begin + row;
    if (v >= x_shape.rows || i >= rows.end)
        return;
#if WAITS
    EACH (part, PARTS)
        post_real(mail + (v * x_shape.columns + i) * PARTS + part,
                  part ? imaginary_part(unknown) : real_part(unknown));
#endif
    AT(x, v, i) = unknown;
}

/* Each 32 work-items take one vector. On the tensor family they are a warp, which needs no barrier. */
INLINE void substitute_tile(int vectors, bool is_unit, Span rows, local const scalar *triangle,
                            local const scalar *reciprocals, local scalar *residuals, MATRIX(x),
                            global Word *mail)
{
    enum { HELD = SIDE / 32 };
    const int lane = LOCAL_ID % 32, v = LOCAL_ID / 32;
    const bool is_active = v < vectors;
    if (WAITS && !is_active)
        return;
    local scalar *shared = residuals + min(v, vectors - 1) * SIDE;
    scalar own[HELD];
    EACH (r, HELD)
        own[r] = is_active ? shared[lane + 32 * r] : ZERO;
    ROLLED
    for (int p = 0; p < rows.end - rows.begin; p += AT_ONCE) {
        if (is_active) {
            scalar found[AT_ONCE], left[AT_ONCE][AT_ONCE], below[HELD][AT_ONCE];
            EACH (k, AT_ONCE)
                found[k] = shared[p + k];
            EACH (k, AT_ONCE) {
                EACH (i, AT_ONCE)
                    if (i >= k)
                        left[i][k] = triangle[PACKED(p + i, p) + k];
                EACH (r, HELD)
                    below[r][k] = triangle[PACKED(lane + 32 * r, p) + k];
            }
            EACH (k, AT_ONCE) {
                if (!is_unit)
                    found[k] = quotient(found[k], left[k][k], reciprocals[p + k]);
                EACH (i, AT_ONCE)
                    if (i > k)
                        found[i] = multiply_add(left[i][k], -found[k], found[i]);
                EACH (r, HELD)
                    if (lane + 32 * r > p + k)
                        own[r] = multiply_add(below[r][k], -found[k], own[r]);
            }
            EACH (r, HELD)
                if ((lane + 32 * r) / AT_ONCE == p / AT_ONCE + 1)
                    shared[lane + 32 * r] = own[r];
        }
#if WAITS
        __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory");
#else
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    EACH (r, HELD) {
        const int i = lane + 32 * r;
        if (is_active)
            deliver_unknown(is_unit ? own[r] : quotient(own[r], triangle[PACKED(i, i)], reciprocals[i]), v, i,
                            rows, PASS(x), mail);
    }
}

INLINE void add_triangle(int vectors, OwnSums sums, local const scalar *triangle, Place place,
                         local const scalar *factors)
{
    OwnEntries entries;
    EACH (r, OWN_ROWS)
        EACH (c, OWN_COLUMNS) {
            const int i = place.row + r * ROWS_APART, j = place.column + c * SHARERS;
            entries[r][c] = j <= i ? triangle[PACKED(i, j)] : ZERO;
        }
    add_tile(vectors, sums, entries, false, place, factors);
}

INLINE void multiply_by_inverse(int vectors, Span rows, local const scalar *inverse,
                                local const scalar *residuals, local scalar *shares, MATRIX(x),
                                global Word *mail)
{
    const Place place = {LOCAL_ID % ROWS_APART, LOCAL_ID / ROWS_APART};
    OwnSums sums = {{ZERO}};
    add_triangle(vectors, sums, inverse, place, residuals);
    deliver_unknown(collect(vectors, sums, place, shares), KEPT_VECTOR, KEPT_ROW, rows, PASS(x), mail);
}

/* If it multiplies, it also forms product = T given. */
#define SOLVE_ARGUMENTS                                                                                      \
    MATRIX(t), const long is_unit, const long is_rough, const long lead, const long block, MATRIX(x),        \
        MATRIX(given), MATRIX(product), global Word *mail

INLINE void solve_tile_row(int vectors, bool multiplies, Span rows, SOLVE_ARGUMENTS, local scalar *unknowns,
                           local scalar *shares, local scalar *triangle, local scalar *reciprocals,
                           local scalar *residuals)
{
    const int i = rows.begin + KEPT_ROW;
    const bool keeps = KEPT_VECTOR < x_shape.rows && i < rows.end;
    scalar kept = keeps ? AT(x, KEPT_VECTOR, i) : ZERO;
    OwnSums products = {{ZERO}};
    scalar total = ZERO;
    if (multiplies && KEPT_VECTOR < vectors)
        residuals[LOCAL_ID] = unknown_of(rows, PASS(given), false, 0, 0);
    stage_diagonal(PASS(t), is_unit, rows, triangle, reciprocals);
    if (multiplies) {
        add_triangle(vectors, products, triangle, place_in_tile(t_shape), residuals);
        total = collect(vectors, products, place_in_tile(t_shape), shares);
    }
    if (WAITS && is_rough)
        invert_diagonal(rows.end - rows.begin, triangle, reciprocals, unknowns);
    kept = subtract_blocks(vectors, kept, PASS(t), rows, rows.begin, lead, block, PASS(x), WAITS, mail,
                           multiplies, PASS(given), products, &total, unknowns, shares);
    if (KEPT_VECTOR < vectors)
        residuals[LOCAL_ID] = keeps ? kept : ZERO;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (WAITS && is_rough)
        multiply_by_inverse(vectors, rows, triangle, residuals, shares, PASS(x), mail);
    else if (WAITS && is_unit) /* a copy of its own, with a shorter chain */
        substitute_tile(vectors, true, rows, triangle, reciprocals, residuals, PASS(x), mail);
    else
        substitute_tile(vectors, !WAITS && is_unit, rows, triangle, reciprocals, residuals, PASS(x), mail);
    if (!WAITS || multiplies)
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (multiplies) {
        total += collect(vectors, products, place_in_tile(t_shape), shares);
        if (KEPT_VECTOR < product_shape.rows && i < rows.end)
            AT(product, KEPT_VECTOR, i) = total;
    }
}

/* The first word of the mail is the counter. */
#define SOLVE_KERNEL(name, vectors, multiplies)                                                              \
    kernel THREADS(GROUP_THREADS) void name(SOLVE_ARGUMENTS, const long tiles)                               \
    {                                                                                                        \
        SUBSTITUTION_MEMORY(vectors, multiplies);                                                            \
        local scalar triangle[PACKED(SIDE, 0)], reciprocals[SIDE], residuals[vectors * SIDE];                \
        local int ticket;                                                                                    \
        if (WAITS && LOCAL_ID == 0)                                                                          \
            ticket = atomic_inc((global int *)mail);                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                        \
        for (int turn = 0; turn < (WAITS ? 1 : tiles); turn++)                                               \
            solve_tile_row(                                                                                  \
                vectors, multiplies, span_numbered(WAITS ? ticket : turn, lead, block, t_shape.rows),        \
                PASS(t), is_unit, is_rough, lead, block, PASS(x), PASS(given), PASS(product),                \
                mail + SUBSTITUTION_MAIL_HEAD * PARTS, unknowns, shares, triangle, reciprocals, residuals);  \
    }

SOLVE_KERNEL(one_vector_solve, 1, false)
SOLVE_KERNEL(few_vectors_solve, THIN_VECTORS, false)
#if WAITS
SOLVE_KERNEL(multiplying_solve, THIN_VECTORS, true)
#endif

#undef WAITS
#undef SIDE
#undef SHARERS
#undef ROWS_APART
#undef OWN_ROWS
#undef OWN_COLUMNS
#undef AT_ONCE
#undef PACKED

#endif
