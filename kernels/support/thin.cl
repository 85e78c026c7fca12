/* One pass over a matrix against a few vectors: see blas/thin.h. The vectors are the rows of x and y.
 * Each sum runs in an order that depends on the length alone. */

#if FAMILY_CPU
#define ROW_LANES 8 /* partial sums that one work-item keeps, for the vector unit */
#define COLUMN_LANES THIN_CPU_COLUMNS
#define COLUMN_SPLIT 1
#else
#define ROW_LANES 1
#define COLUMN_LANES 1
#define COLUMN_SPLIT (GROUP_THREADS / THIN_GPU_COLUMNS)
#endif
#define GROUP_COLUMNS (COLUMN_LANES * ENTRY_THREADS / COLUMN_SPLIT)
#define EACH(i, count)                                                                                       \
    UNROLLED                                                                                                 \
    for (int i = 0; i < (count); i++)

/* A measuring pass keeps the largest weighted modulus in sum 0, and their total in sum 1. */
INLINE scalar combine(bool measures, int v, scalar a, scalar b)
{
    return measures && v == 0 ? (real_part(b) > real_part(a) ? b : a) : a + b;
}

INLINE scalar fold(bool measures, int v, scalar sum, scalar entry, scalar x)
{
    return measures ? combine(true, v, sum, make_scalar(modulus(entry) * real_part(x), 0))
                    : multiply_add(entry, x, sum);
}

INLINE scalar vector_entry(bool measures, MATRIX(x), int v, long at)
{
    if (measures)
        return x_shape.columns ? AT(x, 0, at) : ONE;
    return AT(x, min((long)v, x_shape.rows - 1), at);
}

INLINE void deliver(MATRIX(y), int v, long at, long subtracts, scalar sum)
{
    if (v < y_shape.rows)
        AT(y, v, at) = subtracts ? AT(y, v, at) - sum : sum;
}

typedef struct {
    scalar lanes[THIN_ROWS][THIN_VECTORS][ROW_LANES];
} RowSums;

/* Columns from..to of THIN_ROWS rows. Away from the diagonal no entry needs its mask tested. */
INLINE void sum_stretch(bool measures, int count, bool is_mixed, RowSums *sums, MATRIX(a), const long *rows,
                        long part, const long *diagonals, MATRIX(x), long from, long to)
{
#pragma unroll 2
    for (long start = from + get_local_id(0) * ROW_LANES; start < to; start += ENTRY_THREADS * ROW_LANES)
        EACH (r, THIN_ROWS)
            EACH (lane, ROW_LANES) {
                const long j = is_mixed ? min(start + lane, to - 1) : start + lane;
                scalar entry = conjugate_if(a_shape.conjugated, (&AT(a, rows[r], 0))[j]);
                if (is_mixed)
                    entry = start + lane < to ? masked(part, diagonals[r], j, entry) : ZERO;
                EACH (v, THIN_VECTORS)
                    if (v < count)
                        sums->lanes[r][v][lane] = fold(measures, v, sums->lanes[r][v][lane], entry,
                                                       vector_entry(measures, PASS(x), v, j));
            }
}

INLINE void pass_along_rows(bool measures, int count, MATRIX(a), MASK(mask), MATRIX(x), MATRIX(y),
                            long subtracts, local scalar *shared)
{
    const long first = get_group_id(0) * THIN_ROWS, length = a_shape.columns;
    const long stride = ENTRY_THREADS * ROW_LANES, whole = length / stride * stride;
    long rows[THIN_ROWS], diagonals[THIN_ROWS];
    RowSums sums;
    EACH (r, THIN_ROWS) {
        rows[r] = min(first + r, a_shape.rows - 1);
        diagonals[r] = DIAGONAL_COLUMN(mask, rows[r]);
        EACH (v, THIN_VECTORS)
            EACH (lane, ROW_LANES)
                sums.lanes[r][v][lane] = ZERO;
    }
    const long near = clamp(diagonals[0], 0L, whole) / stride * stride;
    const long far = clamp(diagonals[THIN_ROWS - 1] + stride, 0L, whole) / stride * stride;
    const long bounds[] = {0, near, far, whole, length};
    ROLLED
    for (int stretch = 0; stretch < 4; stretch++) {
        if (stretch % 2)
            sum_stretch(measures, count, true, &sums, PASS(a), rows, mask_part, diagonals, PASS(x),
                        bounds[stretch], bounds[stretch + 1]);
        else if (mask_part & (stretch ? PART_ABOVE : PART_BELOW))
            sum_stretch(measures, count, false, &sums, PASS(a), rows, mask_part, diagonals, PASS(x),
                        bounds[stretch], bounds[stretch + 1]);
    }

    const int me = get_local_id(0);
    EACH (v, THIN_VECTORS) {
        if (v >= count)
            continue;
        EACH (r, THIN_ROWS) {
            scalar sum = sums.lanes[r][v][0];
            EACH (lane, ROW_LANES - 1)
                sum = combine(measures, v, sum, sums.lanes[r][v][lane + 1]);
            shared[me * THIN_ROWS + r] = sum;
        }
        for (int width = ENTRY_THREADS * THIN_ROWS / 2; width >= THIN_ROWS; width /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int at = me; at < width; at += ENTRY_THREADS)
                shared[at] = combine(measures, v, shared[at], shared[at + width]);
        }
        for (int r = me; r < THIN_ROWS && first + r < a_shape.rows; r += ENTRY_THREADS)
            deliver(PASS(y), v, first + r, subtracts, shared[r]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

INLINE void pass_down_columns(bool measures, int count, MATRIX(a), MASK(mask), MATRIX(x), MATRIX(y),
                              long subtracts, local scalar *shared)
{
    const int me = get_local_id(0), across = ENTRY_THREADS / COLUMN_SPLIT, split = me / across;
    const long first = get_group_id(0) * GROUP_COLUMNS + me % across * COLUMN_LANES;
    const int width = clamp(a_shape.columns - first, 0L, (long)COLUMN_LANES);
    scalar sums[THIN_VECTORS][COLUMN_LANES];
    EACH (v, THIN_VECTORS)
        for (int c = 0; c < COLUMN_LANES; c++)
            sums[v][c] = ZERO;

    /* Several rows are fetched before any is used, to keep a GPU's memory busy. */
    enum { BATCH = FAMILY_CPU ? 1 : 8 };
    for (long start = split; start < a_shape.rows && width > 0; start += BATCH * COLUMN_SPLIT) {
        scalar entries[BATCH][COLUMN_LANES];
        EACH (b, BATCH) {
            const long i = start + b * COLUMN_SPLIT, row = min(i, a_shape.rows - 1);
            const long diagonal = DIAGONAL_COLUMN(mask, row), part = i == row ? mask_part : 0;
            for (int c = 0; c < (FAMILY_CPU ? width : 1); c++) {
                const bool is_read = is_in_part(part, diagonal, first + c);
                entries[b][c] = masked(part, diagonal, first + c, is_read ? (&AT(a, row, first))[c] : ZERO);
            }
        }
        EACH (b, BATCH)
            EACH (v, THIN_VECTORS) {
                const long row = min(start + b * COLUMN_SPLIT, a_shape.rows - 1);
                const scalar factor = vector_entry(measures, PASS(x), v, row);
                for (int c = 0; c < (FAMILY_CPU ? width : 1) && v < count; c++)
                    sums[v][c] = fold(measures, v, sums[v][c],
                                      conjugate_if(a_shape.conjugated, entries[b][c]), factor);
            }
    }

    EACH (v, THIN_VECTORS) {
        shared[me] = sums[v][0];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int other = 1; other < COLUMN_SPLIT && split == 0; other++)
            sums[v][0] = combine(measures, v, sums[v][0], shared[me + other * across]);
        for (int c = 0; c < width && split == 0; c++)
            deliver(PASS(y), v, first + c, subtracts, sums[v][c]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

#define THIN_KERNEL(name, pass, measures, count)                                                             \
    kernel THREADS(ENTRY_THREADS) void name(MATRIX(a), MASK(mask), MATRIX(x), MATRIX(y), long subtracts)     \
    {                                                                                                        \
        local scalar shared[ENTRY_THREADS * THIN_ROWS];                                                      \
        pass(measures, count, PASS(a), PASS_MASK(mask), PASS(x), PASS(y), subtracts, shared);                \
    }

#if !FAMILY_CPU
THIN_KERNEL(multiply_rows, pass_along_rows, false, THIN_VECTORS)
THIN_KERNEL(multiply_columns, pass_down_columns, false, THIN_VECTORS)
THIN_KERNEL(measure_rows, pass_along_rows, true, 2)
THIN_KERNEL(measure_columns, pass_down_columns, true, 2)
#endif
