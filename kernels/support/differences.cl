/* Subtraction, entry by entry: see local/entrywise/differences.h. */

kernel THREADS(ENTRY_THREADS) void subtract(MATRIX(a), MATRIX(b))
{
    EACH_ROW (i, a_shape)
        EACH_COLUMN (j, a_shape)
            AT(a, i, j) -= AT(b, i, j);
}

kernel THREADS(ENTRY_THREADS) void subtract_from_zero(MATRIX(a))
{
    EACH_ROW (i, a_shape)
        EACH_COLUMN (j, a_shape)
            AT(a, i, j) = ZERO - AT(a, i, j);
}
