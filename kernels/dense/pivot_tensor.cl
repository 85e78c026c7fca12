/* A leaf of blas/pivot.h in one launch. The leaf stays in registers, and for each column the work-groups,
 * which must all be resident, post their best row in the mail and read the others'.
 * Every 8-byte word of mail carries its column's tag, so no fence is needed. */
#if FAMILY_TENSOR

#define LEAF (TENSOR_PIVOT_REALS / PARTS)
#define HELD_ROWS TENSOR_PIVOT_ROWS
#define WARPS (GROUP_THREADS / 32)
#define PATIENCE (1 << 24) /* polls, some seconds, before the panel is given up */

INLINE uint warp_max(uint value)
{
    uint largest;
    __asm__ volatile("redux.sync.max.u32 %0, %1, 0xffffffff;" : "=r"(largest) : "r"(value));
    return largest;
}

/* Its `row` is lost. */
INLINE Candidate warp_best(Candidate mine)
{
    const uint high = warp_max(mine.size >> 32);
    const uint low = warp_max(mine.size >> 32 == high ? (uint)mine.size : 0);
    const ulong size = upsample(high, low);
    return (Candidate){size, ~warp_max(mine.size == size ? ~mine.label : 0), 0};
}

/* The `row` of the lane that holds the best. */
INLINE int warp_row(Candidate mine, Candidate best)
{
    return warp_max(mine.label == best.label && mine.size > 0 ? mine.row : 0);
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

/* One warp trades its group's best candidate, and that row's entries one to a lane, for the best of all. */
INLINE void trade(global ulong2 *mail, long column, Candidate *best, real *entry, int *patience)
{
    enum { ROUNDS = TENSOR_PIVOT_GROUPS / 32 };
    const int lane = get_local_id(0), groups = get_num_groups(0);
    const uint tag = (column & 0x7fff) + 1;
    global ulong2 *offers = mail + column % 2 * TENSOR_PIVOT_GROUPS * 33,
                  *rows = offers + TENSOR_PIVOT_GROUPS;
    if (lane == 0)
        post(offers + get_group_id(0), best->size, best->label, tag);
    post(rows + get_group_id(0) * 32 + lane, as_ulong((double)*entry), 0, tag);

    ulong2 letters[ROUNDS];
    bool is_complete;
    do {
        EACH (round, ROUNDS)
            if (32 * round < groups)
                letters[round] = peek(offers + min(32 * round + lane, groups - 1));
        is_complete = true;
        EACH (round, ROUNDS)
            if (32 * round < groups)
                is_complete &= has_tag(letters[round], tag);
    } while (warp_max(!is_complete) && --*patience > 0);

    Candidate mine = NO_CANDIDATE;
    EACH (round, ROUNDS)
        if (32 * round + lane < groups)
            mine = better(mine, (Candidate){letter_bits(letters[round]), letter_extra(letters[round]),
                                            32 * round + lane});
    *best = warp_best(mine);
    const int winner = warp_row(mine, *best);
    do
        letters[0] = peek(rows + winner * 32 + lane);
    while (warp_max(!has_tag(letters[0], tag)) && --*patience > 0);
    *entry = as_double(letter_bits(letters[0]));
}

kernel THREADS(GROUP_THREADS) void pivot_leaf(PANEL, const long first, const long last, const real threshold)
{
    local scalar offered[WARPS][LEAF] __attribute__((aligned(16))), chosen[LEAF] __attribute__((aligned(16)));
    local Candidate offers[WARPS], winner;
    const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
    const int own_row = get_group_id(0) * GROUP_THREADS * HELD_ROWS + get_local_id(0);
    int cursor = AT(plan, PLAN_CURSOR, first), patience = AT(plan, PLAN_SOURCE, PANEL_WIDTH) ? 0 : PATIENCE;

    /* Each step shifts the columns down by one, so that the loop indexes registers by constants. */
    scalar held[HELD_ROWS][LEAF];
    int label[HELD_ROWS];
    EACH (r, HELD_ROWS) {
        const int i = own_row + r * GROUP_THREADS;
        label[r] = i < PANEL_ROWS ? labels[i] : -1;
        EACH (c, LEAF)
            held[r][c] = i < PANEL_ROWS && first + c < last ? AT(turned, first + c, i) : ZERO;
    }

    ROLLED
    for (int j = first; j < last; j++) {
        Candidate mine = NO_CANDIDATE;
        EACH (r, HELD_ROWS)
            if (label[r] >= cursor)
                mine = better(mine, (Candidate){pivot_size(held[r][0]), label[r], r});
        Candidate best = warp_best(mine);
        EACH (r, HELD_ROWS)
            if (label[r] == best.label)
                EACH (c, LEAF)
                    offered[warp][c] = held[r][c];
        if (lane == 0)
            offers[warp] = (Candidate){best.size, best.label, warp};
        barrier(CLK_LOCAL_MEM_FENCE);

        if (warp == 0) {
            mine = offers[lane % WARPS];
            best = warp_best(mine);
            real entry = ((local const real *)offered[warp_row(mine, best)])[lane];
            if (get_num_groups(0) > 1)
                trade((global ulong2 *)mail, j, &best, &entry, &patience);
            ((local real *)chosen)[lane] = best.size ? entry : 0;
            if (lane == 0)
                winner = best;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        best = winner;
        const scalar pivot = chosen[0], reciprocal = divide(ONE, pivot);
        const bool accepted = is_accepted(best, pivot, threshold);
        scalar factor[HELD_ROWS];
        EACH (r, HELD_ROWS) {
            const int i = own_row + r * GROUP_THREADS;
            if (accepted && label[r] == best.label)
                AT(plan, PLAN_SOURCE, j) = i;
            if (accepted)
                label[r] = relabelled(label[r], best.label, cursor);
            factor[r] = accepted && label[r] > cursor ? multiplier(held[r][0], pivot, reciprocal) : ZERO;
            if (i < PANEL_ROWS)
                AT(turned, j, i) = factor[r];
        }
        cursor += accepted;
        EACH (c, LEAF - 1)
            EACH (r, HELD_ROWS)
                held[r][c] = multiply_add(-factor[r], chosen[c + 1], held[r][c + 1]);

        if (get_group_id(0) == 0 && warp == WARPS - 1 && j + lane < last) {
            AT(top, j, j + lane) = accepted ? chosen[lane] : ZERO;
            if (lane == 0)
                AT(top, PANEL_WIDTH, j) = pivot, AT(plan, PLAN_CURSOR, j + 1) = cursor;
        }
    }

    EACH (r, HELD_ROWS)
        if (own_row + r * GROUP_THREADS < PANEL_ROWS)
            labels[own_row + r * GROUP_THREADS] = label[r];
    if (patience <= 0)
        AT(plan, PLAN_SOURCE, PANEL_WIDTH) = 1;
}

#endif
