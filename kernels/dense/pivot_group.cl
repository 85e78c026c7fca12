/* See local/panel/pivot_group.h. A work-group takes one earlier column at a time. */

kernel THREADS(PLAIN_THREADS) void join_pivots(MATRIX(top), ARRAY(const long, plan), MATRIX(earlier),
                                               MATRIX(lower), const long clears)
{
    const long width = top_shape.columns;
    for (long i = get_group_id(0); i < width; i += get_num_groups(0))
        for (long j = get_local_id(0); j < width; j += PLAIN_THREADS)
            AT(lower, i, earlier_shape.rows + j) = AT(top, i, j);
    for (long j = get_group_id(0); j < earlier_shape.rows; j += get_num_groups(0))
        for (long i = get_local_id(0); i < width; i += PLAIN_THREADS) {
            const long source = AT(plan, PLAN_SOURCE, i);
            AT(lower, i, j) = source < 0 ? ZERO : AT(earlier, j, source);
        }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (long j = get_group_id(0); j < earlier_shape.rows; j += get_num_groups(0))
        for (long i = get_local_id(0); i < width; i += PLAIN_THREADS) {
            const long target = AT(plan, PLAN_DISPLACED_TO, i);
            if (target >= 0)
                AT(earlier, j, target) = AT(earlier, j, i);
            if (clears)
                AT(earlier, j, i) = ZERO;
        }
}
