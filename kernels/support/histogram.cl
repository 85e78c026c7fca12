/* Histograms of the moduli in each row: see local/reduction/histogram.h. The counts are exact, so their order
 * is free.
 */

#define FRACTION_BITS (IS_DOUBLE ? 20 : 23) /* in the leading word of a real */
#define LAST_BIN (HISTOGRAM_BINS - 1)

/* Grows with a modulus as its logarithm does. */
INLINE int leading_word(real size)
{
#if IS_DOUBLE
    return as_ulong(size) >> 32 & INT_MAX;
#else
    return as_uint(size) & INT_MAX;
#endif
}

INLINE int top_of(MATRIX(largest), real common, long row)
{
    const real size = largest_shape.columns ? real_part(AT(largest, 0, row)) : common;
    return leading_word(size) | ((1 << FRACTION_BITS) - 1);
}

INLINE int bin_of(scalar entry, int top, int splits_octaves)
{
    const int word = leading_word(modulus(entry));
    return word == 0 ? LAST_BIN : min(max(top - word, 0) >> (FRACTION_BITS - splits_octaves), LAST_BIN);
}

#define COUNTS_OF(row) ((global uint *)&AT(counts, row, 0))
#define HISTOGRAM_ARGUMENTS                                                                                  \
    MATRIX(a), MATRIX(largest), const real common, const long splits_octaves, const long sharers,            \
        const long stretch, MATRIX(counts)

#if FAMILY_CPU

/* Bins are found for entries that lie side by side, and each goes to another histogram, so that no count
 * waits for the one before. Along a row, those are COPIES of its own. */
kernel THREADS(1) void count_moduli(HISTOGRAM_ARGUMENTS)
{
    enum { RUN = HISTOGRAM_CPU_ROWS, COPIES = 8, ROWS_AHEAD = 4 };
    const long first = get_group_id(0) * RUN;
    const int rows = min(a_shape.rows - first, (long)RUN);
    int tops[RUN], bins[RUN];
    for (int r = 0; r < rows; r++)
        tops[r] = top_of(PASS(largest), common, first + r);

    if (a_shape.column_stride != 1) {
        for (long j = 0; j < a_shape.columns; j++) {
            global const scalar *run = &AT(a, first, j);
            prefetch_span(run + ROWS_AHEAD * a_shape.column_stride, rows * sizeof(scalar));
            for (int r = 0; r < rows; r++)
                bins[r] = r * HISTOGRAM_BINS + bin_of(run[r], tops[r], splits_octaves);
            for (int r = 0; r < rows; r++)
                COUNTS_OF(first)[bins[r]]++;
        }
        return;
    }
    for (int r = 0; r < rows; r++) {
        uint copies[COPIES * HISTOGRAM_BINS] = {0};
        for (long j = 0; j < a_shape.columns; j += RUN) {
            global const scalar *run = &AT(a, first + r, j);
            const int count = min(a_shape.columns - j, (long)RUN);
            for (int e = 0; e < count; e++)
                bins[e] = e % COPIES * HISTOGRAM_BINS + bin_of(run[e], tops[r], splits_octaves);
            for (int e = 0; e < count; e++)
                copies[bins[e]]++;
        }
        for (int at = 0; at < COPIES * HISTOGRAM_BINS; at++)
            COUNTS_OF(first + r)[at % HISTOGRAM_BINS] += copies[at];
    }
}

#else

/* `sharers` work-items take a row's entries in turn, and each row of groups takes `stretch` columns. */
kernel THREADS(HISTOGRAM_THREADS) void count_moduli(HISTOGRAM_ARGUMENTS)
{
    enum { FETCHED = 8 }; /* before any is used, to keep the memory busy */
    local uint bins[HISTOGRAM_BINS][HISTOGRAM_THREADS];
    const int me = get_local_id(0);
    const long row = get_global_id(0) / sharers;
    if (row >= a_shape.rows)
        return;
    const int top = top_of(PASS(largest), common, row);
    const long first = get_group_id(1) * stretch, end = min(first + stretch, a_shape.columns);
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        bins[bin][me] = 0;

    for (long j = first + me % sharers; j < end; j += FETCHED * sharers) {
        scalar entries[FETCHED];
        EACH (e, FETCHED)
            entries[e] = AT(a, row, min(j + e * sharers, end - 1));
        EACH (e, FETCHED)
            bins[bin_of(entries[e], top, splits_octaves)][me] += j + e * sharers < end;
    }

    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        if (bins[bin][me] > 0)
            atomic_add(COUNTS_OF(row) + bin, bins[bin][me]);
}

#endif
