/* A product of local/householder/batch.h in portable OpenCL C. Neighbouring work-items take neighbouring
 * columns. */
#if FAMILY_GPU

#define SIDE BATCH_GPU_TILE

/* A piece has `down` x `across` work-items. */
kernel THREADS(GROUP_THREADS) void multiply_batch(PRODUCT, const long down, const long across)
{
    const long item = get_global_id(0), piece = item / (down * across);
    const long top = item / across % down * SIDE, left = item % across;
    if (piece >= pieces)
        return;
    PIECE(piece);
    scalar sums[SIDE][SIDE];
    long rows[SIDE], columns[SIDE];
    EACH (i, SIDE) {
        rows[i] = min(top + i, c_shape.rows - 1);
        columns[i] = min(left + i * across, c_shape.columns - 1);
        EACH (j, SIDE)
            sums[i][j] = ZERO;
    }
    for (int p = 0; p < depth; p++)
        EACH (i, SIDE)
            EACH (j, SIDE)
                sums[i][j] = multiply_add(READ(a, rows[i], p), AT(b, p, columns[j]), sums[i][j]);
    EACH (i, SIDE)
        EACH (j, SIDE)
            if (top + i < c_shape.rows && left + j * across < c_shape.columns)
                deliver_sum(&AT(c, rows[i], columns[j]), sums[i][j], mode);
}

#endif
