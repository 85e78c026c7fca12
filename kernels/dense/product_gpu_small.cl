/* C -= A B in portable OpenCL C for GPUs, without packing. */
#if FAMILY_GPU

/* For a C that would fill few of product_gpu.cl's tiles, or little of each: a work-item takes GPU_SMALL_ROWS
 * entries of one column. The same operations in the same order give the same bits. */
kernel THREADS(GPU_SMALL_THREADS) void multiply_in_place(MATRIX(a), MATRIX(b), MATRIX(c), ROW_MAP(map),
                                                         const long unused_is_upper)
{
    enum { ROWS = GPU_SMALL_ROWS };
    local real left[GPU_DEPTH][ROWS] __attribute__((aligned(16)));
    const int me = get_local_id(0), depth = b_shape.rows * PARTS;
    const long row = get_group_id(1) * ROWS, column = min((long)get_global_id(0), REAL_COLUMNS(c) - 1);
    const long source = MAPPED(map, min(row + me % ROWS, c_shape.rows - 1));
    real sums[ROWS];
    EACH (i, ROWS)
        sums[i] = 0;

    ROLLED
    for (int start = 0; start < depth; start += GPU_DEPTH) {
        real right[GPU_DEPTH];
        EACH (p, GPU_DEPTH)
            right[p] = right_entry(PASS(b), start + p, column);
        left[me / ROWS][me % ROWS] = left_entry(PASS(a), source, start + me / ROWS);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH (p, GPU_DEPTH)
            EACH (i, ROWS)
                sums[i] = fma(left[p][i], right[p], sums[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const long rows = get_global_id(0) == column ? c_shape.rows - row : 0;
    EACH (i, ROWS)
        if (i < rows)
            sums[i] = REAL_ROW(c, row + i)[column] - sums[i];
    EACH (i, ROWS)
        if (i < rows)
            REAL_ROW(c, row + i)[column] = sums[i];
}

#endif
