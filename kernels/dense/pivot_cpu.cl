/* A leaf of local/pivot.h for CPUs: one work-item, in loops that vectorise along the columns. */
#if FAMILY_CPU

INLINE Candidate find_pivot(global const scalar *column, global const int *labels, int rows, int cursor,
                            real threshold)
{
    ulong largest = 0;
    for (int i = 0; i < rows; i++) {
        const ulong size = labels[i] >= cursor ? pivot_size(column[i], threshold) : 0;
        largest = size > largest ? size : largest;
    }
    /* The label rides above the row, so that one minimum breaks the tie and finds the row. */
    long first = LONG_MAX;
    for (int i = 0; i < rows; i++) {
        const bool is_largest = (labels[i] >= cursor) & (pivot_size(column[i], threshold) == largest);
        const long place = is_largest ? (long)labels[i] << 32 | i : LONG_MAX;
        first = place < first ? place : first;
    }
    return largest ? (Candidate){largest, first >> 32, (int)first} : NO_CANDIDATE;
}

#define RUN (256 / sizeof(scalar)) /* entries of a column that stay in registers */

/* column -= the `count` columns before it times their factors, over `length` entries. */
INLINE void subtract_earlier(global scalar *column, int length, long stride, const scalar *factors, int count)
{
    scalar sums[RUN];
    EACH (i, RUN)
        sums[i] = i < length ? column[i] : ZERO;
    for (int p = 0; p < count; p++) {
        global const scalar *earlier = column + (p - count) * stride;
        EACH (i, RUN)
            if (i < length)
                sums[i] = multiply_add(earlier[i], -factors[p], sums[i]);
    }
    EACH (i, RUN)
        if (i < length)
            column[i] = sums[i];
}

/* Left-looking, so that each column is written twice, however wide the leaf is. */
kernel THREADS(1) void pivot_leaf(PANEL, const long first, const long last, const real threshold)
{
    const int rows = PANEL_ROWS;
    int cursor = AT(plan, PLAN_CURSOR, first);
    scalar lower[CPU_PIVOT_COLUMNS][CPU_PIVOT_COLUMNS], upper[CPU_PIVOT_COLUMNS];
    for (long j = first; j < last; j++) {
        global scalar *column = &AT(transposed, j, 0);
        const int done = j - first;
        for (int p = 0; p < done; p++) {
            const long source = AT(plan, PLAN_SOURCE, first + p);
            scalar entry = source < 0 ? ZERO : column[source];
            for (int q = 0; q < p && source >= 0; q++)
                entry = multiply_add(lower[p][q], -upper[q], entry);
            AT(top, first + p, j) = upper[p] = entry;
        }
        int at = 0;
        for (; at + RUN <= rows; at += RUN)
            subtract_earlier(column + at, RUN, transposed_shape.row_stride, upper, done);
        for (; at < rows; at++)
            subtract_earlier(column + at, 1, transposed_shape.row_stride, upper, done);

        const Candidate best = find_pivot(column, labels, rows, cursor, threshold);
        const scalar pivot = best.size ? column[best.row] : ZERO, reciprocal = divide(ONE, pivot);
        const bool accepted = is_accepted(best, pivot, threshold);
        AT(top, PANEL_WIDTH, j) = pivot;
        AT(top, j, j) = accepted ? pivot : ZERO;
        if (accepted) {
            AT(plan, PLAN_SOURCE, j) = best.row;
            for (int q = 0; q < done; q++)
                lower[done][q] = AT(transposed, first + q, best.row);
            for (int i = 0; i < rows; i++)
                labels[i] = relabelled(labels[i], best.label, cursor);
            cursor++;
        }
        AT(plan, PLAN_CURSOR, j + 1) = cursor;
        for (int i = 0; i < rows; i++)
            column[i] = accepted && labels[i] >= cursor ? multiplier(column[i], pivot, reciprocal) : ZERO;
    }
}

#endif
