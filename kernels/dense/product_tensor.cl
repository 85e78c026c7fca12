/* C -= A B on the FP64 tensor cores of compute capability 9.0. Single precision is widened on the way in
 * and rounded once on the way out.
 *
 * One resident work-group to a multiprocessor takes 128 x 128 tiles from a counter. The copy engine keeps a
 * ring of packed operands in local memory, and each of 8 warps multiplies its 64 x 32 part from there. */
#if FAMILY_TENSOR

#define STEP 256                 /* double2 in a slab, for 8 of the inner dimension */
#define STEPS (TENSOR_DEPTH / 8) /* in a stage */
#define STAGES 3                 /* in the ring; a product has at least two more */
#define TILES ((TileOrder){TENSOR_TILE, TENSOR_TILE, 12})

/* Packed as the lanes consume it: [tile][inner / 8][2 slabs][8 fragments][32 lanes] of double2. */
INLINE long packed_place(long depth, int step)
{
    const long slab = get_group_id(0), steps_before = get_group_id(1) * STEPS + step;
    return ((slab / 2 * (depth / 8) + steps_before) * 2 + slab % 2) * STEP + get_local_id(0);
}

kernel THREADS(STEP) void pack_left(MATRIX(a), ROW_MAP(map), const long rows, global double2 *restrict packed,
                                    const long depth)
{
    const int lane = get_local_id(0) % 32, fragment = get_local_id(0) / 32;
    const long i = get_group_id(0) * TENSOR_SLAB + fragment / 2 * 16 + lane / 4;
    const long upper = MAPPED(map, min(i, rows - 1)), lower = MAPPED(map, min(i + 8, rows - 1));
    double2 pairs[STEPS];
    EACH (step, STEPS) {
        const long p = get_group_id(1) * TENSOR_DEPTH + step * 8 + fragment % 2 * 4 + lane % 4;
        pairs[step] = (double2)(left_entry(PASS(a), upper, p), left_entry(PASS(a), lower, p));
    }
    EACH (step, STEPS)
        packed[packed_place(depth, step)] = pairs[step];
}

kernel THREADS(STEP) void pack_right(MATRIX(b), global double2 *restrict packed, const long depth,
                                     global int *counter)
{
    const long j = min((long)(get_group_id(0) * TENSOR_SLAB + get_local_id(0) / 4), REAL_COLUMNS(b) - 1);
    double2 pairs[STEPS];
    EACH (step, STEPS) {
        const long p = get_group_id(1) * TENSOR_DEPTH + step * 8 + get_local_id(0) % 4;
        pairs[step] = (double2)(right_entry(PASS(b), p, j), right_entry(PASS(b), p + 4, j));
    }
    EACH (step, STEPS)
        packed[packed_place(depth, step)] = pairs[step];
    if (get_global_id(0) == 0 && get_global_id(1) == 0)
        *counter = 0;
}

/* Turn n of a group uses slot n % STAGES. */
typedef struct {
    double2 operands[STAGES][2][STEPS][2][STEP];
    ulong filled[STAGES], emptied[STAGES]; /* gates */
    int2 tiles[2];                         /* the one under way, and the next */
} Ring;

typedef struct {
    global const double2 *left, *right;
    int stages;
} Operands;

/* For one work-item, once the slot is free. */
INLINE void feed(local Ring *ring, uint turn, Operands packed, int2 tile, int stage)
{
    enum { PAIRS = STEPS * 2 * STEP, BYTES = PAIRS * sizeof(double2) };
    local ulong *gate = &ring->filled[turn % STAGES];
    gate_announce(gate, 2 * BYTES);
    start_fetch(ring->operands[turn % STAGES][0],
                packed.left + (long)(tile.x * packed.stages + stage) * PAIRS, BYTES, gate);
    start_fetch(ring->operands[turn % STAGES][1],
                packed.right + (long)(tile.y * packed.stages + stage) * PAIRS, BYTES, gate);
}

/* For one warp: refills the slot of the turn before, from this tile or the next. */
INLINE void feed_ahead(local Ring *ring, uint turn, Operands packed, uint taken, int stage)
{
    const uint ahead = turn + STAGES - 1;
    const bool is_next = stage + STAGES - 1 >= packed.stages;
    gate_wait(&ring->emptied[ahead % STAGES], ahead / STAGES - 1);
    const int2 tile = ring->tiles[(taken + is_next) % 2];
    if (get_local_id(0) % 32 == 0 && tile.x != NO_TILE)
        feed(ring, ahead, packed, tile, stage + STAGES - 1 - is_next * packed.stages);
    warp_meet();
}

INLINE void multiply_step(double sums[4][4][4], local const Ring *ring, int slot, int step)
{
    const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
    local const double2 *left = ring->operands[slot][0][step][warp / 4] + lane;
    local const double2 *right = ring->operands[slot][1][step][warp % 4 / 2] + warp % 2 * 128 + lane;
    double2 b[4];
    EACH (j, 4)
        b[j] = right[32 * j];
    EACH (i, 4) {
        const double2 low = left[64 * i], high = left[64 * i + 32];
        EACH (j, 4)
            MMA(sums[i][j], low, high, b[j]);
    }
}

/* With a ticket, the groups take no more tiles once `signal` shows it. */
kernel THREADS(GROUP_THREADS) void multiply_packed(global const double2 *restrict packed_a,
                                                   global const double2 *restrict packed_b, const long depth,
                                                   MATRIX(c), ROW_MAP(map), const long is_upper,
                                                   global int *counter, volatile global const int *signal,
                                                   const long ticket)
{
    local Ring ring __attribute__((aligned(128)));
    const int warp = get_local_id(0) / 32, stages = depth / TENSOR_DEPTH;
    const Operands packed = {packed_a, packed_b, stages};
    if (get_local_id(0) == 0) {
        EACH (slot, STAGES)
            gate_create(&ring.filled[slot], 1), gate_create(&ring.emptied[slot], GROUP_THREADS / 32);
        ring.tiles[0] = take_tile(TILES, c_shape, PASS_MAP(map), is_upper, counter, atomic_inc(counter));
        for (int stage = 0; stage < STAGES - 1 && ring.tiles[0].x != NO_TILE; stage++)
            feed(&ring, stage, packed, ring.tiles[0], stage);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Two warps share a tensor core. Half a stage apart, each fills the other's pauses. */
    if (warp >= 4 && ring.tiles[0].x != NO_TILE) {
        gate_wait(&ring.filled[0], 0);
        __asm__ volatile("nanosleep.u32 1000;");
    }

    int number = 0, posted = 0;
    for (uint turn = 0, taken = 0; ring.tiles[taken % 2].x != NO_TILE; taken++) {
        const int row = ring.tiles[taken % 2].x * TENSOR_TILE + warp / 4 * 64;
        const int column = ring.tiles[taken % 2].y * TENSOR_TILE + warp % 4 * 32;
        double sums[4][4][4];
        EACH (i, 4)
            EACH (j, 4)
                EACH (s, 4)
                    sums[i][j][s] = 0;

        ROLLED
        for (int stage = 0; stage < stages; stage++, turn++) {
            /* The signal, the counter and the next tile are each taken a stage before they are needed. */
            if (get_local_id(0) == 0 && stage == stages - STAGES - 3 && ticket)
                posted = *signal;
            if (get_local_id(0) == 0 && stage == stages - STAGES - 2)
                number = ticket && posted == ticket ? INT_MAX : count_up(counter);
            if (get_local_id(0) == 0 && stage == stages - STAGES - 1)
                ring.tiles[(taken + 1) % 2] =
                    take_tile(TILES, c_shape, PASS_MAP(map), is_upper, counter, number);
            warp_meet();
            if (stage == stages - 2)
                prefetch_sums(PASS(c), row, column, 64);

            gate_wait(&ring.filled[turn % STAGES], turn / STAGES);
            EACH (step, STEPS) {
                multiply_step(sums, &ring, turn % STAGES, step);
                /* Feeding costs a warp a fifth of a stage, so the trailing four take it in turns. */
                if (step == 0 && warp == 4 + turn % 4)
                    feed_ahead(&ring, turn, packed, taken, stage);
            }
            gate_leave(&ring.emptied[turn % STAGES]);
        }
        subtract_sums(PASS(c), row, column, sums);
        subtract_sums(PASS(c), row + 32, column, sums + 2);
    }
}

#endif
