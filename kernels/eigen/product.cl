/* The product that an iteration repeats. */

#define BATCH 4 /* loads of each row that are in flight at once */
#define STEP (POWER_THREADS * WIDTH)

/* The rows of `factors` are what a row of A is multiplied by for the real and for the imaginary part,
 * and the exponents of its columns. */
kernel THREADS(POWER_THREADS) void spread(MATRIX(x), const real scale, MATRIX(exponents), MATRIX(factors))
{
    const bool is_a_complex = factors_shape.columns > x_shape.columns;
    for (long j = get_global_id(0); j < x_shape.columns; j += get_global_size(0)) {
        const real re = AT(x, 0, j) * scale, im = AT(x, 1, j) * scale;
        const long at = is_a_complex ? 2 * j : j;
        AT(factors, 0, at) = re;
        AT(factors, 1, at) = im;
        if (is_a_complex) {
            AT(factors, 0, at + 1) = -im;
            AT(factors, 1, at + 1) = re;
        }
        if (exponents_shape.columns)
            AT(factors, 2, at) = AT(factors, 2, at + is_a_complex) = AT(exponents, 0, j);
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

typedef struct {
    global const real *entries;
    real exponent;
} Row;

INLINE void add_batch(bool is_graded, bool is_ragged, Sums *sums, const Row *rows, MATRIX(factors),
                      long start)
{
    const long length = factors_shape.columns;
    Lanes entries[POWER_ROWS][BATCH];
    EACH (r, POWER_ROWS)
        EACH (b, BATCH)
            entries[r][b] = load_lanes(is_ragged, rows[r].entries, start + b * STEP, length);
    EACH (b, BATCH) {
        if (!is_graded)
            continue;
        const Lanes exponents = load_lanes(is_ragged, &AT(factors, 2, 0), start + b * STEP, length);
        EACH (r, POWER_ROWS)
            entries[r][b] = scaled_lanes(entries[r][b], exponents - rows[r].exponent);
    }
    EACH (part, 2) {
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

INLINE void multiply_rows(bool is_graded, MATRIX(a), MATRIX(exponents), MATRIX(factors), MATRIX(y),
                          local real *shared)
{
    const int me = get_local_id(0), outputs = POWER_ROWS * 2;
    const long first = get_group_id(0) * POWER_ROWS;
    Row rows[POWER_ROWS];
    long length = 0; /* stays so if all rows are left out */
    Sums sums;
    EACH (r, POWER_ROWS) {
        const long i = min(first + r, a_shape.rows - 1);
        rows[r].entries = &AT(a, i, 0);
        rows[r].exponent = is_graded ? AT(exponents, 0, i) : 0;
        length = rows[r].exponent < INFINITY ? a_shape.columns : length;
        EACH (part, 2)
            sums.sum[r][part] = sums.excess[r][part] = 0;
    }
    const long whole = length / (BATCH * STEP) * (BATCH * STEP);
    for (long start = 0; start < whole; start += BATCH * STEP)
        add_batch(is_graded, false, &sums, rows, PASS(factors), start + me * WIDTH);
    if (whole < length)
        add_batch(is_graded, true, &sums, rows, PASS(factors), whole + me * WIDTH);

    EACH (r, POWER_ROWS)
        EACH (part, 2)
            shared[me * outputs + r * 2 + part] = SUM_OF_LANES(sums.sum[r][part]);
    for (int width = POWER_THREADS * outputs / 2; width >= outputs; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int at = me; at < width; at += POWER_THREADS)
            shared[at] += shared[at + width];
    }
    for (int at = me; at < outputs && first + at / 2 < a_shape.rows; at += POWER_THREADS)
        AT(y, at % 2, first + at / 2) = shared[at];
}

#define PRODUCT_KERNEL(name, is_graded)                                                                      \
    kernel THREADS(POWER_THREADS) void name(MATRIX(a), MATRIX(exponents), MATRIX(factors), MATRIX(y))        \
    {                                                                                                        \
        local real shared[POWER_THREADS * POWER_ROWS * 2];                                                   \
        multiply_rows(is_graded, PASS(a), PASS(exponents), PASS(factors), PASS(y), shared);                  \
    }

PRODUCT_KERNEL(multiply_plain, false)
PRODUCT_KERNEL(multiply_graded, true)
