/* The bookkeeping around the leaves of local/pivot.h. */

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

kernel THREADS(PLAIN_THREADS) void finish_plan(PANEL)
{
    const long count = AT(plan, PLAN_CURSOR, PANEL_WIDTH);
    for (long j = get_global_id(0); j <= PANEL_WIDTH; j += get_global_size(0)) {
        const bool has_pivot = j < PANEL_WIDTH && AT(plan, PLAN_SOURCE, j) >= 0;
        AT(plan, PLAN_TARGET, j) = has_pivot ? AT(plan, PLAN_CURSOR, j) : -1;
        AT(plan, PLAN_DISPLACED_TO, j) = j < count && j < PANEL_ROWS && labels[j] >= count ? labels[j] : -1;
    }
}
