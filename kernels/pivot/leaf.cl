/* A leaf of local/panel/pivot.h in one launch. The leaf stays in registers, and for each column the
 * work-groups, which must all be resident, post their best row in the mail and read the others'.
 *
 * A column takes as long as a letter does, so all else happens while one is under way. A group updates only
 * the next column before it posts that column's heading. The rest of the pivot's row arrives during the
 * search, and the other columns are updated while the headings travel. */
#if FAMILY_TENSOR

#define LEAF_ENTRIES (TENSOR_PIVOT_ROWS * TENSOR_PIVOT_REALS / PARTS) /* in a work-item's registers */
#define MOST_HELD_ROWS 16
/* A compiler may unroll before it inlines, so no loop's length may depend on held_rows. */
#define EACH_HELD_ROW(r)                                                                                     \
    EACH (r, MOST_HELD_ROWS)                                                                                 \
        if (r < held_rows)
#define PATIENCE (1 << 24) /* polls, some seconds, before the panel is given up */
#define WARPS (GROUP_THREADS / 32)
#define LANE (LOCAL_ID & 31)
#define WARP (LOCAL_ID >> 5)

enum { RECEIVER, SENDER, RECORDER = WARPS - 1 }; /* warps with a second task */

/* Whether this lane has the best candidate, and `*lanes` gets its bit. Only lanes without one can tie. The
 * upper half of the size nearly always settles it. */
INLINE bool warp_leader(Candidate mine, uint *lanes)
{
    const uint upper = mine.size >> 32;
    bool leads = upper == warp_max(upper);
    *lanes = warp_vote(leads);
    if (*lanes & (*lanes - 1)) {
        leads &= (uint)mine.size == warp_max(leads ? (uint)mine.size : 0);
        leads &= ~mine.label == warp_max(leads ? ~mine.label : 0);
        *lanes = warp_vote(leads);
    }
    return leads;
}

/* These two have no branches. */
INLINE Candidate candidate_if(bool is_there, scalar entry, int label, int row, real threshold)
{
    const ulong size = pivot_size(entry, threshold);
    return (Candidate){is_there ? size : 0, is_there ? label : INT_MAX, row};
}

INLINE bool beats(Candidate a, Candidate b)
{
    return (a.size > b.size) | (a.size == b.size & a.label < b.label);
}

/* Keeps the compiler from putting off a value's computation. */
#define SETTLE(a)                                                                                            \
    EACH (part, PARTS)                                                                                       \
    __asm__ volatile("" ::"d"((double)PART_OF(a, part)))

/* Plain stores would be merged, at the price of moving registers about, or of indexing them. */
INLINE void store_if(uint is_wanted, local scalar *to, scalar a)
{
#define STORE_IF(type) "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared." type " [%1], %2; }"
    EACH (part, PARTS) {
        const uint address = LOCAL_ADDRESS(to) + part * sizeof(real);
#if IS_DOUBLE
        __asm__ volatile(STORE_IF("f64")::"r"(is_wanted), "r"(address), "d"(PART_OF(a, part)));
#else
        __asm__ volatile(STORE_IF("f32")::"r"(is_wanted), "r"(address), "f"(PART_OF(a, part)));
#endif
    }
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

/* On a column. The label is INT_MAX if it is skipped. */
typedef struct {
    scalar pivot, reciprocal, next;
    int label;
} __attribute__((aligned(16))) Verdict;

typedef struct {
    uint4 candidates[WARPS]; /* the size, in two halves, and the label */
    Heading headings[WARPS];
    Verdict verdict;
    /* Rows: the pivot's, and the group's best before and after it has lost its multiple of that. */
    scalar chosen[32 + 2], stale[32], offered[32];
} __attribute__((aligned(16))) Desk;

INLINE Candidate candidate_in(Heading heading, bool counts, real threshold)
{
    return candidate_if(counts & heading.label != INT_MAX, heading.entry, heading.label, 0, threshold);
}

INLINE Verdict judge(Heading heading, real threshold, scalar above_next)
{
    const bool is_small = !(IS_COMPLEX && threshold < 0) && modulus(heading.entry) <= threshold;
    return (Verdict){heading.entry, quick_reciprocal(heading.entry),
                     multiply_add(-heading.factor, above_next, heading.next),
                     is_small ? INT_MAX : heading.label};
}

/* The peeks and the waits are for a whole warp. A lane takes the heading of group `first` + LANE. */
INLINE void peek_headings(ulong2 letters[2 * PARTS], Boxes boxes, uint first)
{
    EACH (i, 2 * PARTS)
        letters[i] = peek(boxes.headings + min(first + LANE, (uint)get_num_groups(0) - 1) * PARTS * 2 + i);
}

/* Waits for every group's heading, unless an earlier peek has found them. Leaves the verdict on the desk, and
 * returns the group that won. */
INLINE int read_headings(ulong2 letters[2 * PARTS], Boxes boxes, real threshold, local Desk *desk,
                         int *patience)
{
    const uint groups = get_num_groups(0), near = min((uint)LANE, groups - 1),
               far = min(LANE + 32U, groups - 1);
    const scalar above_next = desk->chosen[2];
    ulong2 more[2 * PARTS];
    Heading heading;
    int group = near;
    if (groups <= 32) {
        while (warp_vote(lack_tag(letters, 2 * PARTS, boxes.tag)) && --*patience > 0)
            peek_headings(letters, boxes, 0);
        heading = heading_in(letters);
    } else {
        do
            peek_headings(letters, boxes, 0), peek_headings(more, boxes, 32);
        while (warp_vote(lack_tag(letters, 2 * PARTS, boxes.tag) | lack_tag(more, 2 * PARTS, boxes.tag)) &&
               --*patience > 0);
        const bool is_far = beats(candidate_in(heading_in(more), true, threshold),
                                  candidate_in(heading_in(letters), true, threshold));
        group = is_far ? far : near;
        EACH (i, 2 * PARTS)
            letters[i] = is_far ? more[i] : letters[i];
        heading = heading_in(letters);
    }
    const Verdict verdict = judge(heading, threshold, above_next);
    uint lanes;
    SETTLE(verdict.reciprocal);
    SETTLE(verdict.next);
    if (warp_leader(candidate_in(heading, LANE < groups, threshold), &lanes))
        desk->verdict = verdict;
    return groups <= 32 ? min(31 - clz(lanes), groups - 1) : warp_fetch(group, 31 - clz(lanes));
}

INLINE void peek_row(ulong2 letters[PARTS], Boxes boxes, int group)
{
    EACH (part, PARTS)
        letters[part] = peek(boxes.rows + (group * PARTS + part) * 32 + LANE);
}

/* A lane's entry, from the letters of an earlier peek_row, or else from later ones. */
INLINE scalar await_row(ulong2 letters[PARTS], Boxes boxes, int group, int *patience)
{
    while (warp_vote(lack_tag(letters, PARTS, boxes.tag)) && --*patience > 0)
        peek_row(letters, boxes, group);
    real parts[2] = {0};
    EACH (part, PARTS)
        parts[part] = as_double(upsample((uint)(letters[part].x >> 32), (uint)(letters[part].y >> 32)));
    return make_scalar(parts[0], parts[1]);
}

/* Brings the row of warp `best` up to date as its owner will, and posts it. */
INLINE void post_row(Boxes boxes, local Desk *desk, int best)
{
    const scalar entry =
        multiply_add(-desk->headings[best].factor, desk->chosen[LANE + 1], desk->stale[LANE]);
    if (get_num_groups(0) == 1)
        desk->offered[LANE] = entry;
    else
        EACH (part, PARTS) {
            const ulong bits = as_ulong((double)PART_OF(entry, part));
            post(boxes.rows + (get_group_id(0) * PARTS + part) * 32 + LANE, bits, bits << 32, boxes.tag);
        }
}

/* A work-item's rows. Column c of row r is held[c * held_rows + r]. Each step shifts the columns down by
 * one, so that the loop indexes registers by constants. */
typedef struct {
    scalar held[LEAF_ENTRIES];
    scalar entries[MOST_HELD_ROWS]; /* the column to be searched, which is up to date */
    scalar factors[MOST_HELD_ROWS]; /* the last multipliers */
    int labels[MOST_HELD_ROWS];
} Rows;

/* For the whole group. Finds its best row, leaves that on the desk from held column `column` on, and
 * returns the warp that has it. `left` columns are held. `column` and `held_rows` must be constants. */
INLINE int search(const Rows *rows, const int column, int cursor, real threshold, local Desk *desk,
                  Boxes boxes, int left, const int held_rows)
{
    const bool posts = get_num_groups(0) > 1 && left > column;
    Candidate mine;
    Heading heading;
    EACH_HELD_ROW (r) {
        const Candidate other =
            candidate_if(rows->labels[r] >= cursor, rows->entries[r], rows->labels[r], r, threshold);
        const scalar next = rows->held[min((column + 1) * held_rows + r, LEAF_ENTRIES - 1)];
        const bool wins = r == 0 || beats(other, mine);
        mine =
            (Candidate){wins ? other.size : mine.size, wins ? other.label : mine.label, wins ? r : mine.row};
        heading = (Heading){wins ? rows->entries[r] : heading.entry, wins ? next : heading.next,
                            wins ? rows->factors[r] : heading.factor, mine.label};
    }
    uint lanes;
    const bool leads = warp_leader(mine, &lanes);
    if (leads) {
        desk->candidates[WARP] = (uint4)((uint)mine.size, (uint)(mine.size >> 32), mine.label, 0);
        desk->headings[WARP] = heading;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint4 other = LANE < WARPS ? desk->candidates[LANE] : (uint4)(0, 0, INT_MAX, 0);
    heading = desk->headings[LANE % WARPS];
    if (warp_leader((Candidate){upsample(other.y, other.x), other.z, 0}, &lanes) & WARP == SENDER & posts)
        post_heading(boxes, heading);
    const int best = (31 - clz(lanes)) % WARPS;
    if (WARP == best & leads)
        EACH (quarter, 4)
            if (quarter == 0 || left > quarter * (LEAF_ENTRIES / 4) / held_rows)
                EACH (i, LEAF_ENTRIES / 4) {
                    const int at = quarter * (LEAF_ENTRIES / 4) + i;
                    if (at >= column * held_rows)
                        store_if(mine.row == at % held_rows, &desk->stale[at / held_rows - column],
                                 rows->held[at]);
                }
    return best;
}

/* `held_rows` must be a constant. */
INLINE void eliminate_leaf(PANEL, long first, long last, real threshold, local Desk *desk,
                           const int held_rows)
{
    const int height = PANEL_ROWS, groups = get_num_groups(0);
    const int own_row = get_group_id(0) * GROUP_THREADS * held_rows + LOCAL_ID, width = last - first;
    int cursor = AT(plan, PLAN_CURSOR, first), patience = AT(plan, PLAN_SOURCE, PANEL_WIDTH) ? 0 : PATIENCE;
    global scalar *multipliers = &AT(transposed, first, own_row);

    Rows rows;
    EACH_HELD_ROW (r)
        rows.labels[r] = own_row + r * GROUP_THREADS < height ? labels[own_row + r * GROUP_THREADS] : -1;
    global const scalar *column = &AT(transposed, first, 0);
    EACH (at, LEAF_ENTRIES) {
        rows.held[at] = column[min(own_row + at % held_rows * GROUP_THREADS, height - 1)];
        if ((at + 1) % held_rows == 0)
            column += (at + 1) / held_rows < width ? transposed_shape.row_stride : 0;
    }
    EACH_HELD_ROW (r)
        rows.entries[r] = rows.held[r], rows.factors[r] = ZERO;
    if (LOCAL_ID < 32 + 2)
        desk->chosen[LOCAL_ID] = ZERO;
    int best = search(&rows, 0, cursor, threshold, desk, boxes_of(mail, first), width, held_rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (WARP == SENDER)
        post_row(boxes_of(mail, first), desk, best);

    ulong2 headings[2 * PARTS] = {0};
    ROLLED
    for (int left = width; left > 0; left--, multipliers += transposed_shape.row_stride) {
        const int j = last - left;
        const Boxes boxes = boxes_of(mail, j), next_boxes = boxes_of(mail, j + 1);
        ulong2 letters[PARTS];
        int winner = 0;
        if (WARP == RECEIVER && groups > 1) {
            winner = read_headings(headings, boxes, threshold, desk, &patience);
            peek_row(letters, boxes, winner);
        } else if (WARP == RECEIVER) {
            desk->verdict = judge(desk->headings[best], threshold, desk->chosen[2]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        const Verdict verdict = desk->verdict;
        const bool accepted = verdict.label != INT_MAX;
        EACH_HELD_ROW (r)
            rows.factors[r] = quotient(rows.held[r], verdict.pivot, verdict.reciprocal);
        if (!is_invertible(verdict.reciprocal))
            EACH_HELD_ROW (r)
                rows.factors[r] = multiplier(rows.held[r], verdict.pivot, verdict.reciprocal);
        int source = -1;
        EACH_HELD_ROW (r) {
            source = rows.labels[r] == verdict.label ? own_row + r * GROUP_THREADS : source;
            rows.labels[r] = accepted ? relabelled(rows.labels[r], verdict.label, cursor) : rows.labels[r];
            rows.factors[r] = accepted && rows.labels[r] > cursor ? rows.factors[r] : ZERO;
            rows.entries[r] = multiply_add(-rows.factors[r], verdict.next, rows.held[held_rows + r]);
        }
        cursor += accepted;
        best = search(&rows, 1, cursor, threshold, desk, next_boxes, left, held_rows);
        if (WARP == RECEIVER)
            desk->chosen[LANE] =
                groups > 1 ? await_row(letters, boxes, winner, &patience) : desk->offered[LANE];
        barrier(CLK_LOCAL_MEM_FENCE);

        if (WARP == SENDER && left > 1)
            post_row(next_boxes, desk, best);
        if (source >= 0)
            AT(plan, PLAN_SOURCE, j) = source;
        EACH_HELD_ROW (r) {
            rows.held[r] = rows.entries[r];
            if (own_row + r * GROUP_THREADS < height)
                multipliers[r * GROUP_THREADS] = rows.factors[r];
        }
        if (WARP == RECEIVER && groups > 1)
            peek_headings(headings, next_boxes, 0);
        EACH (quarter, 4)
            if (quarter == 0 || left > quarter * (LEAF_ENTRIES / 4) / held_rows + 1)
                EACH (i, LEAF_ENTRIES / 4) {
                    const int at = quarter * (LEAF_ENTRIES / 4) + i;
                    if (at >= held_rows && at + held_rows < LEAF_ENTRIES)
                        rows.held[at] =
                            multiply_add(-rows.factors[at % held_rows], desk->chosen[at / held_rows + 1],
                                         rows.held[at + held_rows]);
                }

        if (get_group_id(0) == groups - 1 && WARP == RECORDER && LANE < left) {
            AT(top, j, j + LANE) = accepted ? desk->chosen[LANE] : ZERO;
            if (LANE == 0)
                AT(top, PANEL_WIDTH, j) = cursor - accepted < height ? verdict.pivot : ZERO,
                                     AT(plan, PLAN_CURSOR, j + 1) = cursor;
        }
    }

    EACH_HELD_ROW (r)
        if (own_row + r * GROUP_THREADS < height)
            labels[own_row + r * GROUP_THREADS] = rows.labels[r];
    if (patience <= 0)
        AT(plan, PLAN_SOURCE, PANEL_WIDTH) = 1;
}

/* The taller the panel, the more rows and the fewer columns a work-item holds. */
#define LEAF_KERNEL(held_rows)                                                                               \
    kernel THREADS(GROUP_THREADS) void pivot_leaf_##held_rows(PANEL, const long first, const long last,      \
                                                              const real threshold)                          \
    {                                                                                                        \
        local Desk desk;                                                                                     \
        eliminate_leaf(PASS(transposed), PASS(top), PASS(plan), labels, mail, first, last, threshold,        \
                       &desk + (first < 0), held_rows);                                                      \
    }
LEAF_KERNEL(2)
LEAF_KERNEL(4)
LEAF_KERNEL(8)
LEAF_KERNEL(16)

#endif
