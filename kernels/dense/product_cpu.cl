/* C -= A B for CPUs. Operands are packed as [slab][inner][width], and a work-item walks a tile of C with
 * one micro-kernel whose CPU_ROWS x VECTORS sums stay in vector registers. */
#if FAMILY_CPU

#define LANES (VECTOR_BYTES / (IS_DOUBLE ? 8 : 4))
#define VECTORS CPU_VECTORS(VECTOR_BYTES)
#define WIDTH (VECTORS * LANES)
typedef real vector __attribute__((ext_vector_type(LANES)));
typedef real loose_vector __attribute__((ext_vector_type(LANES), aligned(sizeof(real))));

kernel THREADS(1) void pack_left(MATRIX(a), ROW_MAP(map), const long rows, global real *restrict packed,
                                 const long depth)
{
    const long first = get_group_id(0) * CPU_ROWS;
    long sources[CPU_ROWS];
    EACH (i, CPU_ROWS)
        sources[i] = MAPPED(map, min(first + i, rows - 1));
    packed += first * depth;
    for (long p = 0; p < depth; p++)
        EACH (i, CPU_ROWS)
            packed[p * CPU_ROWS + i] = left_entry(PASS(a), sources[i], p);
}

kernel THREADS(1) void pack_right(MATRIX(b), global real *restrict packed, const long depth,
                                  global int *unused_counter)
{
    const long first = get_group_id(0) * WIDTH;
    const bool is_plain = !IS_COMPLEX && b_shape.column_stride == 1 && first + WIDTH <= REAL_COLUMNS(b);
    packed += first * depth;
    for (long p = 0; p < depth; p++, packed += WIDTH) {
        if (is_plain) {
            EACH (v, VECTORS)
                ((global vector *)packed)[v] = ((global const loose_vector *)&AT(b, p, first))[v];
        } else {
            for (int j = 0; j < WIDTH; j++)
                packed[j] = first + j < REAL_COLUMNS(b) ? right_entry(PASS(b), p, first + j) : 0;
        }
    }
}

INLINE void multiply_slabs(global const real *a, global const vector *b, long depth, global real *out,
                           long stride, int rows, int columns)
{
    vector sums[CPU_ROWS][VECTORS];
    EACH (i, CPU_ROWS)
        EACH (v, VECTORS)
            sums[i][v] = 0;
#pragma unroll 4
    for (long p = 0; p < depth; p++, a += CPU_ROWS, b += VECTORS)
        EACH (i, CPU_ROWS)
            EACH (v, VECTORS)
                sums[i][v] = fma((vector)a[i], b[v], sums[i][v]);

    if (rows == CPU_ROWS && columns == WIDTH) {
        EACH (i, CPU_ROWS)
            EACH (v, VECTORS)
                ((global loose_vector *)(out + i * stride))[v] -= sums[i][v];
        return;
    }
    /* A separate array, so that the sums are never indexed by a variable. */
    vector spilled[CPU_ROWS][VECTORS];
    EACH (i, CPU_ROWS)
        EACH (v, VECTORS)
            spilled[i][v] = sums[i][v];
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            out[i * stride + j] -= ((const real *)spilled[i])[j];
}

kernel THREADS(1) void multiply_packed(global const real *restrict packed_a,
                                       global const real *restrict packed_b, const long depth, MATRIX(c),
                                       ROW_MAP(map), const long is_upper)
{
    const long top = get_group_id(0) * CPU_TILE_ROWS, bottom = min(c_shape.rows, top + CPU_TILE_ROWS);
    const long left = get_group_id(1) * CPU_TILE_COLUMNS,
               right = min(REAL_COLUMNS(c), left + CPU_TILE_COLUMNS);
    for (long i = top; i < bottom; i += CPU_ROWS)
        for (long j = max(left, FIRST_NEEDED(map, is_upper, i) / WIDTH * WIDTH); j < right; j += WIDTH)
            multiply_slabs(packed_a + i * depth, (global const vector *)(packed_b + j * depth), depth,
                           REAL_ROW(c, i) + j, PARTS * c_shape.row_stride, min(bottom - i, (long)CPU_ROWS),
                           min(right - j, (long)WIDTH));
}

#endif
