/* C -= A B on the tensor cores without packing. */
#if FAMILY_TENSOR

/* For small or shallow products, where packing would cost more than it saves: a warp computes 32 x 32
 * from the operands as they lie. The same instructions in the same order give the same bits. */
kernel THREADS(128) void multiply_in_place(MATRIX(a), MATRIX(b), MATRIX(c), ROW_MAP(map), const long is_upper)
{
    const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32, depth = b_shape.rows * PARTS;
    const long row = get_group_id(1) * TENSOR_SMALL_TILE + warp / 2 * 32;
    const long column = get_group_id(0) * TENSOR_SMALL_TILE + warp % 2 * 32;
    if (row >= c_shape.rows || column >= REAL_COLUMNS(c) || column + 32 <= FIRST_NEEDED(map, is_upper, row))
        return;
    prefetch_sums(PASS(c), row, column, 32);

    /* This lane's inner indices are lane % 4 + 4 n, so it always reads the same part of a complex entry. */
    const int t = lane % 4, left_part = t % PARTS, right_part = (t ^ lane / 4) % PARTS;
    const bool negates_left = left_part && a_shape.conjugated;
    const bool negates_right = right_part && left_part != b_shape.conjugated;
    global const real *left[4], *right[4];
    EACH (i, 4) {
        const long a_row = MAPPED(map, min(row + 8 * i + lane / 4, c_shape.rows - 1));
        const long b_column = min((column + 8 * i + lane / 4) / PARTS, c_shape.columns - 1);
        left[i] = (global const real *)&AT(a, a_row, t / PARTS) + left_part;
        right[i] = (global const real *)&AT(b, t / PARTS, b_column) + right_part;
    }
    double sums[2][4][4];
    EACH (i, 2)
        EACH (j, 4)
            EACH (s, 4)
                sums[i][j][s] = 0;

    enum { QUADS = 4 }; /* of the inner dimension, fetched together */
    ROLLED
    for (int start = 0; start < depth; start += 4 * QUADS) {
        real x[QUADS][4], y[QUADS][4];
        EACH (quad, QUADS)
            EACH (i, 4) {
                const long p = start + 4 * quad;
                x[quad][i] = p + t < depth ? left[i][p * a_shape.column_stride] : 0;
                y[quad][i] = p + t < depth ? right[i][p * b_shape.row_stride] : 0;
            }
        EACH (quad, QUADS)
            EACH (i, 4) {
                x[quad][i] = negates_left ? -x[quad][i] : x[quad][i];
                y[quad][i] = negates_right ? -y[quad][i] : y[quad][i];
            }
        EACH (step, QUADS / 2)
            EACH (i, 2)
                EACH (j, 4) {
                    const double2 low = (double2)(x[2 * step][2 * i], x[2 * step][2 * i + 1]);
                    const double2 high = (double2)(x[2 * step + 1][2 * i], x[2 * step + 1][2 * i + 1]);
                    const double2 pair = (double2)(y[2 * step][j], y[2 * step + 1][j]);
                    MMA(sums[i][j], low, high, pair);
                }
    }
    subtract_sums(PASS(c), row, column, sums);
}

#endif
