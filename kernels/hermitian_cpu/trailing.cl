/* See local/hermitian/trailing.h. Packing turns a complex entry into a real 2 x 2 block, so the products are
 * real. */
#if FAMILY_CPU

#define TILE_VECTORS (WIDTH < CPU_BAND_REALS ? VECTORS : LINE_VECTORS)
#define TILE_REALS (TILE_VECTORS * LANES)
#define PAIR_REALS (2 * CPU_BAND_REALS)
#define CHUNK_REALS 256 /* of A's rows: they stay in the cache between the two products */

/* One entry of a right operand, whose real rows are TILE_REALS long. */
INLINE void pack_entry(global real *to, scalar entry)
{
    *(global scalar *)to = entry;
    if (IS_COMPLEX)
        *(global scalar *)(to + TILE_REALS) = make_scalar(-imaginary_part(entry), real_part(entry));
}

/* A work-item takes PACKED_ROWS rows of V and W. `right` becomes [W V]^H, in strips of TILE_REALS columns. */
kernel THREADS(1) void pack_pair(MATRIX(v), MATRIX(w), MATRIX(pair), MATRIX(right))
{
    const long first = get_group_id(0) * PACKED_ROWS, end = min(first + PACKED_ROWS, v_shape.rows);
    for (long top = first; top < end; top += TILE_REALS / PARTS) {
        global real *strip = (global real *)&AT(right, top, 0);
        for (int j = 0; j < TILE_REALS / PARTS; j++) {
            const long i = min(top + j, end - 1);
            global scalar *row = &AT(pair, i, 0);
            store_line(row, load_line(&AT(v, i, 0)));
            store_line(row + BAND, load_line(&AT(w, i, 0)));
            EACH (p, 2 * BAND)
                pack_entry(strip + p * PARTS * TILE_REALS + j * PARTS, conjugate(row[p ^ BAND]));
        }
    }
}

/* Likewise. Each strip has all of U's rows. */
kernel THREADS(1) void pack_narrow(MATRIX(u), global real *packed)
{
    const long first = get_group_id(0) * PACKED_ROWS, end = min(first + PACKED_ROWS, u_shape.rows);
    for (long i = first; i < end; i++) {
        const Line row = load_line(&AT(u, i, 0));
        EACH (k, LINE_VECTORS) {
            global vector *to =
                (global vector *)packed + (k / TILE_VECTORS * u_shape.rows + i) * PARTS * TILE_VECTORS;
            to[k % TILE_VECTORS] = row.vectors[k];
            if (IS_COMPLEX)
                to[TILE_VECTORS + k % TILE_VECTORS] = turned(row.vectors[k]);
        }
    }
}

typedef struct {
    vector sums[CPU_ROWS][TILE_VECTORS];
} Tile;

#define EACH_IN_TILE(i, k)                                                                                   \
    EACH (i, CPU_ROWS)                                                                                       \
        EACH (k, TILE_VECTORS)

/* Past the last row, a slab has that one again. */
typedef struct {
    global real *rows[CPU_ROWS];
} Slab;

INLINE Slab slab_at(MATRIX(a), long top, long left)
{
    Slab slab;
    EACH (i, CPU_ROWS)
        slab.rows[i] = (global real *)&AT(a, min(top + i, a_shape.rows - 1), 0) + left;
    return slab;
}

INLINE void add_products(Tile *tile, const Slab *a, global const vector *b, long p)
{
    EACH_IN_TILE (i, k)
        tile->sums[i][k] = fma((vector)a->rows[i][p], b[p * TILE_VECTORS + k], tile->sums[i][k]);
}

/* One tile of C -= left right, from that column of the slab on. Meanwhile it fetches the tile at `ahead`. */
INLINE void update_tile(const Slab *c, int column, int width, global const real *left,
                        global const vector *right, global const real *ahead, long stride)
{
    Tile tile;
    Slab a;
    EACH (i, CPU_ROWS)
        a.rows[i] = (global real *)left + i * PAIR_REALS;
    EACH_IN_TILE (i, k)
        tile.sums[i][k] = 0;
    ROLLED
    for (long p = 0; p < PAIR_REALS; p += 8, ahead += stride) {
        if (p < 8 * CPU_ROWS)
            prefetch_span(ahead, TILE_REALS * sizeof(real));
#pragma unroll 4
        for (long q = p; q < p + 8; q++)
            add_products(&tile, &a, right, q);
    }
    if (width == TILE_REALS) {
        EACH_IN_TILE (i, k)
            tile.sums[i][k] = ((global const loose_vector *)(c->rows[i] + column))[k] - tile.sums[i][k];
        /* Of equal rows, the first is the true one. */
        EACH_IN_TILE (i, k)
            ((global loose_vector *)(c->rows[CPU_ROWS - 1 - i] + column))[k] = tile.sums[CPU_ROWS - 1 - i][k];
        return;
    }
    /* A separate array, so that the sums are never indexed by a variable. */
    vector spilled[CPU_ROWS][TILE_VECTORS];
    EACH_IN_TILE (i, k)
        spilled[i][k] = tile.sums[i][k];
    EACH (i, CPU_ROWS)
        for (int j = 0; j < width && (i == 0 || c->rows[i] != c->rows[max(i - 1, 0)]); j++)
            c->rows[i][column + j] -= ((const real *)spilled[i])[j];
}

/* X += A U, for one strip of U. */
INLINE void multiply_tile(const Slab *a, global const vector *u, long depth, global vector *x, bool is_first)
{
    Tile tile;
    EACH_IN_TILE (i, k)
        tile.sums[i][k] = 0;
#pragma unroll 4
    for (long p = 0; p < depth; p++)
        add_products(&tile, a, u, p);
    EACH_IN_TILE (i, k)
        x[i * LINE_VECTORS + k] = is_first ? tile.sums[i][k] : x[i * LINE_VECTORS + k] + tile.sums[i][k];
}

/* `left` is dense, and may be read for a slab past its end. Each slice of TRAILING_COLUMNS has a line of
 * `partial` for each row. */
kernel THREADS(1) void update_and_multiply(MATRIX(a), MATRIX(left), MATRIX(right), global const real *narrow,
                                           global Line *partial)
{
    const long columns = a_shape.columns * PARTS, stride = a_shape.row_stride * PARTS;
    const long first = get_group_id(0) * TRAILING_ROWS, end = min(first + TRAILING_ROWS, a_shape.rows);
    const long begin = get_group_id(1) * TRAILING_COLUMNS, last = min(begin + TRAILING_COLUMNS, columns);
    partial += get_group_id(1) * get_num_groups(0) * TRAILING_ROWS;
    for (long start = begin; start < last; start += CHUNK_REALS)
        for (long top = first; top < end; top += CPU_ROWS) {
            const int width = min(last - start, (long)CHUNK_REALS);
            const Slab slab = slab_at(PASS(a), top, start);
            global const real *ahead = top + CPU_ROWS < end ? slab.rows[0] + CPU_ROWS * stride
                                       : start + CHUNK_REALS < last
                                           ? slab_at(PASS(a), first, start + width).rows[0]
                                           : slab_at(PASS(a), end, begin).rows[0];
            for (int j = 0; j < width && left_shape.columns > 0; j += TILE_REALS)
                update_tile(&slab, j, min(width - j, TILE_REALS), (global const real *)&AT(left, top, 0),
                            (global const vector *)&AT(right, (start + j) / PARTS, 0), ahead + j, stride);
            ROLLED
            for (int k = 0; k < LINE_VECTORS; k += TILE_VECTORS)
                multiply_tile(&slab, (global const vector *)narrow + k * columns + start * TILE_VECTORS,
                              width, partial[top].vectors + k, start == begin);
        }
}

/* A row of `out` becomes that of X, and then the first entries of A's. */
kernel THREADS(1) void gather_products(global const Line *partial, MATRIX(a), MATRIX(out))
{
    const long first = get_group_id(0) * PACKED_ROWS, end = min(first + PACKED_ROWS, a_shape.rows);
    const long slices = (a_shape.columns * PARTS + TRAILING_COLUMNS - 1) / TRAILING_COLUMNS;
    const long step = (a_shape.rows + TRAILING_ROWS - 1) / TRAILING_ROWS * TRAILING_ROWS;
    for (long i = first; i < end; i++) {
        prefetch_span(&AT(a, i + 8, 0), sizeof(Line));
        Line sum = zero_line();
        for (long slice = 0; slice < slices; slice++)
            EACH (k, LINE_VECTORS)
                sum.vectors[k] += partial[slice * step + i].vectors[k];
        store_line(&AT(out, i, 0), sum);
        global const scalar *from = &AT(a, i, 0);
        global scalar *to = &AT(out, i, BAND);
        for (int j = 0; j < out_shape.columns - BAND; j++)
            to[j] = from[j];
    }
}

#endif
