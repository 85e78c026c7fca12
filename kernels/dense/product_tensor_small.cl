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

#if !IS_COMPLEX
#define RING_STAGES 4
#define STAGE_ENTRIES                                                                                        \
    1024 /* entries of each operand, for a tile's side and a stretch of the inner dimension */
#define STAGE_COPIES (STAGE_ENTRIES / 128)

/* One operand on its way into local memory. There it lies the same way round as in the matrix, with padding
 * that puts a fragment's entries into different banks. */
typedef struct {
    global const real *from[STAGE_COPIES];
    long step;               /* from one stage to the next */
    int place, place_step;   /* of this work-item's copies */
    int inner, inner_step;   /* and their inner indices */
    int line_gap, inner_gap; /* in local memory */
} Feed;

/* For the rows of `a` from `first` on, of which C has `count`. */
INLINE Feed feed_of(MATRIX(a), ROW_MAP(map), long first, long count, int side)
{
    const int depth = STAGE_ENTRIES / side;
    const bool is_along = abs(a_shape.column_stride) == 1;
    const int run = is_along ? depth : side, gap = run + (is_along || IS_DOUBLE ? 4 : 8);
    const int minor = LOCAL_ID % run, major = LOCAL_ID / run, apart = 128 / run;
    Feed feed = {.step = depth * a_shape.column_stride,
                 .place = major * gap + minor,
                 .place_step = apart * gap,
                 .inner = is_along ? minor : major,
                 .inner_step = is_along ? 0 : apart,
                 .line_gap = is_along ? gap : 1,
                 .inner_gap = is_along ? 1 : gap};
    EACH (n, STAGE_COPIES) {
        const long line = min(first + (is_along ? major + n * apart : minor), count - 1);
        feed.from[n] = n == 0 || is_along ? &AT(a, MAPPED(map, line), feed.inner)
                                          : feed.from[0] + n * apart * a_shape.column_stride;
    }
    return feed;
}

INLINE void start_copy(local real *stage, Feed *feed, int n, int depth_left)
{
    start_real(stage + feed->place + n * feed->place_step, feed->from[n],
               feed->inner + n * feed->inner_step < depth_left);
    feed->from[n] += feed->step;
}

typedef real Stages[RING_STAGES][2][STAGE_ENTRIES * 5 / 4];

/* Each warp sums a quarter of the tile at (row, column), whose side is 32 or 64, and a constant. */
INLINE void multiply_staged(double sums[2][4][4], local Stages stages, MATRIX(a), MATRIX(b),
                            const Shape c_shape, ROW_MAP(map), long row, long column, int side)
{
    const int lane = LOCAL_ID % 32, warp = LOCAL_ID / 32, depth = b_shape.rows,
              stretch = STAGE_ENTRIES / side;
    const Shape turned = {b_shape.offset,        b_shape.columns,    depth,
                          b_shape.column_stride, b_shape.row_stride, 0};
    Feed left = feed_of(PASS(a), PASS_MAP(map), row, c_shape.rows, side);
    Feed right = feed_of(b, turned, (Layout){1, 1, 0}, 0, 0, column, c_shape.columns, side);
    const int own_left = (warp / 2 * side / 2 + lane / 4) * left.line_gap + lane % 4 * left.inner_gap;
    const int own_right = (warp % 2 * side / 2 + lane / 4) * right.line_gap + lane % 4 * right.inner_gap;
    EACH (i, 2)
        EACH (j, 4)
            EACH (s, 4)
                sums[i][j][s] = 0;

    ROLLED
    for (int turn = 0; turn < RING_STAGES - 1; turn++) {
        if (turn * stretch < depth)
            EACH (n, STAGE_COPIES) {
                start_copy(stages[turn][0], &left, n, depth - turn * stretch);
                start_copy(stages[turn][1], &right, n, depth - turn * stretch);
            }
        close_batch();
    }

    /* A warp may have its tensor core to itself, so it starts the copies in between the matrix instructions.
     */
    ROLLED
    for (uint turn = 0; turn * stretch < depth; turn++) {
        const int ahead = turn + RING_STAGES - 1, eights = side / 16;
        await_all_but_two_batches();
        real x[16], y[16]; /* [quad of the inner dimension][eight] */
        EACH (at, 16) {
            const int quad = at / eights, eight = at % eights;
            x[at] = stages[turn % RING_STAGES][0]
                          [own_left + 4 * quad * left.inner_gap + 8 * eight * left.line_gap];
            y[at] = stages[turn % RING_STAGES][1]
                          [own_right + 4 * quad * right.inner_gap + 8 * eight * right.line_gap];
        }
        EACH (at, 16) {
            const int count = 4 * eights, j = at % eights, i = at / eights % (eights / 2);
            const int quad = at / (eights * eights / 2) * 2 * eights;
            if (at < count) {
                const double2 low = (double2)(x[quad + 2 * i], x[quad + 2 * i + 1]);
                const double2 high = (double2)(x[quad + eights + 2 * i], x[quad + eights + 2 * i + 1]);
                const double2 pair = (double2)(y[quad + j], y[quad + eights + j]);
                MMA(sums[i][j], low, high, pair);
            }
            EACH (n, 2 * STAGE_COPIES)
                if (n * count / (2 * STAGE_COPIES) == at)
                    start_copy(stages[ahead % RING_STAGES][n % 2], n % 2 ? &right : &left, n / 2,
                               depth - ahead * stretch);
        }
        close_batch();
    }
    await_reals();
}

kernel THREADS(128) void multiply_small(MATRIX(a), MATRIX(b), MATRIX(c), ROW_MAP(map), const long is_upper)
{
    local Stages stages;
    const long row = get_group_id(1) * TENSOR_SMALL_TILE, column = get_group_id(0) * TENSOR_SMALL_TILE;
    const long top = row + LOCAL_ID / 64 * 32, left = column + LOCAL_ID / 32 % 2 * 32;
    if (column + TENSOR_SMALL_TILE <= FIRST_NEEDED(map, is_upper, row))
        return;
    prefetch_sums(PASS(c), top, left, 32);
    double sums[2][4][4];
    multiply_staged(sums, stages, PASS(a), PASS(b), c_shape, PASS_MAP(map), row, column, TENSOR_SMALL_TILE);
    if (top < c_shape.rows && left + 32 > FIRST_NEEDED(map, is_upper, top))
        subtract_sums(PASS(c), top, left, sums);
}

/* Where larger tiles would leave much of the device idle. */
kernel THREADS(128) void multiply_tiny(MATRIX(a), MATRIX(b), MATRIX(c), ROW_MAP(map), const long is_upper)
{
    local Stages stages;
    const long row = get_group_id(1) * TENSOR_TINY_TILE, column = get_group_id(0) * TENSOR_TINY_TILE;
    const long top = row + LOCAL_ID / 64 * 16 + LOCAL_ID % 32 / 4;
    const long left = column + LOCAL_ID / 32 % 2 * 16 + LOCAL_ID % 4 * 2;
    if (column + TENSOR_TINY_TILE <= FIRST_NEEDED(map, is_upper, row))
        return;
    real old[2][4];
    EACH (j, 2)
        EACH (s, 4)
            if (top + s / 2 * 8 < c_shape.rows && left + 8 * j + s % 2 < c_shape.columns)
                old[j][s] = REAL_ROW(c, top + s / 2 * 8)[left + 8 * j + s % 2];
    double sums[2][4][4];
    multiply_staged(sums, stages, PASS(a), PASS(b), c_shape, PASS_MAP(map), row, column, TENSOR_TINY_TILE);
    EACH (j, 2)
        EACH (s, 4)
            if (top + s / 2 * 8 < c_shape.rows && left + 8 * j + s % 2 < c_shape.columns)
                REAL_ROW(c, top + s / 2 * 8)[left + 8 * j + s % 2] = old[j][s] - sums[0][j][s];
}
#endif

#endif
