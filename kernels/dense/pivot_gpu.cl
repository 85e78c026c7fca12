/* A leaf of local/panel/pivot.h for any GPU, at one launch a column: each launch eliminates with the
 * candidates that the one before left in the mail, and leaves those of the next column. A work-item takes one
 * row. */
#if !FAMILY_CPU

INLINE Candidate group_best(Candidate mine, local Candidate *shared)
{
    const int me = get_local_id(0);
    shared[me] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < 16) {
        for (int other = me + 16; other < GROUP_THREADS; other += 16)
            mine = better(mine, shared[other]);
        shared[me] = mine;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 0; other < 16; other++)
        mine = better(mine, shared[other]);
    barrier(CLK_LOCAL_MEM_FENCE);
    return mine;
}

kernel THREADS(GROUP_THREADS) void pivot_column(PANEL, const long first, const long last,
                                                const real threshold, const long next)
{
    local Candidate shared[GROUP_THREADS];
    global Candidate *offers = (global Candidate *)mail;
    const int i = get_global_id(0), groups = get_num_groups(0);
    const long j = next - 1;
    int label = i < PANEL_ROWS ? labels[i] : -1, cursor = AT(plan, PLAN_CURSOR, max(j, first));

    /* A launch is a chain of waits for memory, so this row is fetched before the pivot is known. */
    const scalar entry = j >= first && i < PANEL_ROWS ? AT(transposed, j, i) : ZERO;
    scalar rest[GPU_PIVOT_COLUMNS - 1];
    EACH (c, GPU_PIVOT_COLUMNS - 1)
        rest[c] = next + c < last && i < PANEL_ROWS ? AT(transposed, next + c, i) : ZERO;

    Candidate best = NO_CANDIDATE;
    for (int group = get_local_id(0); group < groups && j >= first; group += GROUP_THREADS)
        best = better(best, offers[j % 2 * groups + group]);
    best = group_best(best, shared);

    if (j >= first) {
        /* A row that is rejected loses this entry below, so its value travels with the offer. */
        global const scalar *values = (global const scalar *)(offers + 2 * groups) + j % 2 * groups;
        const scalar pivot = best.size ? values[best.row / GROUP_THREADS] : ZERO;
        scalar pivot_row[GPU_PIVOT_COLUMNS - 1];
        EACH (c, GPU_PIVOT_COLUMNS - 1)
            pivot_row[c] = best.size && next + c < last ? AT(transposed, next + c, best.row) : ZERO;
        const bool accepted = is_accepted(best, pivot, threshold);
        if (accepted)
            label = relabelled(label, best.label, cursor++);
        if (i < last - j)
            AT(top, j, j + i) = accepted ? AT(transposed, j + i, best.row) : ZERO;
        if (i == 0) {
            AT(top, PANEL_WIDTH, j) = pivot;
            AT(plan, PLAN_SOURCE, j) = accepted ? best.row : -1;
            AT(plan, PLAN_CURSOR, next) = cursor;
        }
        if (i < PANEL_ROWS)
            labels[i] = label;
        if (label >= cursor) {
            const scalar factor = accepted ? multiplier(entry, pivot, divide(ONE, pivot)) : ZERO;
            EACH (c, GPU_PIVOT_COLUMNS - 1)
                if (accepted && next + c < last)
                    AT(transposed, next + c, i) = rest[c] = multiply_add(factor, -pivot_row[c], rest[c]);
            AT(transposed, j, i) = factor;
        }
    }

    const bool competes = next < last && label >= cursor;
    const scalar value = competes ? rest[0] : ZERO;
    best = group_best(competes ? (Candidate){pivot_size(value, threshold), label, i} : NO_CANDIDATE, shared);
    if (best.size ? best.row == i : get_local_id(0) == 0) {
        offers[next % 2 * groups + get_group_id(0)] = best;
        ((global scalar *)(offers + 2 * groups))[next % 2 * groups + get_group_id(0)] = value;
    }
}

#endif
