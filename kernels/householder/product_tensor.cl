/* A product of local/householder/batch.h on the FP64 tensor cores. A warp takes 32 x 32 reals of C, from the
 * operands as they lie; neighbouring warps take 2 x 2 such tiles, and so share what they read. */
#if FAMILY_TENSOR

INLINE void store_sums(MATRIX(c), long row, long column, double sums[2][4][4], double sign)
{
    const int lane = LOCAL_ID % 32;
    EACH (i, 4)
        EACH (j, 8) {
            const long down = row + 8 * i + lane / 4, across = column + j / 2 * 8 + lane % 4 * 2 + j % 2;
            if (down < c_shape.rows && across < REAL_COLUMNS(c))
                REAL_ROW(c, down)[across] = sign * sums[i / 2][j / 2][i % 2 * 2 + j % 2];
        }
}

#define QUADS 2 /* of the inner dimension, in one step of the tensor cores */
#define SETS 3  /* of those: one is multiplied while the others are on their way */

/* A lane's reals in four of a tile's rows, or columns. */
typedef struct {
    global const real *next[4];
    long stride; /* from quad to quad */
} Cursor;

/* Zeros stand from the lane's `count`-th real on. */
INLINE void fetch_quads(real to[QUADS][4], Cursor *from, int count)
{
    EACH (quad, QUADS)
        EACH (i, 4) {
            to[quad][i] = 4 * quad < count ? *from->next[i] : 0;
            from->next[i] += from->stride;
        }
}

INLINE void multiply_quads(double sums[2][4][4], real x[QUADS][4], real y[QUADS][4], bool negates_x,
                           bool negates_y)
{
    EACH (quad, QUADS)
        EACH (i, 4) {
            x[quad][i] = negates_x ? -x[quad][i] : x[quad][i];
            y[quad][i] = negates_y ? -y[quad][i] : y[quad][i];
        }
    EACH (i, 2)
        EACH (j, 4) {
            const double2 low = (double2)(x[0][2 * i], x[0][2 * i + 1]);
            const double2 high = (double2)(x[1][2 * i], x[1][2 * i + 1]), pair = (double2)(y[0][j], y[1][j]);
            MMA(sums[i][j], low, high, pair);
        }
}

/* A piece has `down` x `across` tiles, and each count is 1 or even. */
kernel THREADS(BATCH_TENSOR_THREADS) void multiply_batch(PRODUCT, const long down, const long across)
{
    const uint lane = LOCAL_ID % 32, warp = get_group_id(0) * (BATCH_TENSOR_THREADS / 32) + LOCAL_ID / 32;
    const uint piece = warp / (uint)(down * across), tile = warp % (uint)(down * across);
    const uint high = min((uint)down, 2U), band = high * (uint)across;
    const long row = (tile / band * high + tile % high) * BATCH_TENSOR_TILE;
    const long column = tile % band / high * BATCH_TENSOR_TILE;
    if (piece >= pieces || row >= c_first.rows || column >= c_first.columns * PARTS)
        return;
    PIECE(piece);
    if (mode == BATCH_SUBTRACT)
        prefetch_sums(PASS(c), row, column, 32);

    /* This lane's inner indices are lane % 4 + 4 n, so it always reads the same part of a complex entry. */
    const int t = lane % 4, left_part = t % PARTS, right_part = (t ^ lane / 4) % PARTS;
    const bool negates_left = left_part && a_shape.conjugated, negates_right = right_part && left_part;
    Cursor left = {.stride = 4 * a_shape.column_stride}, right = {.stride = 4 * b_shape.row_stride};
    EACH (i, 4) {
        const long a_row = min(row + 8 * i + lane / 4, c_shape.rows - 1);
        const long b_column = min((column + 8 * i + lane / 4) / PARTS, c_shape.columns - 1);
        left.next[i] = (global const real *)&AT(a, a_row, t / PARTS) + left_part;
        right.next[i] = (global const real *)&AT(b, t / PARTS, b_column) + right_part;
    }
    double sums[2][4][4];
    EACH (i, 2)
        EACH (j, 4)
            EACH (s, 4)
                sums[i][j][s] = 0;

    real x[SETS][QUADS][4], y[SETS][QUADS][4];
    EACH (set, SETS) {
        fetch_quads(x[set], &left, depth * PARTS - t - set * 4 * QUADS);
        fetch_quads(y[set], &right, depth * PARTS - t - set * 4 * QUADS);
    }
#define TAKE_SET(set)                                                                                        \
    multiply_quads(sums, x[set], y[set], negates_left, negates_right);                                       \
    fetch_quads(x[set], &left, remaining - t - SETS * 4 * QUADS);                                            \
    fetch_quads(y[set], &right, remaining - t - SETS * 4 * QUADS);                                           \
    if ((remaining -= 4 * QUADS) <= 0)                                                                       \
    break
    /* With an exit after each set, the assembler does not put off the loads until all are multiplied. */
    for (int remaining = depth * PARTS;;) {
        TAKE_SET(0);
        TAKE_SET(1);
        TAKE_SET(2);
    }
    if (mode == BATCH_SUBTRACT)
        subtract_sums(PASS(c), row, column, sums);
    else
        store_sums(PASS(c), row, column, sums, mode == BATCH_SET ? 1 : -1);
}

#endif
