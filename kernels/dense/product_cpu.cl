/* C -= A B for CPUs. Operands are packed as [slab][inner][width], and a work-item walks a tile of C with
 * one micro-kernel whose CPU_ROWS x VECTORS sums stay in vector registers. */
#if FAMILY_CPU

#define ROWS_AHEAD 4 /* the rows of a matrix are too far apart for the processor's own prefetching */

INLINE void pack_slab_entries(MATRIX(a), const long *sources, long p, global real *packed)
{
    scalar entries[CPU_ROWS];
    EACH (i, CPU_ROWS)
        entries[i] = conjugate_if(a_shape.conjugated, a[sources[i] + p * a_shape.column_stride]);
    EACH (i, CPU_ROWS) {
        packed[p * PARTS * CPU_ROWS + i] = real_part(entries[i]);
        if (IS_COMPLEX)
            packed[(p * PARTS + 1) * CPU_ROWS + i] = imaginary_part(entries[i]);
    }
}

/* A work-item packs CPU_PACK_SLABS slabs, in the order in which A lies in memory. */
kernel THREADS(1) void pack_left(MATRIX(a), ROW_MAP(map), const long rows, global real *restrict packed,
                                 const long depth)
{
    const long first = get_group_id(0) * CPU_PACK_SLABS * CPU_ROWS;
    const int height = min(rows - first, (long)CPU_PACK_SLABS * CPU_ROWS);
    long sources[CPU_PACK_SLABS * CPU_ROWS];
    for (int i = 0; i < CPU_PACK_SLABS * CPU_ROWS; i++)
        sources[i] = a_shape.offset + MAPPED(map, min(first + i, rows - 1)) * a_shape.row_stride;
    packed += first * depth;
    if (a_shape.row_stride == 1) {
        for (long p = 0; p < a_shape.columns; p++) {
            prefetch_span(a + sources[0] + (p + ROWS_AHEAD) * a_shape.column_stride, height * sizeof(scalar));
#pragma clang loop vectorize(disable)
            for (int i = 0; i < height; i += CPU_ROWS)
                pack_slab_entries(PASS(a), sources + i, p, packed + i * depth);
        }
        return;
    }
    for (int i = 0; i < height; i += CPU_ROWS)
#pragma clang loop vectorize(disable)
        for (long p = 0; p < a_shape.columns; p++)
            pack_slab_entries(PASS(a), sources + i, p, packed + i * depth);
}

/* One row of B, over the width of a slab. If complex, it gives the real rows [re im] and [-im re]. */
INLINE void pack_whole_row(global const scalar *row, bool is_conjugated, global real *packed)
{
#if IS_COMPLEX
    EACH (j, WIDTH / 2) {
        const scalar entry = conjugate_if(is_conjugated, row[j]);
        ((global scalar *)packed)[j] = entry;
        ((global scalar *)(packed + WIDTH))[j] = make_scalar(-entry.y, entry.x);
    }
#else
    EACH (v, VECTORS)
        ((global vector *)packed)[v] = ((global const loose_vector *)row)[v];
#endif
}

/* The real columns from `left` to `right`, to the start of `packed`. */
INLINE void pack_columns(MATRIX(b), long left, long right, global real *packed, long depth)
{
    const long whole = b_shape.column_stride == 1 ? right / WIDTH * WIDTH : left;
    for (long row = 0; row < b_shape.rows; row++)
        for (long first = left; first < whole; first += WIDTH) {
            prefetch_span(&AT(b, row + ROWS_AHEAD, first / PARTS), WIDTH * sizeof(real));
            pack_whole_row(&AT(b, row, first / PARTS), b_shape.conjugated,
                           packed + (first - left) * depth + row * PARTS * WIDTH);
        }
    for (long first = whole; first < right; first += WIDTH)
        for (long p = 0; p < depth; p++)
#pragma clang loop vectorize(disable)
            for (int j = 0; j < WIDTH; j++)
                packed[(first - left) * depth + p * WIDTH + j] =
                    first + j < right ? right_entry(PASS(b), p, first + j) : 0;
}

kernel THREADS(1) void pack_right(MATRIX(b), global real *restrict packed, const long depth,
                                  global int *counter)
{
    if (get_group_id(0) == 0)
        *counter = 0;
    const long left = get_group_id(0) * CPU_PACK_SLABS * WIDTH;
    pack_columns(PASS(b), left, min(REAL_COLUMNS(b), left + CPU_PACK_SLABS * WIDTH), packed + left * depth,
                 depth);
}

/* Meanwhile it fetches `depth` words from `ahead` on: its share of the next slab of A. */
INLINE void multiply_slabs(global const real *a, global const long *ahead, global const vector *b, long depth,
                           global real *out, long stride, int rows, int columns)
{
    vector sums[CPU_ROWS][VECTORS];
    EACH (i, CPU_ROWS)
        EACH (v, VECTORS)
            sums[i][v] = 0;
    EACH (i, CPU_ROWS)
        prefetch_span(out + i * stride, WIDTH * sizeof(real));
#pragma unroll 4
    for (long p = 0; p < depth; p++, a += CPU_ROWS, b += VECTORS) {
        prefetch_span(ahead + p, 1);
        EACH (i, CPU_ROWS)
            EACH (v, VECTORS)
                sums[i][v] = fma((vector)a[i], b[v], sums[i][v]);
    }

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

/* The slab of C's rows from the i-th, across the tile whose columns begin at `left` and lie packed in
 * `strip`. */
INLINE void multiply_across(global const real *packed_a, global const real *strip, long depth, MATRIX(c),
                            ROW_MAP(map), long is_upper, long i, long left)
{
    const long right = min(REAL_COLUMNS(c), left + CPU_TILE_COLUMNS);
    for (long j = max(left, FIRST_NEEDED(map, is_upper, i) / WIDTH * WIDTH); j < right; j += WIDTH)
        multiply_slabs(packed_a + i * depth,
                       (global const long *)(packed_a + (i + CPU_ROWS) * depth) + (j - left) / WIDTH * depth,
                       (global const vector *)(strip + (j - left) * depth), depth, REAL_ROW(c, i) + j,
                       PARTS * c_shape.row_stride, min(c_shape.rows - i, (long)CPU_ROWS),
                       min(right - j, (long)WIDTH));
}

/* The groups take tiles from the counter; with a ticket, only until `signal` shows it. For `stop` see
 * device/stop.h. */
kernel THREADS(1) void multiply_packed(global const real *restrict packed_a,
                                       global const real *restrict packed_b, const long depth, MATRIX(c),
                                       ROW_MAP(map), const long is_upper, global int *counter,
                                       volatile global const int *signal, const long ticket,
                                       volatile global const int *stop)
{
    const int tile_rows = (c_shape.rows + CPU_TILE_ROWS - 1) / CPU_TILE_ROWS;
    while (!*stop && (!ticket || *signal != ticket)) {
        const int tile = atomic_inc(counter);
        const long left = (long)(tile / tile_rows) * CPU_TILE_COLUMNS;
        if (left >= REAL_COLUMNS(c))
            return;
        const long top = (long)(tile % tile_rows) * CPU_TILE_ROWS;
        for (long i = top; i < min(c_shape.rows, top + CPU_TILE_ROWS); i += CPU_ROWS)
            multiply_across(packed_a, packed_b + left * depth, depth, PASS(c), PASS_MAP(map), is_upper, i,
                            left);
    }
}

/* For a device of one core. It packs B a tile's width at a time into the same `strip`, which so stays in the
 * cache, and fetches the next columns while it multiplies. */
kernel THREADS(1) void multiply_by_strips(global const real *restrict packed_a, global real *strip,
                                          const long depth, MATRIX(b), MATRIX(c), ROW_MAP(map),
                                          const long is_upper, volatile global const int *stop)
{
    const long fetched_each = b_shape.column_stride == 1 ? b_shape.rows * CPU_ROWS / c_shape.rows + 2 : 0;
    for (long left = 0; left < REAL_COLUMNS(c) && !*stop; left += CPU_TILE_COLUMNS) {
        const long right = min(REAL_COLUMNS(c), left + CPU_TILE_COLUMNS);
        const int next_bytes = min(REAL_COLUMNS(c) - right, (long)CPU_TILE_COLUMNS) * sizeof(real);
        pack_columns(PASS(b), left, right, strip, depth);
        for (long i = 0, row = 0; i < c_shape.rows; i += CPU_ROWS) {
            for (const long end = min(row + fetched_each, b_shape.rows); row < end; row++)
                prefetch_span(&AT(b, row, right / PARTS), next_bytes);
            multiply_across(packed_a, strip, depth, PASS(c), PASS_MAP(map), is_upper, i, left);
        }
    }
}

#endif
