/* A leaf of local/panel/pivot.h in one launch. The leaf stays in registers, and for each column the
 * work-groups, which must all be resident, post their best row in the mail and read the others'. Every 8-byte
 * word of mail carries its column's tag, so no fence is needed. */
#if FAMILY_TENSOR

#define LEAF_ENTRIES                                                                                         \
    (TENSOR_PIVOT_ROWS * TENSOR_PIVOT_REALS / PARTS) /* entries, in a work-item's registers */
#define MOST_HELD_ROWS 16
/* A compiler may unroll before it inlines, so no loop's length may depend on held_rows. */
#define EACH_HELD_ROW(r)                                                                                     \
    EACH (r, MOST_HELD_ROWS)                                                                                 \
        if (r < held_rows)
#define WARPS (GROUP_THREADS / 32)
#define PATIENCE (1 << 24) /* polls, some seconds, before the panel is given up */

/* The lane with the best candidate. The upper half of the size nearly always settles it. */
INLINE int warp_winner(Candidate mine)
{
    bool leads = mine.size >> 32 == warp_max(mine.size >> 32);
    uint lanes = warp_vote(leads);
    if (lanes & (lanes - 1)) {
        leads &= (uint)mine.size == warp_max(leads ? (uint)mine.size : 0);
        leads &= ~mine.label == warp_max(leads ? ~mine.label : 0);
        lanes = warp_vote(leads);
    }
    return 31 - clz(lanes);
}

/* A letter is two words, each with 32 bits of `bits`, 16 of `extra` and the tag. */
INLINE void post(global ulong2 *box, ulong bits, uint extra, uint tag)
{
    __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(box),
                     "l"(upsample((uint)(bits >> 32), (extra & 0xffff0000) | tag)),
                     "l"(upsample((uint)bits, extra << 16 | tag)));
}

INLINE ulong2 peek(global const ulong2 *box)
{
    ulong first, second;
    __asm__ volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(box));
    return (ulong2)(first, second);
}

INLINE bool has_tag(ulong2 letter, uint tag)
{
    return (ushort)letter.x == tag && (ushort)letter.y == tag;
}

INLINE ulong letter_bits(ulong2 letter)
{
    return upsample((uint)(letter.x >> 32), (uint)(letter.y >> 32));
}

INLINE int letter_extra(ulong2 letter)
{
    return ((uint)letter.x & 0xffff0000) | (uint)letter.y >> 16;
}

/* A row on offer. In its letters, lanes 0 to 2 carry the other fields beside their entries. */
typedef struct {
    real entries[TENSOR_PIVOT_REALS];
    uint4 heading;
} __attribute__((aligned(16))) Offer;

/* Its size, in two halves, and its label. */
INLINE Candidate candidate_of(uint4 heading)
{
    return (Candidate){upsample(heading.y, heading.x), heading.z, 0};
}

/* Two Newton steps on the hardware's estimate, without the branches of a division. It is not a number
 * where the pivot is zero or subnormal, which multiplier() allows for. */
INLINE scalar quick_reciprocal(scalar pivot)
{
#if IS_DOUBLE && !IS_COMPLEX
    double reciprocal;
    __asm__("rcp.approx.ftz.f64 %0, %1;" : "=d"(reciprocal) : "d"(pivot));
    EACH (step, 2)
        reciprocal = fma(fma(-pivot, reciprocal, 1), reciprocal, reciprocal);
    return reciprocal;
#else
    return divide(ONE, pivot);
#endif
}

/* The functions below are for a whole warp. */
INLINE ulong2 await_letter(global const ulong2 *box, uint tag, int *patience)
{
    ulong2 letter;
    do
        letter = peek(box);
    while (warp_vote(!has_tag(letter, tag)) && --*patience > 0);
    return letter;
}

/* Each warp answers for every WARPS-th group, and brings the best of their rows. With more than one group
 * it first reads their headings, which hold just the size and the label. */
INLINE void read_mail(global const ulong2 *headings, global const ulong2 *rows, uint tag, local Offer *offer,
                      int *patience)
{
    const int lane = get_local_id(0) % 32, groups = get_num_groups(0);
    int group = get_local_id(0) / 32;
    if (groups > WARPS) {
        const ulong2 heading =
            await_letter(headings + group * 32 + min(lane, (groups - 1 - group) / WARPS), tag, patience);
        const bool is_there = group + lane * WARPS < groups;
        const int best = warp_winner(is_there ? (Candidate){letter_bits(heading), letter_extra(heading), 0}
                                              : NO_CANDIDATE);
        group += WARPS * min(best, (groups - 1 - group) / WARPS);
    }
    const ulong2 letter = await_letter(rows + group * 32 + lane, tag, patience);
    offer->entries[lane] = as_double(letter_bits(letter));
    if (lane < 4)
        ((local uint *)&offer->heading)[lane] = letter_extra(letter);
}

INLINE void post_offer(global ulong2 *headings, global ulong2 *rows, uint tag, local const Offer *offer)
{
    post(rows + get_group_id(0) * 32 + get_local_id(0) % 32,
         as_ulong((double)offer->entries[get_local_id(0) % 32]),
         ((local const uint *)&offer->heading)[get_local_id(0) % 4], tag);
}

typedef struct {
    uint4 of_warps[WARPS];
    Offer own, of_groups[WARPS];
} Desk;

/* `held_rows` must be a constant. Column c of a work-item's row r is held[c * held_rows + r]. */
INLINE void eliminate_leaf(PANEL, long first, long last, real threshold, local Desk *desk,
                           const int held_rows)
{
    local uint4 *of_warps = desk->of_warps;
    local Offer *of_groups = desk->of_groups;
    const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32, rows = PANEL_ROWS,
              groups = get_num_groups(0);
    const int own_row = get_group_id(0) * GROUP_THREADS * held_rows + get_local_id(0), width = last - first;
    int cursor = AT(plan, PLAN_CURSOR, first), patience = AT(plan, PLAN_SOURCE, PANEL_WIDTH) ? 0 : PATIENCE;
    global scalar *multipliers = &AT(transposed, first, own_row);

    /* Each step shifts the columns down by one, so that the loop indexes registers by constants. */
    scalar held[LEAF_ENTRIES];
    int label[MOST_HELD_ROWS];
    EACH_HELD_ROW (r)
        label[r] = own_row + r * GROUP_THREADS < rows ? labels[own_row + r * GROUP_THREADS] : -1;
    global const scalar *column = &AT(transposed, first, 0);
    EACH (at, LEAF_ENTRIES) {
        held[at] = column[min(own_row + at % held_rows * GROUP_THREADS, rows - 1)];
        if ((at + 1) % held_rows == 0)
            column += (at + 1) / held_rows < width ? transposed_shape.row_stride : 0;
    }

    ROLLED
    for (int left = width; left > 0; left--, multipliers += transposed_shape.row_stride) {
        const int j = last - left;
        const uint tag = (j & 0x7fff) + 1;
        global ulong2 *headings = (global ulong2 *)mail + j % 2 * (TENSOR_PIVOT_GROUPS + WARPS) * 32;
        global ulong2 *letters = headings + WARPS * 32;

        Candidate mine = NO_CANDIDATE;
        EACH_HELD_ROW (r)
            if (label[r] >= cursor)
                mine = better(mine, (Candidate){pivot_size(held[r], threshold), label[r], r});
        const uint4 heading = (uint4)((uint)mine.size, (uint)(mine.size >> 32), mine.label, 0);
        const bool leads = lane == warp_winner(mine);
        if (leads)
            of_warps[warp] = heading;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (warp == min(warp_winner(lane < WARPS ? candidate_of(of_warps[lane]) : NO_CANDIDATE), WARPS - 1)) {
            local Offer *offer = groups > 1 ? &desk->own : of_groups;
            if (leads) {
                if (groups > WARPS)
                    post(headings + get_group_id(0) % WARPS * 32 + get_group_id(0) / WARPS, mine.size,
                         mine.label, tag);
                offer->heading = heading;
                EACH (at, LEAF_ENTRIES)
                    if (at % held_rows == max(mine.row, 0))
                        ((local scalar *)offer->entries)[at / held_rows] = held[at];
            }
            warp_meet();
            if (groups > 1)
                post_offer(headings, letters, tag, offer);
        }
        if (groups > 1 && warp < groups)
            read_mail(headings, letters, tag, of_groups + warp, &patience);
        barrier(CLK_LOCAL_MEM_FENCE);

        const int offers = min(groups, WARPS);
        local const Offer *winner =
            of_groups + min(warp_winner(lane < offers ? candidate_of(of_groups[lane].heading) : NO_CANDIDATE),
                            offers - 1);
        local const scalar *chosen = (local const scalar *)winner->entries;
        const Candidate best = candidate_of(winner->heading);
        const scalar pivot = best.size ? chosen[0] : ZERO, reciprocal = quick_reciprocal(pivot);
        const bool accepted = is_accepted(best, pivot, threshold);
        scalar factor[MOST_HELD_ROWS];
        EACH_HELD_ROW (r)
            factor[r] = quotient(held[r], pivot, reciprocal);
        if (!is_invertible(reciprocal))
            EACH_HELD_ROW (r)
                factor[r] = multiplier(held[r], pivot, reciprocal);
        EACH_HELD_ROW (r) {
            const int i = own_row + r * GROUP_THREADS;
            if (accepted && label[r] == best.label)
                AT(plan, PLAN_SOURCE, j) = i;
            label[r] = accepted ? relabelled(label[r], best.label, cursor) : label[r];
            factor[r] = accepted && label[r] > cursor ? factor[r] : ZERO;
            if (i < rows)
                multipliers[r * GROUP_THREADS] = factor[r];
        }
        cursor += accepted;
        EACH (at, LEAF_ENTRIES / 2)
            held[at] =
                multiply_add(-factor[at % held_rows], chosen[at / held_rows + 1], held[at + held_rows]);
        if (left > LEAF_ENTRIES / 2 / held_rows + 1)
            UNROLLED
        for (int at = LEAF_ENTRIES / 2; at < LEAF_ENTRIES; at++)
            if (at + held_rows < LEAF_ENTRIES)
                held[at] =
                    multiply_add(-factor[at % held_rows], chosen[at / held_rows + 1], held[at + held_rows]);

        if (get_group_id(0) == groups - 1 && warp == WARPS - 1 && lane < left) {
            AT(top, j, j + lane) = accepted ? chosen[lane] : ZERO;
            if (lane == 0)
                AT(top, PANEL_WIDTH, j) = pivot, AT(plan, PLAN_CURSOR, j + 1) = cursor;
        }
    }

    EACH_HELD_ROW (r)
        if (own_row + r * GROUP_THREADS < rows)
            labels[own_row + r * GROUP_THREADS] = label[r];
    if (patience <= 0)
        AT(plan, PLAN_SOURCE, PANEL_WIDTH) = 1;
}

/* The taller the panel, the more rows and the fewer columns a work-item holds. */
#define LEAF_KERNEL(held_rows)                                                                               \
    kernel THREADS(GROUP_THREADS) void pivot_leaf_##held_rows(PANEL, const long first, const long last,      \
                                                              const real threshold)                          \
    {                                                                                                        \
        local Desk desk;                                                                                     \
        eliminate_leaf(PASS(transposed), PASS(top), PASS(plan), labels, mail, first, last, threshold, &desk, \
                       held_rows);                                                                           \
    }
LEAF_KERNEL(2)
LEAF_KERNEL(4)
LEAF_KERNEL(8)
LEAF_KERNEL(16)

#endif
