/* A leaf of local/panel/pivot.h for CPUs: one work-item, in two passes down each column. */
#if FAMILY_CPU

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

INLINE Candidate best_among(Candidate best, global const scalar *column, global const int *labels, int first,
                            int end, int cursor, real threshold)
{
    for (int i = first; i < end; i++)
        if (labels[i] >= cursor && pivot_size(column[i], threshold) >= best.size)
            best = better(best, (Candidate){pivot_size(column[i], threshold), labels[i], i});
    return best;
}

/* Real types spell their vectors out: PoCL 5 leaves such loops scalar. */
#if IS_COMPLEX
#define subtract_run(column, stride, factors, count, labels, cursor, best)                                   \
    (subtract_earlier(column, RUN, stride, factors, count), true)
#define divide_vectors(column, labels, rows, best, cursor, pivot, reciprocal) 0
#else
#if IS_DOUBLE
typedef long word;
#else
typedef int word;
#endif
typedef word words __attribute__((ext_vector_type(LANES)));
typedef int loose_labels __attribute__((ext_vector_type(LANES), aligned(sizeof(int))));
#define MAGNITUDE_BITS ((word)(IS_DOUBLE ? LONG_MAX : INT_MAX))

/* subtract_earlier() on a whole run. False if no entry of it can replace `best`. */
INLINE bool subtract_run(global real *column, long stride, const real *factors, int count,
                         global const int *labels, int cursor, Candidate best)
{
    vector sums[RUN / LANES];
    EACH (v, RUN / LANES)
        sums[v] = ((global const loose_vector *)column)[v];
    for (int p = 0; p < count; p++)
        EACH (v, RUN / LANES)
            sums[v] = fma(((global const loose_vector *)(column + (p - count) * stride))[v],
                          (vector)-factors[p], sums[v]);
    words contenders = 0;
    EACH (v, RUN / LANES) {
        ((global loose_vector *)column)[v] = sums[v];
        contenders |= ((__builtin_astype(sums[v], words) & MAGNITUDE_BITS) >= (word)(best.size - 1)) &
                      __builtin_convertvector(((global const loose_labels *)labels)[v] >= cursor, words);
    }
    return any(contenders);
}

/* relabelled() and quotient(), on the whole vectors of a column. Returns how many rows those are. */
INLINE int divide_vectors(global real *column, global int *labels, int rows, Candidate best, int cursor,
                          real pivot, real reciprocal)
{
    for (int v = 0; v < rows / LANES; v++) {
        const loose_labels before = ((global loose_labels *)labels)[v];
        const loose_labels after =
            before ^ (((before == best.label) | (before == cursor)) & (best.label ^ cursor));
        const vector entries = ((global loose_vector *)column)[v], estimate = entries * reciprocal;
        const vector exact = fma(fma(-estimate, (vector)pivot, entries), (vector)reciprocal, estimate);
        ((global loose_labels *)labels)[v] = after;
        ((global loose_vector *)column)[v] = __builtin_astype(
            __builtin_astype(exact, words) & __builtin_convertvector(after > cursor, words), vector);
    }
    return rows / LANES * LANES;
}
#endif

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
        Candidate best = NO_CANDIDATE;
        int at = 0;
        for (; at + RUN <= rows; at += RUN)
            if (subtract_run(column + at, transposed_shape.row_stride, upper, done, labels + at, cursor,
                             best))
                best = best_among(best, column, labels, at, at + RUN, cursor, threshold);
        for (int i = at; i < rows; i++)
            subtract_earlier(column + i, 1, transposed_shape.row_stride, upper, done);
        best = best_among(best, column, labels, at, rows, cursor, threshold);

        const scalar pivot = best.size ? column[best.row] : ZERO, reciprocal = divide(ONE, pivot);
        const bool accepted = is_accepted(best, pivot, threshold);
        AT(top, PANEL_WIDTH, j) = pivot;
        AT(top, j, j) = accepted ? pivot : ZERO;
        if (accepted) {
            AT(plan, PLAN_SOURCE, j) = best.row;
            for (int q = 0; q < done; q++)
                lower[done][q] = AT(transposed, first + q, best.row);
        }
        const bool is_usual = accepted && is_invertible(reciprocal);
        for (int i = is_usual ? divide_vectors(column, labels, rows, best, cursor, pivot, reciprocal) : 0;
             i < rows; i++) {
            labels[i] = accepted ? relabelled(labels[i], best.label, cursor) : labels[i];
            column[i] = accepted && labels[i] > cursor ? multiplier(column[i], pivot, reciprocal) : ZERO;
        }
        cursor += accepted;
        AT(plan, PLAN_CURSOR, j + 1) = cursor;
    }
}

#endif
