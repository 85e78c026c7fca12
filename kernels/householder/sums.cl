/* Sums down the rows of a tall matrix, which has too few columns to fill a device. */

#define TERMS (FAMILY_CPU ? 4 : 16) /* that are fetched together, and added in a tree */

/* A member of c is the sum of `slices` members of `partial`. All members' rows make one grid. */
kernel THREADS(ENTRY_THREADS) void add_slices(BATCH(partial), BATCH(c), const long count, const long slices)
{
    Shape all = c_first;
    all.rows *= count;
    EACH_ROW (row, all) {
        const long member = row / c_first.rows, i = row % c_first.rows;
        MEMBER(partial, member * slices);
        MEMBER(c, member);
        EACH_COLUMN (j, all) {
            global const scalar *term = &AT(partial, i, j);
            scalar sum = ZERO;
            for (int done = 0; done < slices; done += TERMS) {
                scalar terms[TERMS];
                EACH (n, TERMS)
                    terms[n] = done + n < slices ? term[(done + n) * partial_step] : ZERO;
                EACH (n, TERMS - 1)
                    terms[(TERMS - 2 - n) / 2] += terms[TERMS - 1 - n];
                sum += terms[0];
            }
            AT(c, i, j) = sum;
        }
    }
}

/* For each run of rows: the largest real or imaginary part in each column, and the sum of the squares. */
kernel THREADS(ENTRY_THREADS) void measure_columns(MATRIX(a), const long run, MATRIX(largest),
                                                   MATRIX(squares))
{
    EACH_ROW (k, largest_shape)
        EACH_COLUMN (j, largest_shape) {
            global const scalar *column = &AT(a, k * run, j);
            const int count = min(run, a_shape.rows - k * run);
            real most = 0, sum = 0;
#pragma unroll 8
            for (int i = 0; i < count; i++) {
                const scalar entry = column[i * a_shape.row_stride];
                const real re = fabs(real_part(entry)), im = fabs(imaginary_part(entry));
                most = max(most, max(re, im));
                sum += fma(re, re, im * im);
            }
            AT(largest, k, j) = make_scalar(most, 0);
            AT(squares, k, j) = make_scalar(sum, 0);
        }
}
