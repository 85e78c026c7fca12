/* See local/hermitian/balance.h. */

INLINE real power_of_two(int exponent)
{
    return as_float((127 + exponent) << 23);
}

kernel THREADS(ENTRY_THREADS) void balance_pair(MATRIX(v), MATRIX(w), MATRIX(gram), MATRIX(pair))
{
    EACH_ROW (i, v_shape)
        EACH_COLUMN (j, v_shape) {
            const int exponent = ((as_int((float)real_part(AT(gram, j, j))) >> 23 & 255) - 127) / 4;
            AT(pair, i, j) = AT(v, i, j) * power_of_two(exponent);
            AT(pair, i, v_shape.columns + j) = AT(w, i, j) * power_of_two(-exponent);
        }
}
