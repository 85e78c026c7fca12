/* The product of local/hermitian/narrow.h on the FP64 tensor cores. It reads A once, from where it lies, and
 * so forms the transpose: two neighbours in a row of A are then a lane's part of the second operand.
 *
 * A warp takes 32 rows. Each lane copies to local memory the very entries of A that it will multiply. */
#if FAMILY_TENSOR

#define STAGES 5
#define CHUNKS (IS_DOUBLE ? 2 : 1) /* of 16 bytes, that a lane has of a row in a stage */
#define CHUNK_REALS (4 / CHUNKS)
#define PACKED_PAIRS (NARROW_DEPTH * BAND_REALS / 2) /* in a stage */

/* As the lanes consume it: [stage][2 steps][4 tiles][2 halves][32 lanes]. */
kernel THREADS(GROUP_THREADS) void pack_narrow(MATRIX(b), global double2 *restrict packed)
{
    const int t = LOCAL_ID % 4, is_high = LOCAL_ID / 32 % 2, column = LOCAL_ID / 64 * 16 + LOCAL_ID % 32 / 4;
    EACH (step, 2) {
        const long p =
            get_group_id(0) * NARROW_DEPTH + (IS_DOUBLE ? 8 * step + 2 * t : 4 * t + 2 * step) + is_high;
        packed[get_group_id(0) * PACKED_PAIRS + step * GROUP_THREADS + LOCAL_ID] =
            (double2)(column < REAL_COLUMNS(b) ? right_entry(PASS(b), p, column) : 0,
                      column + 8 < REAL_COLUMNS(b) ? right_entry(PASS(b), p, column + 8) : 0);
    }
}

typedef struct {
    real2 a[4][CHUNKS][GROUP_THREADS][CHUNK_REALS / 2];
    double2 b[PACKED_PAIRS];
} Stage;

/* Zeros stand after so many bytes. */
INLINE void start_chunk(local void *to, global const void *from, int bytes)
{
    __asm__ volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(LOCAL_ADDRESS(to)),
                     "l"(from), "r"(bytes)
                     : "memory");
}

typedef struct {
    global const real *rows[4];
    global const double2 *packed;
    int remaining; /* reals in the slice */
} Feed;

INLINE void start_stage(local Stage *stage, Feed *feed)
{
    if (feed->remaining > 0) {
        EACH (n, CHUNKS) {
            const int count = clamp(feed->remaining - 8 * n - LOCAL_ID % 4 * CHUNK_REALS, 0, CHUNK_REALS);
            EACH (j, 4)
                start_chunk(stage->a[j][n][LOCAL_ID], feed->rows[j] + 8 * n, count * (int)sizeof(real));
        }
        EACH (n, 2)
            start_chunk(stage->b + n * GROUP_THREADS + LOCAL_ID, feed->packed + n * GROUP_THREADS, 16);
    }
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
    EACH (j, 4)
        feed->rows[j] += NARROW_DEPTH;
    feed->packed += PACKED_PAIRS;
    feed->remaining -= NARROW_DEPTH;
}

INLINE void multiply_stage(double sums[4][4][4], local const Stage *stage, int step)
{
    double2 rows[4];
    EACH (j, 4)
        rows[j] = convert_double2(stage->a[j][step % CHUNKS][LOCAL_ID][step / CHUNKS]);
    EACH (i, 4) {
        local const double2 *pairs = stage->b + step * GROUP_THREADS + i * 64 + LOCAL_ID % 32;
        const double2 low = pairs[0], high = pairs[32];
        EACH (j, 4)
            MMA(sums[i][j], low, high, rows[j]);
    }
}

/* Each slice of the inner dimension has its own rows of `partial`. */
kernel THREADS(GROUP_THREADS) void multiply_narrow(MATRIX(a), global const double2 *restrict packed,
                                                   const long slice_depth, global real *restrict partial)
{
    local Stage ring[STAGES] __attribute__((aligned(128)));
    const int g = LOCAL_ID % 32 / 4, t = LOCAL_ID % 4;
    const long top = get_group_id(0) * NARROW_ROWS + LOCAL_ID / 32 * 32,
               start = get_group_id(1) * slice_depth;
    const int depth = min(slice_depth, REAL_COLUMNS(a) - start);
    Feed feed = {.packed = packed + start / NARROW_DEPTH * PACKED_PAIRS + LOCAL_ID, .remaining = depth};
    EACH (j, 4)
        feed.rows[j] = REAL_ROW(a, min(top + 8 * j + g, a_shape.rows - 1)) + start + t * CHUNK_REALS;
    EACH (slot, STAGES - 1)
        start_stage(ring + slot, &feed);

    double sums[4][4][4];
    EACH (i, 4)
        EACH (j, 4)
            EACH (s, 4)
                sums[i][j][s] = 0;
    ROLLED
    for (int done = 0, slot = 0, vacant = STAGES - 1; done < depth; done += NARROW_DEPTH) {
        __asm__ volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply_stage(sums, ring + slot, 0);
        start_stage(ring + vacant, &feed);
        multiply_stage(sums, ring + slot, 1);
        vacant = slot;
        slot = slot == STAGES - 1 ? 0 : slot + 1;
    }

    global real *out = partial + (get_group_id(1) * a_shape.rows + top + 2 * t) * BAND_REALS + g;
    EACH (j, 4)
        EACH (s, 4)
            if (top + 8 * j + 2 * t + s % 2 < a_shape.rows)
                EACH (i, 4)
                    out[(8 * j + s % 2) * BAND_REALS + 16 * i + s / 2 * 8] = sums[i][j][s];
}

kernel THREADS(GROUP_THREADS) void add_narrow(global const real *restrict partial, const long slices,
                                              MATRIX(c), const long subtracts)
{
    const long at = get_global_id(0), row = at / BAND_REALS, column = at % BAND_REALS;
    if (row >= c_shape.rows || column >= REAL_COLUMNS(c))
        return;
    const real old = subtracts ? REAL_ROW(c, row)[column] : 0;
    double sum = 0;
    for (int done = 0; done < slices; done += 8) {
        real terms[8];
        EACH (n, 8)
            terms[n] = done + n < slices ? partial[(done + n) * c_shape.rows * BAND_REALS + at] : 0;
        EACH (n, 8)
            sum += terms[n];
    }
    REAL_ROW(c, row)[column] = subtracts ? old - sum : sum;
}

#endif
