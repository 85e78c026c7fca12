/* Sums of squares: see local/reduction/squares.h. They are compensated, so that a long block costs no digits.
 */

kernel THREADS(ENTRY_THREADS) void sum_squares(MATRIX(a), const long block, MATRIX(sums))
{
    EACH_ROW (k, sums_shape)
        EACH_COLUMN (j, sums_shape) {
            real sum = 0, excess = 0;
            for (long i = k * block; i < min((k + 1) * block, a_shape.rows); i++) {
                const real re = real_part(AT(a, i, j)), im = imaginary_part(AT(a, i, j));
                const real term = fma(re, re, im * im) - excess, next = sum + term;
                excess = (next - sum) - term;
                sum = next;
            }
            AT(sums, k, j) = make_scalar(sum, 0);
        }
}
