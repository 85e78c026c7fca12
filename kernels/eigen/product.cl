/* The product that `eigen` repeats, and what it looks at in between: see local/power.h. Built for real types
 * only: a complex row is a real one of twice the length. */

#if FAMILY_CPU
#define POWER_THREADS 1
#define WIDTH 8
#if IS_DOUBLE
typedef double8 Lanes;
#else
typedef float8 Lanes;
#endif
#define LOAD(from) vload8(0, from)
#define SUM_OF_LANES(v) (((v.s0 + v.s1) + (v.s2 + v.s3)) + ((v.s4 + v.s5) + (v.s6 + v.s7)))
#else
#define POWER_THREADS GROUP_THREADS
#define WIDTH 1
typedef real Lanes;
#define LOAD(from) (*(from))
#define SUM_OF_LANES(v) (v)
#endif

#define BATCH 4 /* loads of each row that are in flight at once */
#define STEP (POWER_THREADS * WIDTH)

/* The rows of `factors` are what a row of A is multiplied by for the real and for the imaginary part. */
kernel THREADS(POWER_THREADS) void spread(MATRIX(x), const real scale, MATRIX(factors))
{
    const bool is_x_complex = x_shape.rows == 2, is_a_complex = factors_shape.columns > x_shape.columns;
    for (long j = get_global_id(0); j < x_shape.columns; j += get_global_size(0)) {
        const real re = AT(x, 0, j) * scale, im = is_x_complex ? AT(x, 1, j) * scale : 0;
        const long at = is_a_complex ? 2 * j : j;
        AT(factors, 0, at) = re;
        if (is_a_complex)
            AT(factors, 0, at + 1) = -im;
        if (is_x_complex)
            AT(factors, 1, at) = im;
        if (is_x_complex && is_a_complex)
            AT(factors, 1, at + 1) = re;
    }
}

INLINE Lanes load_lanes(bool is_ragged, global const real *row, long at, long length)
{
    if (!is_ragged || at + WIDTH <= length)
        return LOAD(row + at);
    real entries[WIDTH];
    EACH (lane, WIDTH)
        entries[lane] = at + lane < length ? row[at + lane] : 0;
    return LOAD(entries);
}

/* Compensated, so that the rounding error does not grow with the length. */
typedef struct {
    Lanes sum[POWER_ROWS][2], excess[POWER_ROWS][2];
} Sums;

INLINE void add_batch(int parts, bool is_ragged, Sums *sums, global const real *const *rows, MATRIX(factors),
                      long start)
{
    const long length = factors_shape.columns;
    Lanes entries[POWER_ROWS][BATCH];
    EACH (r, POWER_ROWS)
        EACH (b, BATCH)
            entries[r][b] = load_lanes(is_ragged, rows[r], start + b * STEP, length);
    EACH (part, 2) {
        if (part >= parts)
            continue;
        Lanes weights[BATCH];
        EACH (b, BATCH)
            weights[b] = load_lanes(is_ragged, &AT(factors, part, 0), start + b * STEP, length);
        EACH (r, POWER_ROWS) {
            Lanes term = -sums->excess[r][part];
            EACH (b, BATCH)
                term = fma(entries[r][b], weights[b], term);
            const Lanes sum = sums->sum[r][part] + term;
            sums->excess[r][part] = (sum - sums->sum[r][part]) - term;
            sums->sum[r][part] = sum;
        }
    }
}

INLINE void multiply_rows(int parts, MATRIX(a), MATRIX(factors), MATRIX(y), local real *shared)
{
    const int me = get_local_id(0), outputs = POWER_ROWS * parts;
    const long first = get_group_id(0) * POWER_ROWS;
    const long whole = a_shape.columns / (BATCH * STEP) * (BATCH * STEP);
    global const real *rows[POWER_ROWS];
    Sums sums;
    EACH (r, POWER_ROWS) {
        rows[r] = &AT(a, min(first + r, a_shape.rows - 1), 0);
        EACH (part, 2)
            sums.sum[r][part] = sums.excess[r][part] = 0;
    }
    for (long start = 0; start < whole; start += BATCH * STEP)
        add_batch(parts, false, &sums, rows, PASS(factors), start + me * WIDTH);
    if (whole < a_shape.columns)
        add_batch(parts, true, &sums, rows, PASS(factors), whole + me * WIDTH);

    EACH (r, POWER_ROWS)
        EACH (part, 2)
            if (part < parts)
                shared[me * outputs + r * parts + part] = SUM_OF_LANES(sums.sum[r][part]);
    for (int width = POWER_THREADS * outputs / 2; width >= outputs; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int at = me; at < width; at += POWER_THREADS)
            shared[at] += shared[at + width];
    }
    for (int at = me; at < outputs && first + at / parts < a_shape.rows; at += POWER_THREADS)
        AT(y, at % parts, first + at / parts) = shared[at];
}

kernel THREADS(POWER_THREADS) void multiply_real(MATRIX(a), MATRIX(factors), MATRIX(y))
{
    local real shared[POWER_THREADS * POWER_ROWS];
    multiply_rows(1, PASS(a), PASS(factors), PASS(y), shared);
}

kernel THREADS(POWER_THREADS) void multiply_complex(MATRIX(a), MATRIX(factors), MATRIX(y))
{
    local real shared[POWER_THREADS * POWER_ROWS * 2];
    multiply_rows(2, PASS(a), PASS(factors), PASS(y), shared);
}

/* This kernel and the next leave one row of findings for each work-item, for the host to merge. */
kernel THREADS(POWER_THREADS) void compare(MATRIX(x), const real scale, MATRIX(y), MATRIX(found))
{
    real low = INFINITY, high = 0, smallest = INFINITY, largest = 0, overlap = 0, square = 0;
    for (long j = get_global_id(0); j < x_shape.columns; j += get_global_size(0)) {
        const real before = AT(x, 0, j) * scale, after = AT(y, 0, j), ratio = after / before;
        low = fmin(low, ratio);
        high = fmax(high, ratio);
        smallest = fmin(smallest, after);
        largest = fmax(largest, after);
        overlap = fma(before, after, overlap);
        square = fma(before, before, square);
    }
    const real findings[] = {low, high, smallest, largest, overlap, square};
    EACH (at, 6)
        AT(found, get_global_id(0), at) = findings[at];
}

kernel THREADS(POWER_THREADS) void scan(MATRIX(a), const long is_complex, MATRIX(found))
{
    real largest = 0, squares = 0;
    int has_negative = 0, has_imaginary = 0;
    for (long i = get_group_id(0); i < a_shape.rows; i += get_num_groups(0)) {
        global const real *row = &AT(a, i, 0);
#pragma unroll 8
        for (long j = get_local_id(0); j < a_shape.columns; j += POWER_THREADS) {
            const real entry = row[j];
            largest = fabs(entry) > largest ? fabs(entry) : largest;
            squares = fma(entry, entry, squares);
            has_negative |= entry < 0;
            has_imaginary |= (int)(j & is_complex) & (entry != 0);
        }
    }
    AT(found, get_global_id(0), 0) = largest;
    AT(found, get_global_id(0), 1) = squares;
    AT(found, get_global_id(0), 2) = has_negative;
    AT(found, get_global_id(0), 3) = has_imaginary;
}
