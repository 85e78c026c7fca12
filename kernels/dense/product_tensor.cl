/* C -= A B on the FP64 tensor cores of compute capability 9.0, through inline PTX.
 * Single precision is widened on the way in and rounded once on the way out. */
#if FAMILY_TENSOR

#define STEP 256 /* double2 in a slab, for 8 of the inner dimension */
#ifndef BAND
#define BAND 12 /* tile rows walked together, so that their operands stay in the L2 cache */
#endif
#ifndef EPILOGUE
#define EPILOGUE 0
#endif
#ifndef STAGGER
#define STAGGER 0
#endif

/* One warp: c (16 x 8) += a (16 x 8) b (8 x 8). Lane 4 g + t holds rows g and g + 8 of a, at t in a_low
 * and at t + 4 in a_high; column g of b at t and t + 4; and rows g and g + 8 of c, at 2 t and 2 t + 1. */
#define MMA(c, a_low, a_high, b)                                                                             \
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "                                     \
                     "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                 \
                     : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])                                        \
                     : "d"(a_low.x), "d"(a_low.y), "d"(a_high.x), "d"(a_high.y), "d"(b.x), "d"(b.y))

/* Packed as the lanes consume it: [slab of 64][inner / 8][8 fragments][32 lanes] of double2. */
INLINE long packed_place(long depth, int step)
{
    return (get_group_id(0) * (depth / 8) + get_group_id(1) * (TENSOR_DEPTH / 8) + step) * STEP +
           get_local_id(0);
}

kernel THREADS(STEP) void pack_left(MATRIX(a), ROW_MAP(map), const long rows, global double2 *restrict packed,
                                    const long depth)
{
    const int lane = get_local_id(0) % 32, fragment = get_local_id(0) / 32;
    const long i = get_group_id(0) * TENSOR_SLAB + fragment / 2 * 16 + lane / 4;
    const long upper = MAPPED(map, min(i, rows - 1)), lower = MAPPED(map, min(i + 8, rows - 1));
    double2 pairs[TENSOR_DEPTH / 8];
    EACH (step, TENSOR_DEPTH / 8) {
        const long p = get_group_id(1) * TENSOR_DEPTH + step * 8 + fragment % 2 * 4 + lane % 4;
        pairs[step] = (double2)(left_entry(PASS(a), upper, p), left_entry(PASS(a), lower, p));
    }
    EACH (step, TENSOR_DEPTH / 8)
        packed[packed_place(depth, step)] = pairs[step];
}

kernel THREADS(STEP) void pack_right(MATRIX(b), global double2 *restrict packed, const long depth,
                                     global int *counter)
{
    const long j = min((long)(get_group_id(0) * TENSOR_SLAB + get_local_id(0) / 4), REAL_COLUMNS(b) - 1);
    double2 pairs[TENSOR_DEPTH / 8];
    EACH (step, TENSOR_DEPTH / 8) {
        const long p = get_group_id(1) * TENSOR_DEPTH + step * 8 + get_local_id(0) % 4;
        pairs[step] = (double2)(right_entry(PASS(b), p, j), right_entry(PASS(b), p + 4, j));
    }
    EACH (step, TENSOR_DEPTH / 8)
        packed[packed_place(depth, step)] = pairs[step];
    if (get_global_id(0) == 0 && get_global_id(1) == 0)
        *counter = 0;
}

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
#if EPILOGUE == 2 && IS_DOUBLE
        EACH (i, 4)
            EACH (j, 4)
                EACH (s, 2)
                    __asm__ volatile("red.global.add.f64 [%0], %1;" ::"l"(out + i * stride + 8 * j + s),
                                     "d"(-sums[i / 2][j][i % 2 * 2 + s]));
#else
        real2 old[4][4];
        EACH (i, 4)
            EACH (j, 4)
                old[i][j] = *(global real2 *)(out + i * stride + 8 * j);
        EACH (i, 4)
            EACH (j, 4)
                *(global real2 *)(out + i * stride + 8 * j) =
                    (real2)((real)(old[i][j].x - sums[i / 2][j][i % 2 * 2]),
                            (real)(old[i][j].y - sums[i / 2][j][i % 2 * 2 + 1]));
#endif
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
    EACH (pass, rows / 16) {
        const long i = row + pass * 16 + get_local_id(0) % 32 / 2, j = column + get_local_id(0) % 2 * 16;
        if (i < c_shape.rows && j < REAL_COLUMNS(c))
            __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(REAL_ROW(c, i) + j));
    }
}

/* The next tile that is needed, as (row, column), or a negative row: none is left, or the signal came. */
INLINE int2 take_tile(const Shape c_shape, ROW_MAP(map), long is_upper, global int *counter,
                      volatile global const long *signal, long ticket)
{
    const int tile_rows = (c_shape.rows + TENSOR_TILE - 1) / TENSOR_TILE;
    const int tile_columns = (REAL_COLUMNS(c) + TENSOR_TILE - 1) / TENSOR_TILE;
    while (!ticket || *signal != ticket) {
        int tile = atomic_inc(counter), band = 0, height = 0, first = 0;
        for (;; band += BAND) {
            if (band >= tile_rows)
                return (int2)(-1, 0);
            height = min(BAND, tile_rows - band);
            first = FIRST_NEEDED(map, is_upper, (long)band * TENSOR_TILE) / TENSOR_TILE;
            if (tile < height * (tile_columns - first))
                break;
            tile -= height * (tile_columns - first);
        }
        const int2 place = (int2)(band + tile % height, first + tile / height);
        if (place.y >= FIRST_NEEDED(map, is_upper, (long)place.x * TENSOR_TILE) / TENSOR_TILE)
            return place;
    }
    return (int2)(-1, 0);
}

#define LOAD_STEP(set, step)                                                                                 \
    EACH (i, 8)                                                                                              \
        a[set][i] = left[(step)*STEP + i * 32];                                                              \
    EACH (j, 4)                                                                                              \
    b[set][j] = right[(step)*STEP + j * 32]

#define MULTIPLY_STEP(set)                                                                                   \
    EACH (i, 4)                                                                                              \
        EACH (j, 4)                                                                                          \
    MMA(sums[i][j], a[set][2 * i], a[set][2 * i + 1], b[set][j])

/* A warp computes 64 x 32 of a 128 x 128 tile, straight from global memory into two register sets:
 * one is loaded while the other is multiplied. */
kernel THREADS(GROUP_THREADS) void multiply_packed(global const double2 *restrict packed_a,
                                                   global const double2 *restrict packed_b, const long depth,
                                                   MATRIX(c), ROW_MAP(map), const long is_upper,
                                                   global int *counter, global const long *signal,
                                                   const long ticket)
{
    local int2 tiles[4];
    const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32, steps = depth / 8;
    for (int turn = 0;; turn++) {
#if STAGGER
        if (get_local_id(0) == 0)
            tiles[turn % 4] = take_tile(c_shape, PASS_MAP(map), is_upper, counter, signal, ticket);
        if (warp < 4)
            __asm__ volatile("bar.sync 1, 128;" ::: "memory");
        else
            __asm__ volatile("bar.sync 2, 256;" ::: "memory");
        const int2 tile = ((volatile local int2 *)tiles)[turn % 4];
        if (tile.x < 0) {
            if (warp < 4)
                __asm__ volatile("bar.sync 2, 256;" ::: "memory");
            return;
        }
#else
        if (get_local_id(0) == 0)
            tiles[turn % 4] = take_tile(c_shape, PASS_MAP(map), is_upper, counter, signal, ticket);
        barrier(CLK_LOCAL_MEM_FENCE);
        const int2 tile = tiles[turn % 4];
        if (tile.x < 0)
            return;
#endif
        const int row = tile.x * TENSOR_TILE + warp / 4 * 64, column = tile.y * TENSOR_TILE + warp % 4 * 32;
        global const double2 *left = packed_a + (long)(row / 64) * steps * STEP + lane;
        global const double2 *right = packed_b + (long)(column / 64) * steps * STEP + column % 64 * 4 + lane;
        double sums[4][4][4];
        double2 a[2][8], b[2][4];
        EACH (i, 4)
            EACH (j, 4)
                EACH (s, 4)
                    sums[i][j][s] = 0;

        LOAD_STEP(0, 0);
        ROLLED
        for (int step = 0; step < steps; step += 2) {
            LOAD_STEP(1, step + 1);
            MULTIPLY_STEP(0);
#if STAGGER
            if (step == STAGGER && warp < 4)
                __asm__ volatile("bar.sync 2, 256;" ::: "memory");
#endif
#if EPILOGUE != 1
            if (step == steps - 8)
                prefetch_sums(PASS(c), row, column, 64);
#endif
            LOAD_STEP(0, min(step + 2, steps - 1));
            MULTIPLY_STEP(1);
        }
        subtract_sums(PASS(c), row, column, sums);
        subtract_sums(PASS(c), row + 32, column, sums + 2);
    }
}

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

#ifndef QUADS
#define QUADS 4
#endif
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

kernel THREADS(1) void post_signal(global long *signal, const long ticket)
{
    *signal = ticket;
}

#endif
