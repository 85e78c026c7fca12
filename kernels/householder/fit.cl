/* Small steps of least squares: see local/householder/fit.h. */

#define SQUARES_RUN 64 /* rows that are summed by themselves, so that a long sum costs few digits */

/* All members' columns make one grid, with a row for each member. */
kernel THREADS(ENTRY_THREADS) void split_carried(BATCH(c), BATCH(top), const long count, const long moved,
                                                 const long measured)
{
    Shape all = c_first;
    all.rows = count;
    const int kept = moved, rows = c_first.rows;
    EACH_ROW (member, all) {
        MEMBER(c, member);
        MEMBER(top, member);
        EACH_COLUMN (j, all) {
            for (int i = 0; i < kept; i++) {
                AT(top, i, j) = AT(c, i, j);
                AT(c, i, j) = ZERO;
            }
            real total = 0;
            for (int start = kept; start < rows && j < measured; start += SQUARES_RUN) {
                const int length = min(SQUARES_RUN, rows - start);
                real sum = 0;
#pragma unroll 8
                for (int i = 0; i < length; i++) {
                    const scalar entry = AT(c, start + i, j);
                    const real re = real_part(entry), im = imaginary_part(entry);
                    sum += fma(re, re, im * im);
                }
                total += sum;
            }
            if (kept < top_shape.rows)
                AT(top, kept, j) = make_scalar(sqrt(total), 0);
        }
    }
}

kernel THREADS(ENTRY_THREADS) void drop_noise(MATRIX(a), MATRIX(row_noise), MATRIX(row_sizes),
                                              MATRIX(column_noise), MATRIX(column_sizes), const real most)
{
    EACH_ROW (i, a_shape) {
        const real noise = real_part(AT(row_noise, 0, i)), size = real_part(AT(row_sizes, 0, i));
        EACH_COLUMN (j, a_shape)
            if (real_part(AT(column_sizes, 0, j)) > most * size &&
                modulus(AT(a, i, j)) < noise * real_part(AT(column_noise, 0, j)))
                AT(a, i, j) = ZERO;
    }
}
