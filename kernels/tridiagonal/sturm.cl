/* Sturm counts: see local/tridiagonal/secular.h. */

#if FAMILY_CPU
#define SHIFTS SECULAR_CPU_ITEMS
#else
#define SHIFTS 1
#endif

/* No entry exceeds 1, so a square divided by this is finite. */
#if IS_DOUBLE
#define LEAST_PIVOT 0x1p-900
#else
#define LEAST_PIVOT 0x1p-100f
#endif

kernel THREADS(ITEM_THREADS) void count_eigenvalues(MATRIX(tridiagonal), MATRIX(shifts), ARRAY(long, counts))
{
    const long first = get_global_id(0) * SHIFTS, last = shifts_shape.columns - 1;
    real shift[2 * SHIFTS], pivot[2 * SHIFTS], tie[2 * SHIFTS];
    int negatives[2 * SHIFTS];
    for (int k = 0; k < 2 * SHIFTS; k++) {
        shift[k] = AT(shifts, k % 2, min(first + k / 2, last));
        pivot[k] = 1, tie[k] = k % 2 ? -LEAST_PIVOT : LEAST_PIVOT, negatives[k] = 0;
    }
    global const real *diagonal = ROW_OF(tridiagonal, 0), *squares = ROW_OF(tridiagonal, 1);
    for (int i = 0; i < tridiagonal_shape.columns; i++)
        for (int k = 0; k < 2 * SHIFTS; k++) {
            const real next = (diagonal[i] - shift[k]) - squares[i] / pivot[k];
            pivot[k] = next < LEAST_PIVOT && next > -LEAST_PIVOT ? tie[k] : next;
            negatives[k] += pivot[k] < 0;
        }
    for (int k = 0; k < 2 * SHIFTS; k++)
        if (first + k / 2 <= last)
            AT(counts, k % 2, first + k / 2) = negatives[k];
}
