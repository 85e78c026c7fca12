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

typedef scalar OwnEntries[OWN_ROWS][OWN_COLUMNS];
typedef scalar OwnSums[OWN_ROWS][THIN_VECTORS];

INLINE void fetch_tile(OwnEntries entries, MATRIX(a), Place place, Span rows, Span columns)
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

INLINE void add_tile(int vectors, OwnSums sums, OwnEntries entries, bool conjugates, Place place,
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
INLINE scalar collect(int vectors, OwnSums sums, Place place, local scalar *shares)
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
 * If it multiplies, `product` gains the same entries times `given`, block by block so that its rounding stays
 * small. The last block's stay in `products`, since other groups are waiting. */
INLINE scalar subtract_blocks(int vectors, scalar kept, MATRIX(a), Span rows, int end, int lead, int block,
                              MATRIX(x), bool has_mail, global const Word *mail, bool multiplies,
                              MATRIX(given), OwnSums products, scalar *product, local scalar *unknowns,
                              local scalar *shares)
{
    const Place place = place_in_tile(a_shape);
    OwnSums sums = {{ZERO}};
    for (int first = 0, length = lead, turn = 0; first < end; first += length, length = block) {
        const int last = first + min(length, end - first);
        for (int left = first; left < last; left += SIDE, turn ^= 1) {
            const Span columns = {left, min(left + SIDE, last)};
            OwnEntries entries;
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
        if (multiplies && last < end) {
            barrier(CLK_LOCAL_MEM_FENCE);
            *product += collect(vectors, products, place, shares);
        }
    }
    return kept;
}

#define SUBSTITUTION_MEMORY(vectors, multiplies)                                                             \
    local scalar unknowns[(multiplies ? 4 : 2) * vectors * SIDE] __attribute__((aligned(16))),               \
        shares[vectors * SHARERS * SHARES_STRIDE]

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
                            PASS(x), false, 0, false, PASS(x), 0, 0, unknowns, shares);                      \
        if (keeps)                                                                                           \
            AT(y, KEPT_VECTOR, i) = subtracts ? kept : -kept;                                                \
    }

UPDATE_KERNEL(one_vector_update, 1)
UPDATE_KERNEL(few_vectors_update, THIN_VECTORS)

#endif
