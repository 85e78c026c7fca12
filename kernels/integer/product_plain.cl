/* The integer product in portable OpenCL C, a strip at a time. It is there to be right, not fast. */
#if !HAS_PTX

INLINE uint dot_vectors(global const uint4 *left, global const uint4 *right, int depth)
{
    uint16 sums = 0;
    for (int chunk = 0; chunk < depth / 16; chunk++)
        sums += convert_uint16(convert_ushort16(as_uchar16(left[chunk_place(0, chunk)])) *
                               convert_ushort16(as_uchar16(right[chunk_place(0, chunk)])));
    const uint8 eight = sums.lo + sums.hi;
    const uint4 four = eight.lo + eight.hi;
    return four.x + four.y + four.z + four.w;
}

kernel THREADS(PLAIN_THREADS) void multiply_residues(PACKED_PRODUCT)
{
    packed_a += slab_start(depth, first_a), packed_b += slab_start(depth, first_b);
    enum { STRIPS = INTEGER_SLAB / 16 };
    for (int t = get_local_id(0); t < INTEGER_PLAIN_ROWS * STRIPS; t += PLAIN_THREADS) {
        const int row = get_group_id(0) * INTEGER_PLAIN_ROWS + t % INTEGER_PLAIN_ROWS;
        const int column = get_group_id(1) * INTEGER_SLAB + t / INTEGER_PLAIN_ROWS * 16;
        if (row >= c_shape.rows || column >= REAL_COLUMNS(c) ||
            column + 16 <= FIRST_NEEDED(map, is_upper, row))
            continue;
        global const uint4 *left = packed_a + slab_start(depth, row / INTEGER_SLAB) + row % INTEGER_SLAB;
        global const uint4 *right = packed_b + slab_start(depth, get_group_id(1)) + column % INTEGER_SLAB;
        uint4 residues[MODULI];
        ROLLED
        for (int q = 0; q < MODULI; q++, left += modulus_size(depth), right += modulus_size(depth)) {
            uint sums[16];
            ROLLED
            for (int e = 0; e < 16; e++)
                sums[e] = column + e < REAL_COLUMNS(c) ? dot_vectors(left, right + e, depth) : 0;
            residues[q] = reduce_strip(sums, moduli[q]);
        }
        int exponents[16];
        EACH (e, 16)
            exponents[e] = column + e < REAL_COLUMNS(c) ? *vector_exponent(packed_b, depth, column + e) : 0;
        subtract_strip(PASS(c), row, column, 2, residues, *vector_exponent(packed_a, depth, row), exponents);
    }
}

#endif
