/* The phases of a matrix's columns: see local/entrywise/phases.h. A work-group takes GROUP_THREADS columns
 * of `height` rows. */
#if FAMILY_CPU
#define PHASE_THREADS 1
#else
#define PHASE_THREADS GROUP_THREADS
#endif

INLINE long groups_across(const Shape shape)
{
    return (shape.columns + GROUP_THREADS - 1) / GROUP_THREADS;
}

INLINE long first_column(const Shape shape)
{
    return get_group_id(0) % groups_across(shape) * GROUP_THREADS;
}

/* With `origins`, `a` is the `peaks` of an earlier launch, and those are its `rows`. */
kernel THREADS(PHASE_THREADS) void find_peaks(MATRIX(a), const long height, ARRAY(const long, origins),
                                              MATRIX(peaks), MATRIX(sizes), ARRAY(long, rows))
{
    const long band = get_group_id(0) / groups_across(a_shape);
    const long top = band * height, bottom = min(top + height, a_shape.rows);
    const long left = first_column(a_shape), right = min(left + GROUP_THREADS, a_shape.columns);
    for (long j = left + LOCAL_ID; j < right; j += PHASE_THREADS) {
        real first = -1, second = 0;
        long row = top;
#pragma unroll 4
        for (long i = top; i < bottom; i++) {
            const real size = modulus(AT(a, i, j));
            second = fmax(second, size > first ? first : size);
            row = size > first ? i : row;
            first = size > first ? size : first;
        }
        AT(peaks, 2 * band, j) = READ(a, row, j);
        AT(peaks, 2 * band + 1, j) = make_scalar(second, 0);
        AT(sizes, band, j) = make_scalar(first, 0);
        AT(rows, band, j) = origins_shape.columns ? AT(origins, row / 2, j) : row;
    }
}

kernel THREADS(PHASE_THREADS) void turn_columns(MATRIX(a), const long height, MATRIX(turns),
                                                ARRAY(const long, rows))
{
    const long top = get_group_id(0) / groups_across(a_shape) * height;
    const long left = first_column(a_shape), right = min(left + GROUP_THREADS, a_shape.columns);
    for (long i = top; i < min(top + height, a_shape.rows); i++)
        for (long j = left + LOCAL_ID; j < right; j += PHASE_THREADS) {
            const bool is_peak = rows_shape.columns && AT(rows, 0, j) == i;
            const scalar turned = is_peak ? AT(turns, 1, j) : multiply(READ(a, i, j), AT(turns, 0, j));
            AT(a, i, j) = conjugate_if(a_shape.conjugated, turned) + ZERO; /* which leaves no -0 */
        }
}
