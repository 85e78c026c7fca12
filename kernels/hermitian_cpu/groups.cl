/* See local/hermitian/groups.h. Each strip of Z has GROUP_REALS rows of `sums` and of `weights`. */
#if FAMILY_CPU

#define STRIP_VECTORS (GROUP_REALS * TILE_VECTORS)

/* The sums are the products of V's real columns with Z. weights = T V^H Z, as a right operand. */
INLINE void settle_weights(global const real *t, global vector *sums, global vector *weights)
{
    for (int p = 0; p < GROUP_REALS && IS_COMPLEX; p += 2)
        EACH (k, TILE_VECTORS) {
            global vector *sum = sums + p * TILE_VECTORS + k;
            store_expanded(sum, TILE_VECTORS, sum[0] - turned(sum[TILE_VECTORS]));
        }
    for (int top = 0; top < GROUP_REALS / PARTS; top += CPU_ROWS) {
        const Tile tile =
            multiply_tile(even_slab(t + top * GROUP_REALS, GROUP_REALS), 1,
                          (Strip){(global const real *)sums, TILE_REALS}, GROUP_REALS, NOTHING_AHEAD);
        EACH_IN_TILE (i, k)
            store_expanded(weights + (top + i) * PARTS * TILE_VECTORS + k, TILE_VECTORS, tile.sums[i][k]);
    }
}

/* A copy of a strip that is not whole, with zeros beside it. */
INLINE Strip widened(Strip z, int rows, int width, global real *space)
{
    for (int i = 0; i < rows; i++)
        UNVECTORISED
    for (int j = 0; j < TILE_REALS; j++)
        space[i * TILE_REALS + j] = j < width ? z.first[i * z.stride + j] : 0;
    return (Strip){space, TILE_REALS};
}

/* A work-item takes `width` real columns. Z has the rows of the longer group, and `now` its last ones. */
kernel THREADS(1) void reflect_and_weigh(MATRIX(z), MATRIX(now), MATRIX(next), global const real *t,
                                         global vector *sums, global vector *weights, global real *edge,
                                         const long width, volatile global const int *stop)
{
    const long begin = get_group_id(0) * width, end = min(begin + width, z_shape.columns * PARTS);
    const long stride = z_shape.row_stride * PARTS, skipped = z_shape.rows - now_shape.rows;
    for (long first = 0; first < z_shape.rows && !*stop; first += GROUP_ROWS) {
        const int rows = min(z_shape.rows - first, (long)GROUP_ROWS);
        global const real *v = (global const real *)&AT(next, first, 0);
        global const real *later[] = {v + GROUP_ROWS * GROUP_REALS,
                                      (global const real *)&AT(now, first + GROUP_ROWS - skipped, 0)};
        for (long left = begin; left < end; left += TILE_REALS) {
            const long number = left / TILE_REALS, turn = (left - begin) / TILE_REALS;
            const int columns = min(end - left, (long)TILE_REALS);
            const long onward = left + TILE_REALS < end ? TILE_REALS : GROUP_ROWS * stride + begin - left;
            for (long top = max(first, skipped); top < first + rows; top += CPU_ROWS) {
                const Slab slab = slab_at(PASS(z), top, left);
                const Strip strip = {(global const real *)(weights + number * STRIP_VECTORS), TILE_REALS};
                subtract_tile(multiply_tile(even_slab(&AT(now, top - skipped, 0), GROUP_REALS), 1, strip,
                                            GROUP_REALS, (Strip){slab.rows[0] + onward, stride}),
                              &slab, 0, columns);
            }
            Strip strip = {slab_at(PASS(z), first, left).rows[0], stride};
            if (columns < TILE_REALS)
                strip = widened(strip, rows, columns, edge);
            for (int p = 0; p < GROUP_REALS && next_shape.rows > 0; p += CPU_ROWS) {
                const long fetched = (turn / 2 * GROUP_REALS + p) * TILE_REALS % (GROUP_ROWS * GROUP_REALS);
                add_tile(multiply_tile(even_slab(v + p, 1), GROUP_REALS, strip, rows,
                                       (Strip){later[turn % 2] + fetched, TILE_REALS}),
                         sums + number * STRIP_VECTORS + p * TILE_VECTORS, TILE_VECTORS, first == 0);
            }
        }
    }
    for (long at = begin / TILE_REALS; at * TILE_REALS < end && next_shape.rows > 0; at++)
        settle_weights(t, sums + at * STRIP_VECTORS, weights + at * STRIP_VECTORS);
}

#endif
