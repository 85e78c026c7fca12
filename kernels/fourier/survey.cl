/* Weighted sums and peaks of signals or spectra: see local/fourier/spectrum.h. Each work-item walks over runs
 * of entries, and each work-group leaves one row of findings for the host to merge. A run's entries are
 * 2^spread apart, so that a GPU's neighbouring work-items read neighbouring entries. */

#define SIGNALS(name)                                                                                        \
    MATRIX(name), const Layout name##_layout, const long name##_fold, const long name##_count,               \
        const long name##_spread
#define PASS_SIGNALS(name) PASS(name), name##_layout, name##_fold, name##_count, name##_spread
#define RUNS_IN_ROW(name)                                                                                    \
    ((((name##_shape.columns - 1) >> name##_spread) / SPECTRUM_RUN + 1) << name##_spread)
#define BATCH 8 /* entries that are asked for at once */

typedef struct {
    global const scalar *entries;
    long row, column; /* of the first, among all ranks' */
    int spread, length;
} Run;

INLINE Run find_run(SIGNALS(a), long number)
{
    const long i = number / RUNS_IN_ROW(a), in_row = number - i * RUNS_IN_ROW(a);
    const long lane = in_row & ((1 << a_spread) - 1), j = (in_row - lane) * SPECTRUM_RUN + lane;
    const long row = global_row(a_layout, i), at = i * a_shape.columns + j;
    const long left = max(min(a_shape.columns - j, a_count - at), 0L);
    const Run run = {a + a_shape.offset + at, a_fold ? 0 : row, row * a_fold + j, a_spread,
                     min((left + (1 << a_spread) - 1) >> a_spread, (long)SPECTRUM_RUN)};
    return run;
}

INLINE long column_of(Run run, int j)
{
    return run.column + (j << run.spread);
}

/* Zeros follow a run's end. */
INLINE void read_batch(scalar entries[BATCH], Run run, int first)
{
    EACH (j, BATCH)
        entries[j] = first + j < run.length ? run.entries[(first + j) << run.spread] : ZERO;
}

/* It is cheap, and spares most entries their square root. */
INLINE bool may_exceed(scalar entry, real size)
{
    return fabs(entry.x) + fabs(entry.y) > size;
}

#define AXIS(name)                                                                                           \
    const long name##_kind, const long name##_length, global scalar *name##_roots,                           \
        const Shape name##_roots_shape
#define AXIS_OF(name, indices) ((Axis){name##_kind, name##_length, indices, name##_roots, name##_roots_shape})

typedef struct {
    long kind, length;
    local const long *indices;
    global scalar *roots;
    Shape roots_shape;
} Axis;

INLINE scalar wave(const Axis *axis, int probe, long at)
{
    return listed_root(axis->roots, axis->roots_shape,
                       multiply_modulo(axis->indices[probe], at, axis->length));
}

INLINE scalar weighted(scalar sum, const Axis *axis, int probe, long at)
{
    if (axis->kind == WEIGHT_WAVE)
        return multiply(sum, wave(axis, probe, at));
    if (axis->kind == WEIGHT_PICK)
        return at == axis->indices[probe] ? sum : ZERO;
    return add_signed(ZERO, sum, signs_of(at, 0), probe);
}

INLINE bool is_picked(const Axis *axis, long at)
{
    bool is_any = false;
    EACH (p, SPECTRUM_PROBES)
        is_any |= at == axis->indices[p];
    return is_any;
}

INLINE scalar pick_from(Run run, long column)
{
    const long j = (column - run.column) >> run.spread;
    return j >= 0 && j < run.length && column_of(run, j) == column ? run.entries[j << run.spread] : ZERO;
}

/* Adds to `sums`, and returns the energy. A wave lacks the factor of the run's start. */
INLINE real sum_run(scalar sums[SPECTRUM_PROBES], Run run, real scale, bool is_wave,
                    local const scalar *in_run, real *largest)
{
    scalar squares = ZERO;
    for (int first = 0; first < run.length; first += BATCH) {
        scalar entries[BATCH];
        read_batch(entries, run, first);
        EACH (j, BATCH) {
            const scalar entry = entries[j] * scale;
            const uint signs = is_wave ? 0 : signs_of(column_of(run, first + j), 0);
            squares += entry * entry;
            if (may_exceed(entry, *largest))
                *largest = fmax(*largest, modulus(entry));
            EACH (p, SPECTRUM_PROBES)
                sums[p] = is_wave ? multiply_add(entry, in_run[(first + j) * SPECTRUM_PROBES + p], sums[p])
                                  : add_signed(sums[p], entry, signs, p);
        }
    }
    return squares.x + squares.y;
}

/* The last total's imaginary part is the largest modulus. */
INLINE void report_totals(const scalar totals[SPECTRUM_PROBES + 1], local scalar *lists, MATRIX(found))
{
    const int me = LOCAL_ID;
    EACH (at, SPECTRUM_PROBES + 1)
        lists[at * ITEM_THREADS + me] = totals[at];
    ROLLED
    for (int rest = ITEM_THREADS / 2; rest > 0; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < rest)
            EACH (at, SPECTRUM_PROBES + 1) {
                const scalar mine = lists[at * ITEM_THREADS + me],
                             other = lists[at * ITEM_THREADS + me + rest];
                lists[at * ITEM_THREADS + me] = make_scalar(
                    mine.x + other.x, at < SPECTRUM_PROBES ? mine.y + other.y : fmax(mine.y, other.y));
            }
    }
    if (me == 0)
        EACH (at, SPECTRUM_PROBES + 1)
            AT(found, get_group_id(0), at) = lists[at * ITEM_THREADS];
}

/* Picks read only the entries that they weigh. */
kernel THREADS(ITEM_THREADS) void weigh(SIGNALS(a), AXIS(row), AXIS(column), global const long *listed,
                                        const real scale, MATRIX(found))
{
    local scalar in_run[SPECTRUM_RUN * SPECTRUM_PROBES], lists[(SPECTRUM_PROBES + 1) * ITEM_THREADS];
    local long indices[2 * SPECTRUM_PROBES];
    const Axis down = AXIS_OF(row, indices), across = AXIS_OF(column, indices + SPECTRUM_PROBES);
    for (int at = LOCAL_ID; at < 2 * SPECTRUM_PROBES; at += ITEM_THREADS)
        indices[at] = listed[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = LOCAL_ID; at < SPECTRUM_RUN * SPECTRUM_PROBES && column_kind == WEIGHT_WAVE;
         at += ITEM_THREADS)
        in_run[at] = wave(&across, at % SPECTRUM_PROBES, at / SPECTRUM_PROBES << a_spread);
    barrier(CLK_LOCAL_MEM_FENCE);

    Total totals[SPECTRUM_PROBES + 1] = {{ZERO, ZERO}};
    real largest = 0;
    EACH_ITEM(number, a_shape.rows * RUNS_IN_ROW(a))
    {
        const Run run = find_run(PASS_SIGNALS(a), number);
        if (row_kind == WEIGHT_PICK && !is_picked(&down, run.row))
            continue;
        scalar sums[SPECTRUM_PROBES];
        EACH (p, SPECTRUM_PROBES)
            sums[p] = column_kind == WEIGHT_PICK ? pick_from(run, across.indices[p]) * scale : ZERO;
        if (column_kind != WEIGHT_PICK)
            add_to_total(
                &totals[SPECTRUM_PROBES],
                make_scalar(sum_run(sums, run, scale, column_kind == WEIGHT_WAVE, in_run, &largest), 0));
        EACH (p, SPECTRUM_PROBES)
            if (!is_zero(sums[p])) {
                const scalar sum =
                    column_kind == WEIGHT_WAVE ? multiply(sums[p], wave(&across, p, run.column)) : sums[p];
                add_to_total(&totals[p], weighted(sum, &down, p, run.row));
            }
    }
    scalar sums[SPECTRUM_PROBES + 1];
    EACH (at, SPECTRUM_PROBES + 1)
        sums[at] = totals[at].sum;
    sums[SPECTRUM_PROBES].y = largest;
    report_totals(sums, lists, PASS(found));
}

/* Work-item 0 ends with the group's. `offered` holds the peaks of half of the group. */
INLINE void merge_peaks(Peak best[SPECTRUM_PEAKS], local Peak *offered)
{
    const int me = LOCAL_ID;
    ROLLED
    for (int rest = ITEM_THREADS / 2; rest > 0; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me >= rest && me < 2 * rest)
            EACH (at, SPECTRUM_PEAKS)
                offered[at * ITEM_THREADS / 2 + me - rest] = best[at];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < rest)
            EACH (at, SPECTRUM_PEAKS)
                admit(best, offered[at * ITEM_THREADS / 2 + me]);
    }
}

kernel THREADS(ITEM_THREADS) void find_peaks(SIGNALS(a), const long columns, const long last_row,
                                             const long last_column, const long constant_rows,
                                             const long constant_columns, MATRIX(sizes), ARRAY(long, places))
{
    local Peak offered[SPECTRUM_PEAKS * ITEM_THREADS / 2];
    Peak best[SPECTRUM_PEAKS] = {{0, 0}};
    EACH_ITEM(number, a_shape.rows * RUNS_IN_ROW(a))
    {
        const Run run = find_run(PASS_SIGNALS(a), number);
        for (int first = 0; first < run.length && run.row <= last_row && column_of(run, first) <= last_column;
             first += BATCH) {
            scalar entries[BATCH];
            read_batch(entries, run, first);
            EACH (j, BATCH) {
                const long column = column_of(run, first + j);
                if (may_exceed(entries[j], best[SPECTRUM_PEAKS - 1].size) && column <= last_column &&
                    (run.row >= constant_rows || column >= constant_columns))
                    admit(best, (Peak){modulus(entries[j]), run.row * columns + column});
            }
        }
    }
    merge_peaks(best, offered);
    if (LOCAL_ID == 0)
        EACH (at, SPECTRUM_PEAKS) {
            AT(sizes, get_group_id(0), at) = make_scalar(best[at].size, 0);
            AT(places, get_group_id(0), at) = best[at].place;
        }
}
