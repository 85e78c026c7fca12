/* What the kernels of the bulge chase share: see local/hermitian/chase.h. */

#define BAND (BAND_REALS / PARTS)
#define BAND_STRIDE (BAND_HEIGHT * BAND - 1)
#define IN_BAND(i, j) (band + BAND + (j)*BAND_STRIDE + (i))

/* `kept` has no columns if no reflector is kept, and `carried` is NULL if no vector is. */
#define CHASE                                                                                                \
    global scalar *band, global scalar *carried, MATRIX(kept), const long order, const long first_sweep,     \
        const long end_sweep
#define FRONT global scalar *handed, const long front, const long newest

#define CARRIED_STRIDE (order + BAND)

/* The reflectors of some sweeps, of which the first is row 0, and begins in column 1. */
#define SMALL_TILES MATRIX(kept), const long first_step, const long side, global scalar *tiles

/* The first sweep and the step of a small tile. Large tiles have side x side of them, in Morton's order. */
INLINE long2 locate_small_tile(long number, long first_step, long side)
{
    long sweep = 0, step = first_step + number / (side * side) * side;
    for (int bit = 0; 1 << bit < side; bit++) {
        step += (number >> 2 * bit & 1) << bit;
        sweep += (number >> (2 * bit + 1) & 1) << bit;
    }
    return (long2)(sweep * BAND, step);
}

/* Past the matrix's end a reflector is the identity. */
INLINE scalar kept_entry(MATRIX(kept), long sweep, long step, int k)
{
    const long column = sweep + 1 + step * BAND + k;
    return column < kept_shape.columns ? AT(kept, sweep, column) : ZERO;
}
