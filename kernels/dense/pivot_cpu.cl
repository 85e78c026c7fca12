/* The leaves of local/panel/pivot.h for CPUs: one work-item, in two passes down each column. */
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
INLINE void eliminate_leaf(PANEL, long first, long last, real threshold)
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

#if !IS_COMPLEX
/* Rows `first` to `middle` of `top`, as collect_pivot_rows and `substitute` would leave them. */
INLINE void solve_pivot_rows(PANEL, int first, int middle, int last)
{
    for (int j = first; j < middle; j++) {
        const long source = AT(plan, PLAN_SOURCE, j);
        global real *row = &AT(top, j, 0);
        for (int c = first; c < last; c++)
            if (c < j || c >= middle)
                row[c] = source < 0 ? 0 : AT(transposed, c, source);
        int c = middle;
        for (; c + CPU_PIVOT_COLUMNS <= last; c += CPU_PIVOT_COLUMNS) {
            vector x[CPU_PIVOT_COLUMNS / LANES];
            EACH (v, CPU_PIVOT_COLUMNS / LANES)
                x[v] = ((global const loose_vector *)(row + c))[v];
            for (int p = first; p < j; p++)
                EACH (v, CPU_PIVOT_COLUMNS / LANES)
                    x[v] = fma((vector)-row[p], ((global const loose_vector *)&AT(top, p, c))[v], x[v]);
            EACH (v, CPU_PIVOT_COLUMNS / LANES)
                ((global loose_vector *)(row + c))[v] = x[v];
        }
        for (; c < last; c++)
            for (int p = first; p < j; p++)
                row[c] = fma(-row[p], AT(top, p, c), row[c]);
    }
}

#define TOGETHER 4                        /* columns of the panel whose sums stay in registers */
#define SPAN (VECTOR_BYTES >= 64 ? 4 : 3) /* and the vectors of each */

INLINE void update_span(global real *restrict out, long out_stride, const vector (*multipliers)[SPAN],
                        int depth, global const real *restrict factors, long factor_stride, int columns,
                        int rows)
{
    vector sums[TOGETHER][SPAN];
    EACH (j, TOGETHER)
        EACH (v, SPAN)
            sums[j][v] = 0;
#pragma unroll 2
    for (int p = 0; p < depth; p++, factors += factor_stride)
        EACH (j, TOGETHER)
            EACH (v, SPAN)
                sums[j][v] = fma((vector)factors[j], multipliers[p][v], sums[j][v]);
    if (columns >= TOGETHER && rows >= SPAN * LANES) {
        EACH (j, TOGETHER)
            EACH (v, SPAN)
                ((global loose_vector *)(out + j * out_stride))[v] -= sums[j][v];
        return;
    }
    vector spilled[TOGETHER][SPAN];
    EACH (j, TOGETHER)
        EACH (v, SPAN)
            spilled[j][v] = sums[j][v];
    for (int j = 0; j < min(columns, TOGETHER); j++)
        for (int i = 0; i < min(rows, SPAN * LANES); i++)
            out[j * out_stride + i] -= ((const real *)spilled[j])[i];
}

/* The columns from `middle` to `last`, as local_gemm would leave them. Factors past the last column are read
 * from the next row of `top`, and not used. */
INLINE void update_columns(PANEL, int first, int middle, int last)
{
    vector multipliers[CPU_FUSED_COLUMNS / 2][SPAN];
    for (int i = 0; i < PANEL_ROWS; i += SPAN * LANES) {
        const int rows = PANEL_ROWS - i;
        for (int p = first; p < middle; p++) {
            global const real *from = &AT(transposed, p, i);
            prefetch_span(from + SPAN * LANES, sizeof multipliers[0]);
            if (rows >= SPAN * LANES)
                EACH (v, SPAN)
                    multipliers[p - first][v] = ((global const loose_vector *)from)[v];
            else
                for (int k = 0; k < SPAN * LANES; k++)
                    ((real *)multipliers[p - first])[k] = k < rows ? from[k] : 0;
        }
        for (int j = middle; j < last; j += TOGETHER) {
            EACH (k, TOGETHER)
                prefetch_span(&AT(transposed, j + k, i + SPAN * LANES), sizeof multipliers[0]);
            update_span(&AT(transposed, j, i), transposed_shape.row_stride, multipliers, middle - first,
                        &AT(top, first, j), top_shape.row_stride, last - j, rows);
        }
    }
}

/* What the host's recursion over the columns from `first` to `last` does on reaching `middle`. */
INLINE void pass_on(PANEL, int first, int middle, int last)
{
    for (;;) {
        const int split =
            first + (last - first + 2 * CPU_PIVOT_COLUMNS - 1) / (2 * CPU_PIVOT_COLUMNS) * CPU_PIVOT_COLUMNS;
        if (split == middle)
            break;
        first = split < middle ? split : first;
        last = split < middle ? last : split;
    }
    solve_pivot_rows(PASS(transposed), PASS(top), PASS(plan), labels, mail, first, middle, last);
    update_columns(PASS(transposed), PASS(top), PASS(plan), labels, mail, first, middle, last);
}
#endif

/* A real type may have up to CPU_FUSED_COLUMNS, with the bits of the recursion. */
kernel THREADS(1) void pivot_leaf(PANEL, const long first, const long last, const real threshold)
{
    for (long j = first; j < last; j += CPU_PIVOT_COLUMNS) {
#if !IS_COMPLEX
        if (j > first)
            pass_on(PASS(transposed), PASS(top), PASS(plan), labels, mail, first, j, last);
#endif
        eliminate_leaf(PASS(transposed), PASS(top), PASS(plan), labels, mail, j,
                       min(j + CPU_PIVOT_COLUMNS, last), threshold);
    }
}

#endif
