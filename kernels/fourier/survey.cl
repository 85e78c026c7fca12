/* Weighted sums and peaks of signals or spectra: see local/fourier/spectrum.h. Each work-item walks over runs
 * of neighbouring entries, and leaves one row of findings for the host to merge. */

#define SIGNALS(name)                                                                                        \
    MATRIX(name), const Layout name##_layout, const long name##_fold, const long name##_count
#define PASS_SIGNALS(name) PASS(name), name##_layout, name##_fold, name##_count
#define RUNS_IN_ROW(name) ((name##_shape.columns + SPECTRUM_RUN - 1) / SPECTRUM_RUN)

typedef struct {
    global const scalar *entries;
    long row, column; /* of the first, among all ranks' */
    int length;
} Run;

INLINE Run find_run(SIGNALS(a), long number)
{
    const long i = number / RUNS_IN_ROW(a), j = number % RUNS_IN_ROW(a) * SPECTRUM_RUN;
    const long row = global_row(a_layout, i), at = i * a_shape.columns + j;
    const Run run = {a + a_shape.offset + at, a_fold ? 0 : row, row * a_fold + j,
                     clamp(min(a_shape.columns - j, a_count - at), 0L, (long)SPECTRUM_RUN)};
    return run;
}

INLINE scalar weight(long kind, long index, long length, long at)
{
    if (kind == WEIGHT_WAVE)
        return root_of_unity(1, multiply_modulo(index, at % length, length), length);
    if (kind == WEIGHT_PICK)
        return at == index ? ONE : ZERO;
    ulong bits = ((ulong)at + 1) * 0x9e3779b97f4a7c15UL + (ulong)index;
    bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9UL;
    return (bits ^ bits >> 29) * 0x94d049bb133111ebUL >> 63 ? ONE : -ONE;
}

/* A column's weight is that of its run's start times that of its place in the run. */
INLINE scalar sum_of_run(Run run, real scale, long kind, long index, long length, const scalar *in_run)
{
    if (kind == WEIGHT_PICK)
        return index >= run.column && index < run.column + run.length
                   ? run.entries[index - run.column] * scale
                   : ZERO;
    scalar sum = ZERO;
    for (int j = 0; j < run.length; j++)
        sum = multiply_add(run.entries[j] * scale, in_run[j], sum);
    return multiply(sum, weight(kind, index, length, run.column));
}

kernel THREADS(ITEM_THREADS) void weigh(SIGNALS(a), const long rows, const long columns, const long row_kind,
                                        const long column_kind, ARRAY(const long, indices), const real scale,
                                        MATRIX(found))
{
    scalar in_run[SPECTRUM_PROBES][SPECTRUM_RUN];
    Total totals[SPECTRUM_PROBES], energy = {ZERO, ZERO};
    real largest = 0;
    for (int p = 0; p < SPECTRUM_PROBES; p++) {
        totals[p] = energy;
        for (int j = 0; j < SPECTRUM_RUN; j++)
            in_run[p][j] = weight(column_kind, AT(indices, 1, p), columns, j);
    }
    EACH_ITEM(number, a_shape.rows * RUNS_IN_ROW(a))
    {
        const Run run = find_run(PASS_SIGNALS(a), number);
        scalar squares = ZERO;
        for (int j = 0; j < run.length; j++) {
            const scalar entry = run.entries[j] * scale;
            const real size = modulus(entry);
            squares += entry * entry;
            largest = size > largest ? size : largest;
        }
        add_to_total(&energy, squares);
        for (int p = 0; p < SPECTRUM_PROBES; p++) {
            const scalar sum = sum_of_run(run, scale, column_kind, AT(indices, 1, p), columns, in_run[p]);
            if (!is_zero(sum))
                add_to_total(&totals[p], multiply(sum, weight(row_kind, AT(indices, 0, p), rows, run.row)));
        }
    }
    for (int p = 0; p < SPECTRUM_PROBES; p++)
        AT(found, get_global_id(0), p) = totals[p].sum;
    AT(found, get_global_id(0), SPECTRUM_PROBES) = make_scalar(energy.sum.x + energy.sum.y, largest);
}

kernel THREADS(ITEM_THREADS) void find_peaks(SIGNALS(a), const long columns, const long last_row,
                                             const long last_column, const long constant_rows,
                                             const long constant_columns, MATRIX(sizes), ARRAY(long, places))
{
    real best[SPECTRUM_PEAKS] = {0};
    long where[SPECTRUM_PEAKS] = {0};
    EACH_ITEM(number, a_shape.rows * RUNS_IN_ROW(a))
    {
        const Run run = find_run(PASS_SIGNALS(a), number);
        for (int j = 0; j < run.length && run.row <= last_row && run.column + j <= last_column; j++) {
            const real size = modulus(run.entries[j]);
            if (!(size > best[SPECTRUM_PEAKS - 1]) ||
                (run.row < constant_rows && run.column + j < constant_columns))
                continue;
            int place = SPECTRUM_PEAKS - 1;
            for (; place > 0 && size > best[place - 1]; place--) {
                best[place] = best[place - 1];
                where[place] = where[place - 1];
            }
            best[place] = size;
            where[place] = run.row * columns + run.column + j;
        }
    }
    for (int place = 0; place < SPECTRUM_PEAKS; place++) {
        AT(sizes, get_global_id(0), place) = make_scalar(best[place], 0);
        AT(places, get_global_id(0), place) = where[place];
    }
}
