/* C -= A B for CPUs. Operands are packed as [slab][inner][width], and a work-item walks a tile of C with
 * one micro-kernel whose CPU_ROWS x VECTORS sums stay in vector registers. */
#if FAMILY_CPU

#define ROWS_AHEAD 4 /* the rows of a matrix are too far apart for the processor's own prefetching */
#define TURN 8       /* steps of the inner dimension */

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

INLINE void pack_slab(MATRIX(a), ROW_MAP(map), long first, long rows, global real *packed)
{
    long sources[CPU_ROWS];
    EACH (i, CPU_ROWS)
        sources[i] = a_shape.offset + MAPPED(map, min(first + i, rows - 1)) * a_shape.row_stride;
    if (!IS_COMPLEX && a_shape.row_stride == 1 && first + CPU_ROWS <= rows &&
        sources[CPU_ROWS - 1] == sources[0] + CPU_ROWS - 1) {
#pragma clang loop vectorize(disable)
        for (long p = 0; p < a_shape.columns; p++)
            __builtin_memcpy(packed + p * CPU_ROWS, a + sources[0] + p * a_shape.column_stride,
                             CPU_ROWS * sizeof(real));
        return;
    }
#pragma clang loop vectorize(disable)
    for (long p = 0; p < a_shape.columns; p++)
        pack_slab_entries(PASS(a), sources, p, packed);
}

/* A work-item packs CPU_PACK_SLABS slabs, in the order in which A lies in memory. */
kernel THREADS(1) void pack_left(MATRIX(a), ROW_MAP(map), const long rows, global real *restrict packed,
                                 const long depth)
{
    const long first = get_group_id(0) * CPU_PACK_SLABS * CPU_ROWS;
    const int height = min(rows - first, (long)CPU_PACK_SLABS * CPU_ROWS);
    packed += first * depth;
    if (a_shape.row_stride != 1) {
        for (int i = 0; i < height; i += CPU_ROWS)
            pack_slab(PASS(a), PASS_MAP(map), first + i, rows, packed + i * depth);
        return;
    }
    long sources[CPU_PACK_SLABS * CPU_ROWS];
    for (int i = 0; i < CPU_PACK_SLABS * CPU_ROWS; i++)
        sources[i] = a_shape.offset + MAPPED(map, min(first + i, rows - 1));
    for (long p = 0; p < a_shape.columns; p++) {
        prefetch_span(a + sources[0] + (p + ROWS_AHEAD) * a_shape.column_stride, height * sizeof(scalar));
#pragma clang loop vectorize(disable)
        for (int i = 0; i < height; i += CPU_ROWS)
            pack_slab_entries(PASS(a), sources + i, p, packed + i * depth);
    }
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

/* Rows of memory that come into the cache a few lines at a time, between the multiplications. All at once
 * they would fill the core's queue of misses, and stall it. */
typedef struct {
    global const char *row;
    long stride, rows;
    int bytes, at, lines_a_turn;
} Fetch;

INLINE Fetch fetch_over(global const void *start, long stride, long rows, int bytes, long turns)
{
    const long lines = rows * ((bytes + 63) / 64);
    return (Fetch){start, stride, lines > 0 ? rows : 0, bytes, 0, (lines + turns - 1) / turns};
}

INLINE void fetch_turn(Fetch *fetch)
{
#pragma clang loop unroll(disable)
    for (int line = 0; line < fetch->lines_a_turn && fetch->rows > 0; line++) {
        prefetch_span(fetch->row + fetch->at, 1);
        fetch->at += 64;
        if (fetch->at >= fetch->bytes) {
            fetch->at = 0;
            fetch->row += fetch->stride;
            fetch->rows--;
        }
    }
}

INLINE void add_outer_product(global const real *a, global const vector *b, vector sums[CPU_ROWS][VECTORS])
{
    EACH (i, CPU_ROWS)
        EACH (v, VECTORS)
            sums[i][v] = fma((vector)a[i], b[v], sums[i][v]);
}

INLINE void multiply_slabs(global const real *a, global const vector *b, long depth, global real *out,
                           long stride, int rows, int columns, Fetch *next_slab, Fetch *next_strip)
{
    vector sums[CPU_ROWS][VECTORS];
    EACH (i, CPU_ROWS)
        EACH (v, VECTORS)
            sums[i][v] = 0;
    const long turns = depth / TURN;
    for (long i = turns; i < CPU_ROWS; i++)
        prefetch_span(out + i * stride, WIDTH * sizeof(real));
#pragma clang loop unroll(disable)
    for (long turn = 0; turn < turns; turn++) {
        if (turn < CPU_ROWS)
            prefetch_span(out + turn * stride, WIDTH * sizeof(real));
        fetch_turn(next_slab);
        fetch_turn(next_strip);
        EACH (p, TURN)
            add_outer_product(a + p * CPU_ROWS, b + p * VECTORS, sums);
        a += TURN * CPU_ROWS;
        b += TURN * VECTORS;
    }
#pragma clang loop unroll(disable)
    for (long p = 0; p < depth % TURN; p++)
        add_outer_product(a + p * CPU_ROWS, b + p * VECTORS, sums);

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

INLINE long turns_of(long rows, long columns, long depth)
{
    return max((rows + CPU_ROWS - 1) / CPU_ROWS * ((columns + WIDTH - 1) / WIDTH) * (depth / TURN), 1L);
}

/* The slab of C's rows from the i-th, across the tile whose columns begin at `left` and lie packed in
 * `strip`. */
INLINE void multiply_across(global const real *packed_a, global const real *strip, long depth, MATRIX(c),
                            ROW_MAP(map), long is_upper, long i, long left, Fetch *next_strip)
{
    const long right = min(REAL_COLUMNS(c), left + CPU_TILE_COLUMNS);
    const long first = max(left, FIRST_NEEDED(map, is_upper, i) / WIDTH * WIDTH);
    if (first >= right)
        return;
    Fetch next_slab = fetch_over(packed_a + (i + CPU_ROWS) * depth, 0, 1, CPU_ROWS * depth * sizeof(real),
                                 turns_of(CPU_ROWS, right - first, depth));
    for (long j = first; j < right; j += WIDTH)
        multiply_slabs(packed_a + i * depth, (global const vector *)(strip + (j - left) * depth), depth,
                       REAL_ROW(c, i) + j, PARTS * c_shape.row_stride, min(c_shape.rows - i, (long)CPU_ROWS),
                       min(right - j, (long)WIDTH), &next_slab, next_strip);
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
    Fetch nothing = {0};
    while (!*stop && (!ticket || *signal != ticket)) {
        const int tile = atomic_inc(counter);
        const long left = (long)(tile / tile_rows) * CPU_TILE_COLUMNS;
        if (left >= REAL_COLUMNS(c))
            return;
        const long top = (long)(tile % tile_rows) * CPU_TILE_ROWS;
        for (long i = top; i < min(c_shape.rows, top + CPU_TILE_ROWS); i += CPU_ROWS)
            multiply_across(packed_a, packed_b + left * depth, depth, PASS(c), PASS_MAP(map), is_upper, i,
                            left, &nothing);
    }
}

/* What that slab of A has in lines of the cache beyond those of the slab before. */
INLINE Fetch fetch_of_slab(MATRIX(a), ROW_MAP(map), long first, long rows, long turns)
{
    const long last = MAPPED(map, min(first + CPU_ROWS, rows) - 1), height = CPU_ROWS * sizeof(scalar);
    if (a_shape.row_stride == 1)
        return fetch_over((global const char *)&AT(a, last + 1, 0) - 1 - (height - 1) / 64 * 64,
                          a_shape.column_stride * sizeof(scalar), a_shape.columns, height, turns);
    return fetch_over(&AT(a, last + 1 - CPU_ROWS, 0), a_shape.row_stride * sizeof(scalar), CPU_ROWS,
                      a_shape.columns * sizeof(scalar), turns);
}

/* For a device of one core. It packs B a tile's width at a time into the same `strip`, which so stays in the
 * cache, and fetches the next columns while it multiplies. An A that is given is packed likewise, a slab at a
 * time during the first strip. */
kernel THREADS(1) void multiply_by_strips(MATRIX(a), global real *packed_a, global real *strip,
                                          const long depth, MATRIX(b), MATRIX(c), ROW_MAP(map),
                                          const long is_upper, volatile global const int *stop)
{
    for (long left = 0; left < REAL_COLUMNS(c) && !*stop; left += CPU_TILE_COLUMNS) {
        const long right = min(REAL_COLUMNS(c), left + CPU_TILE_COLUMNS);
        const int next_bytes = min(REAL_COLUMNS(c) - right, (long)CPU_TILE_COLUMNS) * sizeof(real);
        Fetch next = fetch_over(&AT(b, 0, right / PARTS), b_shape.row_stride * sizeof(scalar),
                                b_shape.column_stride == 1 ? b_shape.rows : 0, next_bytes,
                                turns_of(c_shape.rows, right - left, depth));
        pack_columns(PASS(b), left, right, strip, depth);
        for (long i = 0; i < c_shape.rows; i += CPU_ROWS) {
            if (left == 0 && a_shape.columns > 0) {
                pack_slab(PASS(a), PASS_MAP(map), i, c_shape.rows, packed_a + i * depth);
                next = fetch_of_slab(PASS(a), PASS_MAP(map), i + CPU_ROWS, c_shape.rows,
                                     turns_of(CPU_ROWS, right, depth));
            }
            multiply_across(packed_a, strip, depth, PASS(c), PASS_MAP(map), is_upper, i, left, &next);
        }
    }
}

#endif
