/* A product of local/householder/batch.h for CPUs, from the operands as they lie. A work-item takes
 * BATCH_CPU_ROWS rows of a piece. The real and the imaginary parts of A's entries have their own sums. */
#if FAMILY_CPU

#define TILE_ROWS ((VECTOR_BYTES >= 64 ? 8 : 4) / PARTS)
#define TILE_VECTORS 2
#define TILE_COLUMNS (TILE_VECTORS * LANES / PARTS)

typedef union {
    scalar entries[TILE_COLUMNS];
    loose_vector vectors[TILE_VECTORS];
} Strip;

/* A tile that is not whole reads B entry by entry, so as to stay inside it. */
INLINE void multiply_tile(MATRIX(a), MATRIX(b), MATRIX(c), int depth, long top, long left, long mode,
                          bool is_whole)
{
    const int height = min(c_shape.rows - top, (long)TILE_ROWS);
    const int width = is_whole ? TILE_COLUMNS : c_shape.columns - left;
    global const scalar *rows[TILE_ROWS];
    vector sums[TILE_ROWS][PARTS][TILE_VECTORS];
    EACH (i, TILE_ROWS) {
        rows[i] = &AT(a, top + min(i, height - 1), 0);
        EACH (part, PARTS)
            EACH (n, TILE_VECTORS)
                sums[i][part][n] = 0;
    }
    ROLLED
    for (int p = 0; p < depth; p++) {
        global const scalar *line = &AT(b, p, 0) + left;
        Strip strip;
        if (is_whole)
            EACH (n, TILE_VECTORS)
                strip.vectors[n] = ((global const loose_vector *)line)[n];
        else
            EACH (j, TILE_COLUMNS)
                strip.entries[j] = line[min(j, width - 1)];
        EACH (i, TILE_ROWS)
            EACH (part, PARTS) {
                const real factor = ((global const real *)(rows[i] + p * a_shape.column_stride))[part];
                EACH (n, TILE_VECTORS)
                    sums[i][part][n] = fma((vector)factor, (vector)strip.vectors[n], sums[i][part][n]);
            }
    }
    /* A separate array, so that the sums are never indexed by a variable. */
    Strip spilled[TILE_ROWS][PARTS];
    EACH (i, TILE_ROWS)
        EACH (part, PARTS)
            EACH (n, TILE_VECTORS)
                spilled[i][part].vectors[n] = sums[i][part][n];
    ROLLED
    for (int i = 0; i < height; i++) {
        global scalar *out = &AT(c, top + i, 0) + left;
        for (int j = 0; j < width && IS_COMPLEX; j++)
            spilled[i][0].entries[j] =
                multiply_add(make_scalar(0, a_shape.conjugated ? -1 : 1), spilled[i][PARTS - 1].entries[j],
                             spilled[i][0].entries[j]);
        if (is_whole) {
            EACH (n, TILE_VECTORS) {
                global loose_vector *entries = (global loose_vector *)out + n;
                const vector sum = spilled[i][0].vectors[n];
                *entries = mode == BATCH_SUBTRACT ? *entries - sum : mode == BATCH_SET ? sum : -sum;
            }
        } else {
            for (int j = 0; j < width; j++)
                deliver_sum(out + j, spilled[i][0].entries[j], mode);
        }
    }
}

/* A piece has `down` x `across` work-items. */
kernel THREADS(1) void multiply_batch(PRODUCT, const long down, const long across)
{
    const long item = get_group_id(0), top = item / across % down * BATCH_CPU_ROWS;
    const long left = item % across * CPU_TILE_COLUMNS;
    PIECE(item / (down * across));
    for (long j = left; j < min(left + CPU_TILE_COLUMNS, c_shape.columns); j += TILE_COLUMNS)
        for (long i = top; i < min(top + BATCH_CPU_ROWS, c_shape.rows); i += TILE_ROWS)
            if (j + TILE_COLUMNS <= c_shape.columns)
                multiply_tile(PASS(a), PASS(b), PASS(c), depth, i, j, mode, true);
            else
                multiply_tile(PASS(a), PASS(b), PASS(c), depth, i, j, mode, false);
}

#endif
