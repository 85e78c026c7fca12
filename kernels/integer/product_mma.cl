/* The integer product on NVIDIA cards from compute capability 8.0. A work-group takes tiles of 128 x 128, and
 * each of its four warps multiplies 64 x 64. Two groups share a multiprocessor, so that one multiplies while
 * the other subtracts from C. No group waits for another, and local memory stays under 48 KiB. */
#if FAMILY_MMA

#define TILES ((TileOrder){INTEGER_SLAB, INTEGER_SLAB, 16})

/* A step is 32 of the inner dimension. */
enum { SLOTS = 5, STEP_CHUNKS = 2 * INTEGER_SLAB, SLOT_BYTES = 2 * 16 * STEP_CHUNKS, STRIP_STEP = 8 };

typedef struct {
    uint left[4][4], right[4][4]; /* 16 vectors each */
} Fragments;

INLINE void start_chunk(uint to, global const uint4 *from)
{
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

/* The arguments are this work-item's first chunks. A step past the last is counted, but fetches nothing. */
INLINE void start_step(uint slot, global const uint4 *left, global const uint4 *right, int step, int steps)
{
    if (step < steps)
        EACH (i, STEP_CHUNKS / INTEGER_MMA_THREADS) {
            const int at = i * INTEGER_MMA_THREADS;
            start_chunk(slot + 16 * at, left + (long)step * STEP_CHUNKS + at);
            start_chunk(slot + 16 * (STEP_CHUNKS + at), right + (long)step * STEP_CHUNKS + at);
        }
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

#define AWAIT_STEPS_BUT(newest)                                                                              \
    __asm__ volatile("cp.async.wait_group %0;" ::"n"(newest) : "memory");                                    \
    barrier(CLK_LOCAL_MEM_FENCE)

INLINE void load_vectors(uint to[4], uint from)
{
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(from)
                     : "memory");
}

INLINE void load_fragments(Fragments *to, uint slot)
{
    const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
    const uint left = chunk_place(warp / 2 * 64 + lane % 16, lane / 16);
    const uint right = STEP_CHUNKS + chunk_place(warp % 2 * 64 + lane / 16 * 8 + lane % 8, lane / 8 % 2);
    EACH (i, 4) {
        load_vectors(to->left[i], slot + 16 * (left + 16 * i));
        load_vectors(to->right[i], slot + 16 * (right + 16 * i));
    }
}

/* Lane 4 g + h holds the warp's rows g + 8 i, each as a strip from column 2 h. */
INLINE void multiply_fragments(uint sums[8][16], const Fragments *f)
{
    EACH (i, 4)
        EACH (j, 8)
            __asm__ volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
                             "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                             : "+r"(sums[2 * i][2 * j]), "+r"(sums[2 * i][2 * j + 1]),
                               "+r"(sums[2 * i + 1][2 * j]), "+r"(sums[2 * i + 1][2 * j + 1])
                             : "r"(f->left[i][0]), "r"(f->left[i][1]), "r"(f->left[i][2]), "r"(f->left[i][3]),
                               "r"(f->right[j / 2][j % 2 * 2]), "r"(f->right[j / 2][j % 2 * 2 + 1]));
}

/* The moduli follow each other in a slab, so the fetches run on from one to the next. */
INLINE void multiply_tile(uint ring, global const uint4 *left, global const uint4 *right, int depth,
                          global uint4 *stash)
{
    const int t = get_local_id(0), steps = MODULI * (depth / 32);
    EACH (i, SLOTS)
        start_step(ring + i * SLOT_BYTES + 16 * t, left + t, right + t, i, steps);
    Fragments fragments[2];
    AWAIT_STEPS_BUT(SLOTS - 1);
    load_fragments(&fragments[0], ring);

    uint slot = 0;
    ROLLED
    for (int q = 0, step = 0; q < MODULI; q++) {
        uint sums[8][16];
        EACH (i, 8)
            EACH (e, 16)
                sums[i][e] = 0;
        ROLLED
        for (; step < (q + 1) * (depth / 32); step += INTEGER_DEPTH / 32)
            EACH (i, INTEGER_DEPTH / 32) {
                const uint emptied = slot;
                slot = slot == (SLOTS - 1) * SLOT_BYTES ? 0 : slot + SLOT_BYTES;
                AWAIT_STEPS_BUT(SLOTS - 2); /* the next step is here, and all have read this one */
                load_fragments(&fragments[(i + 1) % 2], ring + slot);
                start_step(ring + emptied + 16 * t, left + t, right + t, step + i + SLOTS, steps);
                multiply_fragments(sums, &fragments[i % 2]);
            }
        EACH (i, 8)
            store_streaming(stash + (q * 8 + i) * INTEGER_MMA_THREADS, reduce_strip(sums[i], moduli[q]));
    }
}

/* A work-item reads back only the residues that it stashed. */
INLINE void subtract_tile(global const uint4 *stash, global const uint4 *packed_a,
                          global const uint4 *packed_b, int depth, MATRIX(c), int2 tile)
{
    const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
    const int top = tile.x * INTEGER_SLAB + warp / 2 * 64 + lane / 4;
    const int column = tile.y * INTEGER_SLAB + warp % 2 * 64 + lane % 4 * 2;
    int exponents[16];
    read_exponents(exponents, packed_b, depth, column, STRIP_STEP);
    ROLLED
    for (int i = 0; i < 8 && top + 8 * i < c_shape.rows; i++) {
        uint4 residues[MODULI];
        EACH (q, MODULI)
            residues[q] = load_streaming(stash + (q * 8 + i) * INTEGER_MMA_THREADS);
        subtract_strip(PASS(c), top + 8 * i, column, STRIP_STEP, residues,
                       *vector_exponent(packed_a, depth, top + 8 * i), exponents);
    }
}

kernel THREADS(INTEGER_MMA_THREADS) void multiply_residues(PACKED_PRODUCT)
{
    packed_a += slab_start(depth, first_a), packed_b += slab_start(depth, first_b);
    /* Less aligned, cp.async runs at half its rate. */
    local uint4 ring[SLOTS * SLOT_BYTES / 16] __attribute__((aligned(128)));
    local int2 taken;
    stash += get_group_id(0) * MODULI * 8 * INTEGER_MMA_THREADS + get_local_id(0);
    for (;;) {
        if (get_local_id(0) == 0)
            taken = take_tile(TILES, c_shape, PASS_MAP(map), is_upper, counter, atomic_inc(counter));
        barrier(CLK_LOCAL_MEM_FENCE);
        const int2 tile = taken;
        if (tile.x == NO_TILE)
            return;
        multiply_tile((uint)(size_t)ring, packed_a + slab_start(depth, tile.x),
                      packed_b + slab_start(depth, tile.y), depth, stash);
        subtract_tile(stash, packed_a, packed_b, depth, PASS(c), tile);
    }
}

#endif
