/* Real products from operands as they lie, in tiles that fill the registers. A complex entry of a right
 * operand is a 2 x 2 block: its row is followed by that times i. */
#if FAMILY_CPU

#define TILE_VECTORS (WIDTH < CPU_BAND_REALS ? VECTORS : LINE_VECTORS)
#define TILE_REALS (TILE_VECTORS * LANES)

typedef struct {
    vector sums[CPU_ROWS][TILE_VECTORS];
} Tile;

#define EACH_IN_TILE(i, k)                                                                                   \
    EACH (i, CPU_ROWS)                                                                                       \
        EACH (k, TILE_VECTORS)

typedef struct {
    global real *rows[CPU_ROWS];
} Slab;

/* Past the last row, it has that one again. */
INLINE Slab slab_at(MATRIX(a), long top, long left)
{
    Slab slab;
    EACH (i, CPU_ROWS)
        slab.rows[i] = (global real *)&AT(a, min(top + i, a_shape.rows - 1), 0) + left;
    return slab;
}

INLINE Slab even_slab(global const void *first, long stride)
{
    Slab slab;
    EACH (i, CPU_ROWS)
        slab.rows[i] = (global real *)first + i * stride;
    return slab;
}

/* Rows of TILE_REALS. */
typedef struct {
    global const real *first;
    long stride;
} Strip;

INLINE void add_products(Tile *tile, const Slab *a, long step, Strip b, long p)
{
    EACH_IN_TILE (i, k)
        tile->sums[i][k] = fma((vector)a->rows[i][p * step],
                               ((global const loose_vector *)(b.first + p * b.stride))[k], tile->sums[i][k]);
}

/* The entries of a's rows lie `step` apart. Meanwhile it fetches a tile from `ahead`, unless its stride is 0.
 */
INLINE Tile multiply_tile(Slab a, long step, Strip b, long depth, Strip ahead)
{
    Tile tile;
    EACH_IN_TILE (i, k)
        tile.sums[i][k] = 0;
    long p = 0;
    ROLLED
    for (; p + 8 <= depth; p += 8, ahead.first += ahead.stride) {
        if (p < 8 * CPU_ROWS && ahead.stride > 0)
            prefetch_span(ahead.first, TILE_REALS * sizeof(real));
#pragma unroll 2
        for (int q = 0; q < 8; q++)
            add_products(&tile, &a, step, b, p + q);
    }
    ROLLED
    for (; p < depth; p++)
        add_products(&tile, &a, step, b, p);
    return tile;
}

#define NOTHING_AHEAD ((Strip){0, 0})

/* From `width` columns of the slab, beginning with that one. */
INLINE void subtract_tile(Tile tile, const Slab *c, int column, int width)
{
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
        UNVECTORISED
    for (int j = 0; j < width && (i == 0 || c->rows[i] != c->rows[max(i - 1, 0)]); j++)
        c->rows[i][column + j] -= ((const real *)spilled[i])[j];
}

/* To rows that lie `stride` vectors apart. */
INLINE void add_tile(Tile tile, global vector *to, int stride, bool is_first)
{
    EACH_IN_TILE (i, k)
        to[i * stride + k] = is_first ? tile.sums[i][k] : to[i * stride + k] + tile.sums[i][k];
}

/* As a right operand's row, whose real rows lie `stride` vectors apart. */
INLINE void store_expanded(global vector *to, int stride, vector x)
{
    to[0] = x;
    if (IS_COMPLEX)
        to[stride] = turned(x);
}

#endif
