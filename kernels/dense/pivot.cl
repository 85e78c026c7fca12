/* The bookkeeping around the leaves of local/panel/pivot.h. */

kernel THREADS(PLAIN_THREADS) void begin_plan(PANEL, const long mail_words)
{
    for (long i = get_global_id(0); i < PANEL_ROWS; i += get_global_size(0))
        labels[i] = i;
    for (long i = get_global_id(0); i < mail_words; i += get_global_size(0))
        mail[i] = 0;
    for (long j = get_global_id(0); j <= PANEL_WIDTH; j += get_global_size(0)) {
        AT(plan, PLAN_SOURCE, j) = j < PANEL_WIDTH ? -1 : 0;
        AT(plan, PLAN_CURSOR, j) = 0;
    }
}

kernel THREADS(PLAIN_THREADS) void collect_pivot_rows(PANEL, const long first, const long last,
                                                      const long end)
{
    const long j = first + get_group_id(0), source = AT(plan, PLAN_SOURCE, j);
    for (long c = first + get_local_id(0); c < end; c += PLAIN_THREADS)
        if (c < j || c >= last)
            AT(top, j, c) = source < 0 ? ZERO : AT(transposed, c, source);
}

#define DISPLACED_TO(i) ((i) < count && labels[i] >= count ? labels[i] : -1)

kernel THREADS(PLAIN_THREADS) void finish_plan(PANEL, ARRAY(long, found))
{
    const long count = AT(plan, PLAN_CURSOR, PANEL_WIDTH);
    if (get_global_id(0) == 0)
        AT(found, 0, 0) = count;
    for (long j = get_global_id(0); j <= PANEL_WIDTH; j += get_global_size(0)) {
        const bool has_pivot = j < PANEL_WIDTH && AT(plan, PLAN_SOURCE, j) >= 0;
        AT(plan, PLAN_TARGET, j) = has_pivot ? AT(plan, PLAN_CURSOR, j) : -1;
        AT(plan, PLAN_DISPLACED_TO, j) = DISPLACED_TO(j);
    }
    for (long j = get_group_id(0); j < PANEL_WIDTH; j += get_num_groups(0))
        for (long i = get_local_id(0); i < count; i += PLAIN_THREADS)
            if (DISPLACED_TO(i) >= 0)
                AT(transposed, j, labels[i]) = AT(transposed, j, i);
}

kernel THREADS(PLAIN_THREADS) void keep_pivots(MATRIX(top), ARRAY(const long, plan), MATRIX(candidates),
                                               ARRAY(long, kept))
{
    const long width = top_shape.columns;
    for (long at = get_global_id(0); at < PLAN_ROWS * (width + 1); at += get_global_size(0)) {
        AT(kept, 0, at) = AT(plan, 0, at);
        if (at < width)
            AT(candidates, 0, at) = AT(top, width, at);
    }
}
