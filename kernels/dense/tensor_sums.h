/* How a warp's sums leave the tensor cores for C. */
#if FAMILY_TENSOR

/* Subtracts a warp's 32 x 32 sums from C at (row, column). All loads come before the first store. */
INLINE void subtract_sums(MATRIX(c), long row, long column, double sums[2][4][4])
{
    const int lane = get_local_id(0) % 32;
    const long stride = 8 * PARTS * c_shape.row_stride;
    const long rows_left = c_shape.rows - row - lane / 4,
               columns_left = REAL_COLUMNS(c) - column - lane % 4 * 2;
    global real *out = REAL_ROW(c, row + lane / 4) + column + lane % 4 * 2;
    const bool is_aligned = IS_COMPLEX || (c_shape.offset | c_shape.row_stride) % 2 == 0;
    if (is_aligned && row + 32 <= c_shape.rows && column + 32 <= REAL_COLUMNS(c)) {
        real2 old[4][4];
        EACH (i, 4)
            EACH (j, 4)
                old[i][j] = *(global real2 *)(out + i * stride + 8 * j);
        EACH (i, 4)
            EACH (j, 4)
                *(global real2 *)(out + i * stride + 8 * j) =
                    (real2)((real)(old[i][j].x - sums[i / 2][j][i % 2 * 2]),
                            (real)(old[i][j].y - sums[i / 2][j][i % 2 * 2 + 1]));
        return;
    }
    EACH (i, 4) {
        real old[8];
        EACH (j, 8)
            if (8 * i < rows_left && j / 2 * 8 + j % 2 < columns_left)
                old[j] = out[i * stride + j / 2 * 8 + j % 2];
        EACH (j, 8)
            if (8 * i < rows_left && j / 2 * 8 + j % 2 < columns_left)
                out[i * stride + j / 2 * 8 + j % 2] = old[j] - sums[i / 2][j / 2][i % 2 * 2 + j % 2];
    }
}

/* Asks for a warp's rows x 32 entries of C to be brought into the L2 cache. */
INLINE void prefetch_sums(MATRIX(c), long row, long column, int rows)
{
    EACH (pass, 4) {
        const long i = row + pass * 16 + get_local_id(0) % 32 / 2, j = column + get_local_id(0) % 2 * 16;
        if (16 * pass < rows && i < c_shape.rows && j < REAL_COLUMNS(c))
            __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(REAL_ROW(c, i) + j));
    }
}

#endif
