/* local/panel/substitution.h on a GPU, for a lower triangle whose first block has `lead` columns. Blocks are
 * cut into tiles, and a work-group takes one row of them.
 *
 * On the tensor family all work-groups run in one launch. Each draws its rows from a counter, so it waits
 * only for groups that already run. They post their unknowns in the mail, where 0 means that a word is still
 * to come, so no fence is needed. Elsewhere one work-group takes the rows in turn. */
#if !FAMILY_CPU

#define WAITS FAMILY_TENSOR
#define SIDE SUBSTITUTION_TILE((IS_DOUBLE ? 8 : 4) * PARTS)
#define SHARERS (WAITS ? 8 : GROUP_THREADS / SIDE) /* work-items to a row of a tile */
#define ROWS_APART (GROUP_THREADS / SHARERS)
#define OWN_ROWS (SIDE / ROWS_APART)
#define OWN_COLUMNS (SIDE / SHARERS)
#define AT_ONCE 4 /* unknowns that every work-item finds for itself, between two exchanges */

typedef struct {
    int begin, end;
} Span;

INLINE Span span_numbered(int number, int lead, int block, int count)
{
    const int in_lead = (lead + SIDE - 1) / SIDE, in_block = (block + SIDE - 1) / SIDE;
    const int first = number < in_lead ? 0 : lead + (number - in_lead) / in_block * block;
    const int begin = first + (number < in_lead ? number : (number - in_lead) % in_block) * SIDE;
    const int block_end = number < in_lead ? lead : first + min(block, count - first);
    return (Span){begin, min(begin + SIDE, block_end)};
}

#if IS_DOUBLE
typedef ulong Word;
#define AS_WORD as_ulong
#define AS_REAL as_double
#define WORD_OPERAND "l"
#define WORD_TYPE ".u64"
#else
typedef uint Word;
#define AS_WORD as_uint
#define AS_REAL as_float
#define WORD_OPERAND "r"
#define WORD_TYPE ".u32"
#endif

#if WAITS
/* The one value that would be posted as 0 is a NaN, and goes as another. */
INLINE void post_real(global Word *box, real value)
{
    __asm__ volatile("st.relaxed.gpu.global" WORD_TYPE " [%0], %1;" ::"l"(box),
                     WORD_OPERAND(max(~AS_WORD(value), (Word)1)));
}

/* A group that is `slack` rows ahead of the unknowns sleeps, and leaves the cache to the next in line. The
 * launch fails after some seconds of waiting. */
INLINE scalar await_scalar(global const Word *box, int slack)
{
    const uint nap = slack > 4 * SIDE ? min(slack, 8192) : 0;
    for (uint waited = 0;; waited += 1 + nap / 256) {
        Word words[PARTS];
        EACH (part, PARTS)
            __asm__ volatile("ld.relaxed.gpu.global" WORD_TYPE " %0, [%1];"
                             : "=" WORD_OPERAND(words[part])
                             : "l"(box + part));
        if (words[0] != 0 && words[PARTS - 1] != 0)
            return make_scalar(AS_REAL(~words[0]), AS_REAL(~words[PARTS - 1]));
        if (waited > 1 << 24)
            __asm__ volatile("trap;");
        if (nap > 0)
            __asm__ volatile("nanosleep.u32 %0;" ::"r"(nap));
    }
}
#endif

/* A work-item has the entries of a tile that lie at even steps from its first. Neighbours lie along memory.
 */
typedef struct {
    int row, column;
} Place;

INLINE Place place_in_tile(const Shape shape)
{
    return abs(shape.row_stride) == 1 ? (Place){LOCAL_ID % ROWS_APART, LOCAL_ID / ROWS_APART}
                                      : (Place){LOCAL_ID / SHARERS, LOCAL_ID % SHARERS};
}

/* It also keeps one entry of one vector. */
#define KEPT_ROW (LOCAL_ID % SIDE)
#define KEPT_VECTOR (LOCAL_ID / SIDE)
#define SHARES_STRIDE (SIDE + 2)

typedef scalar Entries[OWN_ROWS][OWN_COLUMNS];
typedef scalar Sums[OWN_ROWS][THIN_VECTORS];

INLINE void fetch_tile(Entries entries, MATRIX(a), Place place, Span rows, Span columns)
{
    EACH (r, OWN_ROWS) {
        global const scalar *row =
            &AT(a, min(rows.begin + place.row + r * ROWS_APART, rows.end - 1), columns.begin + place.column);
        EACH (c, OWN_COLUMNS)
            entries[r][c] = columns.begin + place.column + c * SHARERS < columns.end
                                ? row[c * SHARERS * a_shape.column_stride]
                                : ZERO;
    }
}

/* Into the L2 cache, since the next tile cannot be fetched before the unknowns of this one have come. */
INLINE void prefetch_tile(MATRIX(a), Span rows, int left)
{
#if WAITS
    enum { SHARE = SIDE * SIDE / GROUP_THREADS };
    const int along = LOCAL_ID * SHARE % SIDE, across = LOCAL_ID * SHARE / SIDE;
    const bool is_down = abs(a_shape.row_stride) == 1;
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(&AT(
        a, min(rows.begin + (is_down ? along : across), rows.end - 1), left + (is_down ? across : along))));
#endif
}

INLINE void add_tile(int vectors, Sums sums, Entries entries, bool conjugates, Place place,
                     local const scalar *unknowns)
{
    EACH (c, OWN_COLUMNS)
        EACH (v, THIN_VECTORS)
            if (v < vectors) {
                const scalar unknown = unknowns[v * SIDE + place.column + c * SHARERS];
                EACH (r, OWN_ROWS)
                    sums[r][v] = multiply_add(conjugate_if(conjugates, entries[r][c]), unknown, sums[r][v]);
            }
}

/* The total for the entry that this work-item keeps. The sums start afresh. */
INLINE scalar collect(int vectors, Sums sums, Place place, local scalar *shares)
{
    EACH (v, THIN_VECTORS)
        EACH (r, OWN_ROWS)
            if (v < vectors) {
                shares[(v * SHARERS + place.column) * SHARES_STRIDE + place.row + r * ROWS_APART] =
                    sums[r][v];
                sums[r][v] = ZERO;
            }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (KEPT_VECTOR >= vectors)
        return ZERO;
    scalar terms[SHARERS];
    EACH (k, SHARERS)
        terms[k] = shares[(KEPT_VECTOR * SHARERS + k) * SHARES_STRIDE + KEPT_ROW];
    EACH (k, SHARERS - 1)
        terms[k + 1] += terms[k];
    return terms[SHARERS - 1];
}

/* The one that this work-item brings for a tile, which lies `slack` columns before the group's own. */
INLINE scalar unknown_of(Span columns, MATRIX(x), bool has_mail, global const Word *mail, int slack)
{
    const int j = columns.begin + KEPT_ROW;
    if (j >= columns.end || KEPT_VECTOR >= x_shape.rows)
        return ZERO;
#if WAITS
    if (has_mail)
        return await_scalar(mail + (KEPT_VECTOR * x_shape.columns + j) * PARTS, slack);
#endif
    return AT(x, KEPT_VECTOR, j);
}

/* Takes from `kept` each block's product with x, up to column `end`. With mail, x comes from there.
 * If it multiplies, `products` gains the same entries times `given`. */
INLINE scalar subtract_blocks(int vectors, scalar kept, MATRIX(a), Span rows, int end, int lead, int block,
                              MATRIX(x), bool has_mail, global const Word *mail, bool multiplies,
                              MATRIX(given), Sums products, local scalar *unknowns, local scalar *shares)
{
    const Place place = place_in_tile(a_shape);
    Sums sums = {{ZERO}};
    for (int first = 0, length = lead, turn = 0; first < end; first += length, length = block) {
        const int last = first + min(length, end - first);
        for (int left = first; left < last; left += SIDE, turn ^= 1) {
            const Span columns = {left, min(left + SIDE, last)};
            Entries entries;
            fetch_tile(entries, PASS(a), place, rows, columns);
            if (has_mail && columns.end + SIDE <= end)
                prefetch_tile(PASS(a), rows, columns.end);
            const scalar factor = multiplies ? unknown_of(columns, PASS(given), false, 0, 0) : ZERO;
            local scalar *staged = unknowns + turn * (multiplies ? 2 : 1) * vectors * SIDE;
            if (KEPT_VECTOR < vectors)
                staged[LOCAL_ID] = unknown_of(columns, PASS(x), has_mail, mail, end - columns.end);
            if (multiplies && KEPT_VECTOR < vectors)
                staged[vectors * SIDE + LOCAL_ID] = factor;
            barrier(CLK_LOCAL_MEM_FENCE);
            add_tile(vectors, sums, entries, a_shape.conjugated, place, staged);
            if (multiplies)
                add_tile(vectors, products, entries, a_shape.conjugated, place, staged + vectors * SIDE);
        }
        kept -= collect(vectors, sums, place, shares);
    }
    return kept;
}

/* The diagonal tile lies in local memory by rows, without its upper part. */
#define PACKED(i, j) ((i) * ((i) + 1) / 2 + (j))

INLINE void stage_diagonal(MATRIX(t), bool is_unit, Span rows, local scalar *triangle,
                           local scalar *reciprocals)
{
    const Place place = place_in_tile(t_shape);
    Entries entries;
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

INLINE void add_triangle(int vectors, Sums sums, local const scalar *triangle, Place place,
                         local const scalar *factors)
{
    Entries entries;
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
    Sums sums = {{ZERO}};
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
    Sums products = {{ZERO}};
    if (multiplies && KEPT_VECTOR < vectors)
        residuals[LOCAL_ID] = unknown_of(rows, PASS(given), false, 0, 0);
    stage_diagonal(PASS(t), is_unit, rows, triangle, reciprocals);
    if (multiplies) {
        add_triangle(vectors, products, triangle, place_in_tile(t_shape), residuals);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (WAITS && is_rough)
        invert_diagonal(rows.end - rows.begin, triangle, reciprocals, unknowns);
    kept = subtract_blocks(vectors, kept, PASS(t), rows, rows.begin, lead, block, PASS(x), WAITS, mail,
                           multiplies, PASS(given), products, unknowns, shares);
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
        const scalar total = collect(vectors, products, place_in_tile(t_shape), shares);
        if (KEPT_VECTOR < product_shape.rows && i < rows.end)
            AT(product, KEPT_VECTOR, i) = total;
    }
}

#define SUBSTITUTION_MEMORY(vectors, multiplies)                                                             \
    local scalar unknowns[(multiplies ? 4 : 2) * vectors * SIDE] __attribute__((aligned(16))),               \
        shares[vectors * SHARERS * SHARES_STRIDE]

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

#define UPDATE_KERNEL(name, vectors)                                                                         \
    kernel THREADS(GROUP_THREADS) void name(MATRIX(a), const long lead, const long block, MATRIX(x),         \
                                            MATRIX(y), const long subtracts)                                 \
    {                                                                                                        \
        SUBSTITUTION_MEMORY(vectors, false);                                                                 \
        const int top = (int)get_group_id(0) * SIDE, i = top + KEPT_ROW;                                     \
        const bool keeps = KEPT_VECTOR < y_shape.rows && i < a_shape.rows;                                   \
        const scalar kept =                                                                                  \
            subtract_blocks(vectors, keeps && subtracts ? AT(y, KEPT_VECTOR, i) : -ZERO, PASS(a),            \
                            (Span){top, min(top + SIDE, (int)a_shape.rows)}, a_shape.columns, lead, block,   \
                            PASS(x), false, 0, false, PASS(x), 0, unknowns, shares);                         \
        if (keeps)                                                                                           \
            AT(y, KEPT_VECTOR, i) = subtracts ? kept : -kept;                                                \
    }

SOLVE_KERNEL(one_vector_solve, 1, false)
SOLVE_KERNEL(few_vectors_solve, THIN_VECTORS, false)
#if WAITS
SOLVE_KERNEL(multiplying_solve, THIN_VECTORS, true)
#endif
UPDATE_KERNEL(one_vector_update, 1)
UPDATE_KERNEL(few_vectors_update, THIN_VECTORS)

#endif
