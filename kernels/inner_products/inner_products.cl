/* X^H Y for tall X and Y, on a GPU: see local/product/tall.h. The result has too few entries to fill the
 * device, so the rows are cut into chunks too. */

#define SIDE 4 /* of a work-item's tile */

/* A row of `partial` holds one chunk's product. Neighbouring work-items read neighbouring columns. */
kernel THREADS(GROUP_THREADS) void multiply_chunks(MATRIX(x), MATRIX(y), const long chunk, MATRIX(partial))
{
    const long down = (x_shape.columns + SIDE - 1) / SIDE, across = (y_shape.columns + SIDE - 1) / SIDE;
    const long item = get_global_id(0), j = item % across, i = item / across % down,
               part = item / across / down;
    if (part >= partial_shape.rows)
        return;
    int left[SIDE], right[SIDE];
    scalar sums[SIDE][SIDE];
    EACH (a, SIDE) {
        left[a] = min(i + a * down, x_shape.columns - 1);
        right[a] = min(j + a * across, y_shape.columns - 1);
        EACH (b, SIDE)
            sums[a][b] = ZERO;
    }
    const long end = min((part + 1) * chunk, x_shape.rows);
#pragma unroll 4
    for (long row = part * chunk; row < end; row++) {
        global const scalar *x_row = &AT(x, row, 0), *y_row = &AT(y, row, 0);
        EACH (a, SIDE)
            EACH (b, SIDE)
                sums[a][b] = multiply_add(conjugate(x_row[left[a]]), y_row[right[b]], sums[a][b]);
    }
    EACH (a, SIDE)
        EACH (b, SIDE)
            if (i + a * down < x_shape.columns && j + b * across < y_shape.columns)
                AT(partial, part, left[a] * y_shape.columns + right[b]) = sums[a][b];
}

kernel THREADS(GROUP_THREADS) void add_chunks(MATRIX(partial), MATRIX(sum))
{
    const long at = get_global_id(0);
    if (at >= partial_shape.columns)
        return;
    scalar total = ZERO;
#pragma unroll 8
    for (long part = 0; part < partial_shape.rows; part++)
        total += AT(partial, part, at);
    AT(sum, at / sum_shape.columns, at % sum_shape.columns) = total;
}
