/* C -= A B in portable OpenCL C for GPUs. Operands are packed as [slab][inner][GPU_TILE], and pass through
 * local memory; a work-item keeps 8 x 8 sums. */
#if FAMILY_GPU

#define STAGE (GPU_TILE * GPU_DEPTH) /* reals of one operand in local memory at a time */

/* Neighbouring work-items take 4 of the inner dimension by 8 across, which suits either orientation. */
#define EACH_PACKED(across, p, at)                                                                           \
    for (long n = get_local_id(0), across, p, at; across = get_group_id(0) * GPU_TILE + n / 4 % GPU_TILE,    \
              p = get_group_id(1) * GPU_DEPTH + n / (4 * GPU_TILE) * 4 + n % 4,                              \
              at = (get_group_id(0) * depth + p) * GPU_TILE + across % GPU_TILE, n < STAGE;                  \
         n += GROUP_THREADS)

kernel THREADS(GROUP_THREADS) void pack_left(MATRIX(a), ROW_MAP(map), const long rows,
                                             global real *restrict packed, const long depth)
{
    EACH_PACKED (i, p, at)
        packed[at] = i < rows ? left_entry(PASS(a), MAPPED(map, i), p) : 0;
}

kernel THREADS(GROUP_THREADS) void pack_right(MATRIX(b), global real *restrict packed, const long depth,
                                              global int *unused_counter)
{
    EACH_PACKED (j, p, at)
        packed[at] = j < REAL_COLUMNS(b) ? right_entry(PASS(b), p, j) : 0;
}

kernel THREADS(GROUP_THREADS) void multiply_packed(global const real2 *restrict packed_a,
                                                   global const real2 *restrict packed_b, const long depth,
                                                   MATRIX(c), ROW_MAP(map), const long is_upper,
                                                   const long first_column)
{
    enum { PAIRS = STAGE / 2, LOADS = PAIRS / GROUP_THREADS };
    local real2 left[PAIRS], right[PAIRS];
    const long row = get_group_id(0) * GPU_TILE, column = first_column + get_group_id(1) * GPU_TILE;
    const int stages = column + GPU_TILE > FIRST_NEEDED(map, is_upper, row) ? depth / GPU_DEPTH : 0;
    /* 32 neighbours cover 4 x 8 pairs, so that they share most of what they read. */
    const int me = get_local_id(0), y = me / 64 * 4 + me / 8 % 4, x = me / 32 % 2 * 8 + me % 8;
    packed_a += row * depth / 2 + me;
    packed_b += column * depth / 2 + me;

    real sums[8][8];
    real2 next_left[LOADS], next_right[LOADS];
    EACH (i, 8)
        EACH (j, 8)
            sums[i][j] = 0;
    EACH (n, LOADS)
        next_left[n] = packed_a[n * GROUP_THREADS], next_right[n] = packed_b[n * GROUP_THREADS];

    for (int stage = 0; stage < stages; stage++) {
        EACH (n, LOADS)
            left[me + n * GROUP_THREADS] = next_left[n], right[me + n * GROUP_THREADS] = next_right[n];
        barrier(CLK_LOCAL_MEM_FENCE);
        const int next = min(stage + 1, stages - 1) * PAIRS;
        EACH (n, LOADS) {
            next_left[n] = packed_a[next + n * GROUP_THREADS];
            next_right[n] = packed_b[next + n * GROUP_THREADS];
        }
        EACH (p, GPU_DEPTH) {
            real2 u[4], v[4];
            EACH (i, 4)
                u[i] = left[p * GPU_TILE / 2 + 16 * i + y], v[i] = right[p * GPU_TILE / 2 + 16 * i + x];
            EACH (i, 8)
                EACH (j, 8)
                    sums[i][j] =
                        fma(i % 2 ? u[i / 2].y : u[i / 2].x, j % 2 ? v[j / 2].y : v[j / 2].x, sums[i][j]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const long columns_left = stages ? REAL_COLUMNS(c) - column - 2 * x : 0;
    EACH (i, 8) {
        const long out_row = row + i / 2 * 32 + 2 * y + i % 2;
        if (out_row >= c_shape.rows)
            continue;
        global real *out = REAL_ROW(c, out_row) + column + 2 * x;
        EACH (j, 8)
            if (j / 2 * 32 + j % 2 < columns_left)
                sums[i][j] = out[j / 2 * 32 + j % 2] - sums[i][j];
        EACH (j, 8)
            if (j / 2 * 32 + j % 2 < columns_left)
                out[j / 2 * 32 + j % 2] = sums[i][j];
    }
}

#endif
