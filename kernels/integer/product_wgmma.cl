/* The integer product on compute capability 9.0. One resident work-group to a multiprocessor takes tiles of
 * 128 x 256. One warp feeds a ring of operands; two sets of four multiply 64 rows each, and stash the
 * residues; and three warps subtract the tile before from C, so that the tensor cores never wait for that. */
#if FAMILY_TENSOR

#define TILES ((TileOrder){INTEGER_SLAB, INTEGER_WGMMA_COLUMNS, 8})

enum {
    STAGES = 4,
    SLAB_BYTES = INTEGER_SLAB * INTEGER_DEPTH, /* in a stage */
    SLOT_BYTES = 3 * SLAB_BYTES,
    MULTIPLYING_WARPS = 8,
    SUBTRACTING_WARPS = 3,
    ROW_STRIPS = INTEGER_WGMMA_COLUMNS / 16,
    TILE_STRIPS = INTEGER_SLAB * ROW_STRIPS,
    STRIP_STEP = 2 * ROW_STRIPS
};

/* A group's turn n uses slot n % STAGES, and its tile n uses half n % 2 of its stash. */
typedef struct {
    ulong filled[STAGES], emptied[STAGES], stashed[2], subtracted[2]; /* gates */
    int2 tiles[4];
} Ring;

/* A warp arrives, having done what the gate stands for. */
INLINE void gate_arrive(local ulong *gate)
{
    warp_meet();
    if (get_local_id(0) % 32 == 0)
        __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(LOCAL_ADDRESS(gate)) : "memory");
}

/* Of rows of 128 bytes with the 128-byte swizzle, in groups of eight. */
INLINE ulong descriptor(uint address)
{
    return (address & 0x3ffff) >> 4 | 1UL << 16 | 64UL << 32 | 1UL << 62;
}

/* The compiler cannot target sm_90a, so it sees these instructions as comments: see device/program.c. */
#define SM_90A "//sm_90a "
#define TEN_NAMES(t)                                                                                         \
    "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define FOUR_SUMS(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define SIXTEEN_SUMS(i) FOUR_SUMS(i), FOUR_SUMS(i + 4), FOUR_SUMS(i + 8), FOUR_SUMS(i + 12)
#define HALF_THE_SUMS(i) SIXTEEN_SUMS(i), SIXTEEN_SUMS(i + 16), SIXTEEN_SUMS(i + 32), SIXTEEN_SUMS(i + 48)
#define ALL_SUMS HALF_THE_SUMS(0), HALF_THE_SUMS(64)

/* clang-format off */
#define MULTIPLY(left, right, adds)                                                                          \
    __asm__ volatile(SM_90A "{ .reg .pred p; setp.ne.b32 p, %130, 0;"                                        \
                     "wgmma.mma_async.sync.aligned.m64n256k32.s32.u8.u8 {"                                   \
                     TEN_NAMES() TEN_NAMES(1) TEN_NAMES(2) TEN_NAMES(3) TEN_NAMES(4) TEN_NAMES(5)            \
                     TEN_NAMES(6) TEN_NAMES(7) TEN_NAMES(8) TEN_NAMES(9) TEN_NAMES(10) TEN_NAMES(11)         \
                     "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, p; }\n"                          \
                     : ALL_SUMS : "l"(left), "l"(right), "r"(adds))
/* clang-format on */

/* For one work-item. The others learn of a tile, or that none is left, with its first stage. Of each modulus,
 * only the last `stages` count. */
INLINE void feed_tile(local Ring *ring, local uchar *slots, uint turn, global const uint4 *packed_a,
                      global const uint4 *packed_b, int depth, int stages, int2 tile)
{
    const int skipped = (depth / INTEGER_DEPTH - stages) * (SLAB_BYTES / 16);
    global const uint4 *left = packed_a + slab_start(depth, tile.x);
    global const uint4 *right = packed_b + slab_start(depth, 2 * tile.y);
    const long apart = slab_start(depth, 1);
    for (int step = 0, stage = 0; step < MODULI * stages;
         step++, turn++, stage = stage + 1 < stages ? stage + 1 : 0) {
        if (stage == 0)
            left += skipped, right += skipped;
        local uchar *slot = slots + turn % STAGES * SLOT_BYTES;
        local ulong *gate = &ring->filled[turn % STAGES];
        gate_wait(&ring->emptied[turn % STAGES], turn / STAGES - 1);
        gate_announce(gate, tile.x == NO_TILE ? 0 : SLOT_BYTES);
        if (tile.x == NO_TILE)
            return;
        start_fetch(slot, left, SLAB_BYTES, gate);
        start_fetch(slot + SLAB_BYTES, right, SLAB_BYTES, gate);
        start_fetch(slot + 2 * SLAB_BYTES, right + apart, SLAB_BYTES, gate);
        left += SLAB_BYTES / 16, right += SLAB_BYTES / 16;
    }
}

/* Lane 4 g + h of a warp holds its rows g and g + 8, at columns 8 j + 2 h and the next. */
INLINE void stash_residues(global uint4 *stash, const uint sums[128], int q)
{
    const Modulus modulus = moduli[q];
    EACH (lower, 2)
        EACH (quarter, 4) {
            uint strip[16];
            EACH (e, 16)
                strip[e] = sums[e / 2 * 16 + quarter * 4 + lower * 2 + e % 2];
            store_streaming(stash + q * TILE_STRIPS + lower * 8 * ROW_STRIPS + quarter * 4,
                            reduce_strip(strip, modulus));
        }
}

INLINE void multiply_tiles(local Ring *ring, uint slots, int stages, global uint4 *stash)
{
    const int t = get_local_id(0);
    stash += (t / 32 * 16 + t % 32 / 4) * ROW_STRIPS + t % 4;
    uint sums[128];
    EACH (i, 128)
        sums[i] = 0;
    for (uint turn = 0, taken = 0;; taken++) {
        gate_wait(&ring->subtracted[taken % 2], taken / 2 - 1);
        gate_wait(&ring->filled[turn % STAGES], turn / STAGES);
        if (ring->tiles[taken % 4].x == NO_TILE) {
            gate_arrive(&ring->stashed[taken % 2]);
            return;
        }
        ROLLED
        for (int q = 0; q < MODULI; q++) {
            ROLLED
            for (int stage = 0; stage < stages; stage++, turn++) {
                const uint slot = slots + turn % STAGES * SLOT_BYTES;
                const ulong left = descriptor(slot + t / 128 * (SLAB_BYTES / 2));
                const ulong right = descriptor(slot + SLAB_BYTES);
                gate_wait(&ring->filled[turn % STAGES], turn / STAGES);
                __asm__ volatile(SM_90A "wgmma.fence.sync.aligned;\n" ::: "memory");
                EACH (i, INTEGER_DEPTH / 32)
                    MULTIPLY(left + 2 * i, right + 2 * i, stage + i);
                __asm__ volatile(SM_90A
                                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;\n" ::
                                     : "memory");
                if (stage > 0)
                    gate_arrive(&ring->emptied[(turn - 1) % STAGES]);
            }
            __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned 0;\n" : ALL_SUMS::"memory");
            gate_arrive(&ring->emptied[(turn - 1) % STAGES]);
            stash_residues(stash + taken % 2 * MODULI * TILE_STRIPS, sums, q);
        }
        gate_arrive(&ring->stashed[taken % 2]);
    }
}

INLINE void subtract_tile(global const uint4 *stash, global const uint4 *packed_a,
                          global const uint4 *packed_b, int depth, MATRIX(c), int2 tile)
{
    enum { ROWS_AT_ONCE = SUBTRACTING_WARPS * 32 / ROW_STRIPS };
    const int t = get_local_id(0) - MULTIPLYING_WARPS * 32, across = t % ROW_STRIPS;
    const int top = tile.x * INTEGER_SLAB, left = tile.y * INTEGER_WGMMA_COLUMNS;
    const int rows = min(INTEGER_SLAB, (int)c_shape.rows - top);
    int exponents[16];
    read_exponents(exponents, packed_b, depth, left + 2 * across, STRIP_STEP);
    ROLLED
    for (int i = t / ROW_STRIPS; i < rows; i += ROWS_AT_ONCE) {
        uint4 residues[MODULI];
        EACH (q, MODULI)
            residues[q] = load_streaming(stash + q * TILE_STRIPS + i * ROW_STRIPS + across);
        const int exponent = *vector_exponent(packed_a, depth, top + i);
        subtract_strip(PASS(c), top + i, left + 2 * across, STRIP_STEP, residues, exponent, exponents);
    }
}

kernel THREADS(INTEGER_WGMMA_THREADS) void multiply_residues(PACKED_PRODUCT)
{
    packed_a += slab_start(depth, first_a), packed_b += slab_start(depth, first_b);
    local uchar space[STAGES * SLOT_BYTES + 1024];
    local Ring ring;
    local uchar *slots = space + (-LOCAL_ADDRESS(space) & 1023); /* the swizzle repeats from there */
    const int warp = get_local_id(0) / 32, stages = depth / INTEGER_DEPTH - zeros / INTEGER_DEPTH;
    stash += get_group_id(0) * 2 * MODULI * TILE_STRIPS;
    if (get_local_id(0) == 0) {
        EACH (slot, STAGES)
            gate_create(&ring.filled[slot], 1), gate_create(&ring.emptied[slot], MULTIPLYING_WARPS);
        EACH (i, 2)
            gate_create(&ring.stashed[i], MULTIPLYING_WARPS),
                gate_create(&ring.subtracted[i], SUBTRACTING_WARPS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (warp < MULTIPLYING_WARPS) {
        multiply_tiles(&ring, LOCAL_ADDRESS(slots), stages, stash);
    } else if (warp < MULTIPLYING_WARPS + SUBTRACTING_WARPS) {
        for (uint taken = 0;; taken++) {
            gate_wait(&ring.stashed[taken % 2], taken / 2);
            const int2 tile = ring.tiles[taken % 4];
            if (tile.x == NO_TILE)
                break;
            subtract_tile(stash + taken % 2 * MODULI * TILE_STRIPS, packed_a, packed_b, depth, PASS(c), tile);
            gate_arrive(&ring.subtracted[taken % 2]);
        }
    } else if (get_local_id(0) % 32 == 0) {
        int2 tile = 0;
        for (uint taken = 0; tile.x != NO_TILE; taken++) {
            const int number = ticket && *signal == ticket ? INT_MAX : atomic_inc(counter);
            ring.tiles[taken % 4] = tile =
                take_tile(TILES, c_shape, PASS_MAP(map), is_upper, counter, number);
            feed_tile(&ring, slots, taken * MODULI * stages, packed_a, packed_b, depth, stages, tile);
        }
    }
}

#endif
