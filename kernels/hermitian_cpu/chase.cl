/* The bulge chase of local/hermitian/chase.h. Step j of all sweeps keeps its two blocks in one place. Rows
 * and columns stand at their numbers modulo BAND, so the next sweep replaces only one of each, and every line
 * stays aligned. */
#if FAMILY_CPU

#define IN_BAND(i, j) band[BAND + (j) * (BAND_HEIGHT * BAND - 1) + (i)]

typedef struct {
    Line left[BAND], diagonal[BAND]; /* their columns */
    /* The blocks' first row, which goes to the step above: the left one's, and the diagonal entry. */
    Line head, corner;
} Blocks;

/* Into the first cache, where prefetch_span stops at the second. The address need not be valid. */
INLINE void prefetch_line(global const Line *line)
{
#if defined(__x86_64__) || defined(__aarch64__)
    for (int at = 0; at < sizeof *line; at += 64)
        __builtin_prefetch((const char *)(size_t)line + at, 0, 3);
#endif
}

INLINE void take_head(global Blocks *blocks, int head)
{
    UNVECTORISED
    for (int c = 0; c < BAND; c++) {
        blocks->head.entries[c] = blocks->left[c].entries[head];
        blocks->left[c].entries[head] = ZERO;
    }
}

/* As a sweep before the first would leave them. */
kernel THREADS(1) void load_blocks(global const scalar *band, global Blocks *blocks)
{
    const long top = get_group_id(0) * BAND;
    blocks += get_group_id(0);
    for (int c = 0; c < BAND; c++)
        UNVECTORISED
    for (int r = 0; r < BAND; r++) {
        blocks->left[c].entries[r] = top > 0 ? IN_BAND(top + r, top - BAND + c) : ZERO;
        blocks->diagonal[c].entries[r] = conjugate_if(r < c, IN_BAND(top + max(r, c), top + min(r, c)));
    }
    take_head(blocks, 0);
    blocks->corner.entries[0] = blocks->diagonal[0].entries[0];
}

/* The left block's last column was the diagonal block's first. */
INLINE void move_left_block(global Blocks *blocks, int last, bool is_at_end)
{
    const scalar below = is_at_end ? ZERO : blocks[1].head.entries[last];
    store_line(blocks->left[last].entries,
               with_entry(load_line(blocks->diagonal[last].entries), last, below));
}

/* Its first row and column make way for its last. */
INLINE void move_diagonal_block(global Blocks *blocks, int last, bool is_at_end)
{
    const Line row = is_at_end ? zero_line() : blocks[1].head;
    UNVECTORISED
    for (int c = 0; c < BAND; c++) {
        blocks->diagonal[c].entries[last] = row.entries[c];
        blocks->diagonal[last].entries[c] = conjugate(row.entries[c]);
    }
    blocks->diagonal[last].entries[last] = is_at_end ? ZERO : blocks[1].corner.entries[0];
}

/* Annihilates all of the column but its entry `head`. */
INLINE Reflector make_reflector(Line column, int head, Line *v)
{
    const Line entries = column, tail = with_entry(column, head, ZERO);
    const Reflector h = reflector_of(entries.entries[head], real_part(inner_product(tail, tail)));
    *v = with_entry(multiple_of(h.scale, tail), head, ONE);
    return h;
}

/* B = H^H B H0, where H annihilates the first column of B H0. `before` has H0, with tau for its head. */
INLINE Reflector reflect_left_block(global Blocks *blocks, int head, global const Line *before, Line *made)
{
    global Line *b = blocks->left;
    const Line weights = with_entry(*before, head, ONE);
    const Line bulge = multiple_of(before->entries[head], combine_lines(b->entries, BAND, &weights));
    Line v;
    const Reflector h = make_reflector(add_multiple(b[head], -ONE, bulge), head, &v);
    const Line u = multiple_of(-conjugate(h.tau), v);
#pragma unroll 2
    for (int c = 0; c < BAND; c++) {
        prefetch_line(blocks->diagonal + c);
        const Line x = add_multiple(load_line(b[c].entries), -conjugate(weights.entries[c]), bulge);
        store_line(b[c].entries, add_multiple(x, inner_product(v, x), u));
    }
    take_head(blocks, head);
    blocks->head.entries[head] = make_scalar(h.beta, 0);
    *made = v;
    return h;
}

/* D = H^H D H */
INLINE void reflect_diagonal_block(global Blocks *blocks, Line v, scalar tau)
{
    global Line *d = blocks->diagonal;
    const Line v_entries = v, product = combine_lines(d->entries, BAND, &v_entries);
    const real form = real_part(inner_product(v, product)) * real_part(multiply(conjugate(tau), tau));
    const Line w = add_multiple(multiple_of(tau, product), make_scalar(-form / 2, 0), v), w_entries = w;
#pragma unroll 2
    for (int c = 0; c < BAND; c++) {
        prefetch_line(blocks[1].left + c);
        store_line(d[c].entries,
                   add_multiple(add_multiple(load_line(d[c].entries), -conjugate(w_entries.entries[c]), v),
                                -conjugate(v_entries.entries[c]), w));
    }
}

/* With its entries in the order of their rows. */
INLINE Line from_head(Line x, int head)
{
    const Line twice[2] = {x, x};
    EACH (k, LINE_VECTORS)
        x.vectors[k] = ((const loose_vector *)((const scalar *)twice + head))[k];
    return x;
}

INLINE void carry(global scalar *x, long stride, Line v, scalar tau)
{
    ROLLED
    for (int n = 0; n < CARRIED_VECTORS; n++, x += stride)
        store_line(x,
                   add_multiple(load_line(x), -multiply(conjugate(tau), inner_product(v, load_line(x))), v));
}

INLINE void keep(global scalar *to, long room, Line v)
{
    prefetch_span(to + 2 * BAND, sizeof v);
    if (room >= BAND)
        store_line(to, v);
    else
        for (int k = 0; k < room; k++)
            to[k] = v.entries[k];
}

/* A work-item takes `span` sweeps, and `span` values of s + j. `kept` has no columns if no reflector is kept,
 * and `carried` is NULL if no vector is. */
kernel THREADS(1) void chase(global scalar *band, global scalar *carried, MATRIX(kept), const long order,
                             const long first_sweep, const long end_sweep, global Line *handed,
                             const long front, const long newest, const long span, global Blocks *all_blocks)
{
    const long down = newest - get_group_id(0), across = front - down;
    for (long s = down * span; s < min((down + 1) * span, end_sweep); s++)
        for (long j = max(across * span - s, 0L); j < (across + 1) * span - s; j++) {
            const long top = s + 1 + j * BAND;
            if (top >= order)
                break;
            global Blocks *blocks = all_blocks + j;
            const int last = s % BAND, head = (s + 1) % BAND;
            move_left_block(blocks, last, top + BAND > order);
            Line v;
            const Reflector h = j == 0 ? make_reflector(blocks->left[last], head, &v)
                                       : reflect_left_block(blocks, head, handed + s, &v);
            store_line(handed[s].entries, with_entry(v, head, h.tau));
            move_diagonal_block(blocks, last, top + BAND > order);
            reflect_diagonal_block(blocks, v, h.tau);
            blocks->corner.entries[0] = blocks->diagonal[head].entries[head];
            if (j == 0) {
                IN_BAND(top, s) = make_scalar(h.beta, 0);
                IN_BAND(top, top) = blocks->corner.entries[0];
            }
            v = from_head(v, head);
            if (carried)
                carry(carried + top, order + BAND, v, h.tau);
            if (kept_shape.columns > 0)
                keep(&AT(kept, s - first_sweep, top), kept_shape.columns - top, with_entry(v, 0, h.tau));
        }
}

#endif
