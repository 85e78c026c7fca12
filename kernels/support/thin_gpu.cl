/* One pass over a matrix against a few vectors, on a GPU: see local/reduction/thin.h. The vectors are the
 * rows of x and y. Each sum runs in an order that depends on the length alone. */
#if !FAMILY_CPU

#define OUTPUTS THIN_ROWS /* rows, or columns, for which one work-item keeps sums */
#define ACROSS (THIN_GPU_COLUMNS / OUTPUTS)
#define DOWN (GROUP_THREADS / ACROSS)
#define BATCH 4 /* rows that are fetched before any is used, to keep the memory busy */

/* A measuring pass keeps the largest weighted modulus in sum 0, and their total in sum 1. */
#define SUMS(measures) ((measures) ? 2 : THIN_VECTORS)

INLINE scalar combine(bool measures, int v, scalar a, scalar b)
{
    return measures && v == 0 ? (real_part(b) > real_part(a) ? b : a) : a + b;
}

/* Adds the entry at place `at` of each row or column. */
INLINE void fold(bool measures, scalar sums[OUTPUTS][THIN_VECTORS], const scalar entries[OUTPUTS], MATRIX(x),
                 long at)
{
    global const scalar *factors = &AT(x, 0, at);
    EACH (v, THIN_VECTORS) {
        const scalar factor = measures ? (x_shape.columns ? *factors : ONE)
                                       : factors[min((long)v, x_shape.rows - 1) * x_shape.row_stride];
        EACH (output, OUTPUTS) {
            if (!measures)
                sums[output][v] = multiply_add(entries[output], factor, sums[output][v]);
            else if (v < 2)
                sums[output][v] = combine(true, v, sums[output][v],
                                          make_scalar(modulus(entries[output]) * real_part(factor), 0));
        }
    }
}

/* Adds up the work-items' sums. Those that are `apart` apart have the same outputs. */
INLINE void deliver(bool measures, scalar sums[OUTPUTS][THIN_VECTORS], int apart, MATRIX(y), long subtracts,
                    local scalar *shared)
{
    const int me = get_local_id(0), outputs = apart * OUTPUTS;
    const long at = get_group_id(0) * outputs + me;
    EACH (v, THIN_VECTORS) {
        if (v >= SUMS(measures))
            continue;
        EACH (output, OUTPUTS)
            shared[me / apart * outputs + output * apart + me % apart] = sums[output][v];
        barrier(CLK_LOCAL_MEM_FENCE);
        scalar sum = shared[me];
        EACH (part, OUTPUTS - 1)
            sum = combine(measures, v, sum, shared[me + (part + 1) * GROUP_THREADS]);
        shared[me] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < 32) {
            EACH (part, GROUP_THREADS / 32 - 1)
                sum = combine(measures, v, sum, shared[me + (part + 1) * 32]);
            shared[me] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < outputs && v < y_shape.rows && at < y_shape.columns) {
            for (int other = me + outputs; other < 32; other += outputs)
                sum = combine(measures, v, sum, shared[other]);
            AT(y, v, at) = subtracts ? AT(y, v, at) - sum : sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

INLINE void sum_rows(bool measures, scalar sums[OUTPUTS][THIN_VECTORS], MATRIX(a), MASK(mask), MATRIX(x))
{
    global const scalar *rows[OUTPUTS];
    Crossing diagonals[OUTPUTS];
    long j = get_local_id(0);
    EACH (output, OUTPUTS) {
        const long i = min((long)get_group_id(0) * OUTPUTS + output, a_shape.rows - 1);
        rows[output] = &AT(a, i, 0);
        diagonals[output] = CROSSING(mask, i);
    }
    /* Before, among and after the rows' diagonal entries; only in the middle is the mask tested. */
    EACH (stretch, 3) {
        const long end = min(stretch == 0   ? diagonals[0].begin
                             : stretch == 1 ? diagonals[OUTPUTS - 1].end
                                            : LONG_MAX,
                             a_shape.columns);
        if (stretch != 1 && !(mask_part & (stretch == 0 ? PART_BELOW : PART_ABOVE)))
            j += max(end - j + GROUP_THREADS - 1, 0L) / GROUP_THREADS * GROUP_THREADS;
#pragma unroll 2
        for (; j < end; j += GROUP_THREADS) {
            scalar entries[OUTPUTS];
            EACH (output, OUTPUTS) {
                entries[output] = conjugate_if(a_shape.conjugated, rows[output][j]);
                if (stretch == 1)
                    entries[output] = masked(mask_part, diagonals[output], j, entries[output]);
            }
            fold(measures, sums, entries, PASS(x), j);
        }
    }
}

/* How many rows have their crossing begin, or end, no later than that column. */
INLINE long rows_crossing_by(MASK(mask), long rows, long column, bool of_ends)
{
    long low = 0;
    for (long high = rows; low < high;) {
        const long middle = (low + high) / 2;
        const Crossing diagonal = CROSSING(mask, middle);
        if ((of_ends ? diagonal.end : diagonal.begin) <= column)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

INLINE void sum_columns(bool measures, scalar sums[OUTPUTS][THIN_VECTORS], MATRIX(a), MASK(mask), MATRIX(x))
{
    const long left = get_group_id(0) * THIN_GPU_COLUMNS, right = left + THIN_GPU_COLUMNS;
    long columns[OUTPUTS];
    EACH (output, OUTPUTS)
        columns[output] = min(left + LOCAL_ID % ACROSS + output * ACROSS, a_shape.columns - 1);
    /* A crossing takes divisions, which would slow the loop several times. */
    const bool is_masked = mask_part != PART_ALL;
    const long above_until =
        is_masked ? rows_crossing_by(PASS_MASK(mask), a_shape.rows, left, true) : LONG_MAX;
    const long below_from = is_masked ? rows_crossing_by(PASS_MASK(mask), a_shape.rows, right - 1, false) : 0;
    for (long start = get_local_id(0) / ACROSS; start < a_shape.rows; start += BATCH * DOWN) {
        const long reach = start + (BATCH - 1) * DOWN, last = min(reach, a_shape.rows - 1);
        const bool is_below = start >= below_from, is_above = last < above_until;
        if ((is_below && !(mask_part & PART_BELOW)) || (is_above && !(mask_part & PART_ABOVE)))
            continue;
        scalar entries[BATCH][OUTPUTS];
        if ((is_below || is_above) && last == reach) {
            EACH (b, BATCH)
                EACH (output, OUTPUTS)
                    entries[b][output] =
                        conjugate_if(a_shape.conjugated, (&AT(a, start + b * DOWN, 0))[columns[output]]);
            EACH (b, BATCH)
                fold(measures, sums, entries[b], PASS(x), start + b * DOWN);
            continue;
        }
        ROLLED
        for (long i = start; i <= last; i += DOWN) {
            EACH (output, OUTPUTS) {
                const long j = columns[output];
                entries[0][output] = masked(mask_part, CROSSING(mask, i), j, READ(a, i, j));
            }
            fold(measures, sums, entries[0], PASS(x), i);
        }
    }
}

#define THIN_KERNEL(name, sum_entries, apart, measures)                                                      \
    kernel THREADS(GROUP_THREADS) void name(MATRIX(a), MASK(mask), MATRIX(x), MATRIX(y), long subtracts)     \
    {                                                                                                        \
        local scalar shared[GROUP_THREADS * OUTPUTS];                                                        \
        scalar sums[OUTPUTS][THIN_VECTORS] = {{ZERO}};                                                       \
        sum_entries(measures, sums, PASS(a), PASS_MASK(mask), PASS(x));                                      \
        deliver(measures, sums, apart, PASS(y), subtracts, shared);                                          \
    }

THIN_KERNEL(multiply_rows, sum_rows, 1, false)
THIN_KERNEL(multiply_columns, sum_columns, ACROSS, false)
THIN_KERNEL(row_norms, sum_rows, 1, true)
THIN_KERNEL(column_norms, sum_columns, ACROSS, true)

#endif
