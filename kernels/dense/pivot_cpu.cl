/* A leaf of blas/pivot.h for CPUs: one work-item, in loops that vectorise along the columns. */
#if FAMILY_CPU

INLINE Candidate find_pivot(global const scalar *column, global const int *labels, int rows, int cursor)
{
    ulong largest = 0;
    for (int i = 0; i < rows; i++) {
        const ulong size = labels[i] >= cursor ? pivot_size(column[i]) : 0;
        largest = size > largest ? size : largest;
    }
    /* The label rides above the row, so that one minimum breaks the tie and finds the row. */
    long first = LONG_MAX;
    for (int i = 0; i < rows; i++) {
        const bool is_largest = (labels[i] >= cursor) & (pivot_size(column[i]) == largest);
        const long place = is_largest ? (long)labels[i] << 32 | i : LONG_MAX;
        first = place < first ? place : first;
    }
    return largest ? (Candidate){largest, first >> 32, (int)first} : NO_CANDIDATE;
}

kernel THREADS(1) void pivot_leaf(PANEL, const long first, const long last, const real threshold)
{
    const int rows = PANEL_ROWS;
    int cursor = AT(plan, PLAN_CURSOR, first);
    for (long j = first; j < last; j++) {
        global scalar *restrict column = &AT(turned, j, 0);
        const Candidate best = find_pivot(column, labels, rows, cursor);
        const scalar pivot = best.size ? column[best.row] : ZERO, reciprocal = divide(ONE, pivot);
        const bool accepted = is_accepted(best, pivot, threshold);
        AT(top, PANEL_WIDTH, j) = pivot;
        for (long c = j; c < last; c++)
            AT(top, j, c) = accepted ? AT(turned, c, best.row) : ZERO;
        if (accepted) {
            AT(plan, PLAN_SOURCE, j) = best.row;
            for (int i = 0; i < rows; i++)
                labels[i] = relabelled(labels[i], best.label, cursor);
            cursor++;
        }
        AT(plan, PLAN_CURSOR, j + 1) = cursor;

        for (int i = 0; i < rows; i++)
            column[i] = accepted && labels[i] >= cursor ? multiplier(column[i], pivot, reciprocal) : ZERO;
        for (long c = j + 1; c < last && accepted; c++) {
            global scalar *restrict other = &AT(turned, c, 0);
            const scalar factor = -AT(top, j, c);
            for (int i = 0; i < rows; i++)
                other[i] = multiply_add(column[i], factor, other[i]);
        }
    }
}

#endif
