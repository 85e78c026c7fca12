/* r -= A x and sizes -= |A| |x| in one pass over a row-major A: see local/entrywise/residuals.h. The vectors
 * are the rows of the other views. A row's entries go to RESIDUAL_LANES sums in turn, which are added in
 * order. */

#define RESIDUAL_ARGUMENTS MATRIX(a), MATRIX(x), MATRIX(moduli), MATRIX(r), MATRIX(sizes)

#if FAMILY_CPU
#define RESIDUAL_LANES 16

INLINE void add_terms(int count, global const scalar *entries, global const scalar *unknowns,
                      global const scalar *moduli, scalar *sums, real *bounds)
{
    EACH (lane, RESIDUAL_LANES)
        if (lane < count) {
            sums[lane] = multiply_add(entries[lane], unknowns[lane], sums[lane]);
            bounds[lane] = fma(modulus(entries[lane]), real_part(moduli[lane]), bounds[lane]);
        }
}

kernel THREADS(1) void thin_residuals(RESIDUAL_ARGUMENTS)
{
    const long top = get_group_id(0) * THIN_ROWS, whole = a_shape.columns / RESIDUAL_LANES * RESIDUAL_LANES;
    for (long i = top; i < min(top + THIN_ROWS, a_shape.rows); i++)
        for (int v = 0; v < x_shape.rows; v++) {
            global const scalar *row = &AT(a, i, 0), *unknowns = &AT(x, v, 0), *of_x = &AT(moduli, v, 0);
            scalar sums[RESIDUAL_LANES] = {ZERO};
            real bounds[RESIDUAL_LANES] = {0};
            for (long j = 0; j < whole; j += RESIDUAL_LANES) {
                prefetch_span(row + a_shape.row_stride + j, RESIDUAL_LANES * sizeof(scalar));
                add_terms(RESIDUAL_LANES, row + j, unknowns + j, of_x + j, sums, bounds);
            }
            add_terms(a_shape.columns - whole, row + whole, unknowns + whole, of_x + whole, sums, bounds);
            EACH (lane, RESIDUAL_LANES - 1) {
                sums[lane + 1] += sums[lane];
                bounds[lane + 1] += bounds[lane];
            }
            AT(r, v, i) -= sums[RESIDUAL_LANES - 1];
            AT(sizes, v, i) -= make_scalar(bounds[RESIDUAL_LANES - 1], 0);
        }
}
#else
#define RESIDUAL_LANES (GROUP_THREADS / THIN_ROWS)

kernel THREADS(GROUP_THREADS) void thin_residuals(RESIDUAL_ARGUMENTS)
{
    enum { AHEAD_OF_USE = 8 };
    local scalar shared[THIN_VECTORS][GROUP_THREADS];
    local real shared_bounds[THIN_VECTORS][GROUP_THREADS];
    const int lane = LOCAL_ID % RESIDUAL_LANES, length = a_shape.columns;
    const long i = get_group_id(0) * THIN_ROWS + LOCAL_ID / RESIDUAL_LANES;
    global const scalar *row = &AT(a, min(i, a_shape.rows - 1), 0);
    scalar sums[THIN_VECTORS] = {ZERO};
    real bounds[THIN_VECTORS] = {0};
    for (int first = lane; first < length; first += AHEAD_OF_USE * RESIDUAL_LANES) {
        scalar entries[AHEAD_OF_USE];
        real entry_sizes[AHEAD_OF_USE];
        EACH (k, AHEAD_OF_USE)
            entries[k] = first + k * RESIDUAL_LANES < length ? row[first + k * RESIDUAL_LANES] : ZERO;
        EACH (k, AHEAD_OF_USE)
            entry_sizes[k] = modulus(entries[k]);
        EACH (v, THIN_VECTORS)
            if (v < x_shape.rows)
                EACH (k, AHEAD_OF_USE) {
                    const int j = min(first + k * RESIDUAL_LANES, length - 1);
                    sums[v] = multiply_add(entries[k], (&AT(x, v, 0))[j], sums[v]);
                    bounds[v] = fma(entry_sizes[k], real_part((&AT(moduli, v, 0))[j]), bounds[v]);
                }
    }
    EACH (v, THIN_VECTORS) {
        shared[v][LOCAL_ID] = sums[v];
        shared_bounds[v][LOCAL_ID] = bounds[v];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane >= x_shape.rows || i >= a_shape.rows)
        return;
    scalar sum = ZERO;
    real bound = 0;
    for (int other = LOCAL_ID - lane; other < LOCAL_ID - lane + RESIDUAL_LANES; other++) {
        sum += shared[lane][other];
        bound += shared_bounds[lane][other];
    }
    AT(r, lane, i) -= sum;
    AT(sizes, lane, i) -= make_scalar(bound, 0);
}
#endif
