/* What is measured around the products. Each work-item leaves findings for the host to merge. */

/* For each of the two rows of x and y. */
kernel THREADS(POWER_THREADS) void compare(MATRIX(x), const real scale, MATRIX(y), MATRIX(found))
{
    const long part = get_group_id(1);
    real low = INFINITY, high = 0, smallest = INFINITY, largest = 0, inner_product = 0, square = 0;
    for (long j = get_global_id(0); j < x_shape.columns; j += get_global_size(0)) {
        const real before = AT(x, part, j) * scale, after = AT(y, part, j), ratio = after / before;
        low = fmin(low, ratio);
        high = fmax(high, ratio);
        smallest = fmin(smallest, after);
        largest = fmax(largest, after);
        inner_product = fma(before, after, inner_product);
        square = fma(before, before, square);
    }
    const real findings[] = {low, high, smallest, largest, inner_product, square};
    EACH (at, 6)
        AT(found, part * get_global_size(0) + get_global_id(0), at) = findings[at];
}

kernel THREADS(POWER_THREADS) void scan(MATRIX(a), const long is_complex, MATRIX(found))
{
    real largest = 0;
    int has_zero = 0, has_negative = 0, has_imaginary = 0;
    for (long i = get_group_id(0); i < a_shape.rows; i += get_num_groups(0)) {
        global const real *row = &AT(a, i, 0);
#pragma unroll 8
        for (long j = get_local_id(0); j < a_shape.columns; j += POWER_THREADS) {
            const real entry = row[j];
            const int is_imaginary = (int)(j & is_complex);
            largest = fabs(entry) > largest ? fabs(entry) : largest;
            has_zero |= !is_imaginary & (entry == 0);
            has_negative |= entry < 0;
            has_imaginary |= is_imaginary & (entry != 0);
        }
    }
    AT(found, get_global_id(0), 0) = largest;
    AT(found, get_global_id(0), 1) = has_zero;
    AT(found, get_global_id(0), 2) = has_negative;
    AT(found, get_global_id(0), 3) = has_imaginary;
}

/* In the next three, `a` holds the real parts, and an imaginary part follows its real one. */
kernel THREADS(POWER_THREADS) void mark_nonzeros(MATRIX(a), const long is_complex, global uint *bits)
{
    const long words = (a_shape.columns + 31) / 32;
    for (long at = get_global_id(0); at < a_shape.rows * words; at += get_global_size(0)) {
        const long i = at / words, first = at % words * 32;
        uint word = 0;
        for (int bit = 0; bit < 32 && first + bit < a_shape.columns; bit++) {
            global const real *entry = &AT(a, i, first + bit);
            word |= (uint)(entry[0] != 0 || entry[is_complex] != 0) << bit;
        }
        bits[at] = word;
    }
}

/* A work-group compares a tile on or above the diagonal with its mirror image. */
kernel THREADS(POWER_THREADS) void find_asymmetry(MATRIX(a), const long is_complex, const real tolerance,
                                                  global int *mark)
{
    enum { TILE = TRANSPOSE_TILE, SHARE = TILE * TILE / POWER_THREADS };
    local real image[TILE][TILE + 1];
    const long top = get_group_id(1) * TILE, left = get_group_id(0) * TILE, last = a_shape.rows - 1;
    bool differs = false;
    for (int part = 0; top <= left && part <= is_complex; part++) {
        real entries[SHARE];
        for (int k = 0; k < SHARE; k++) {
            const int i = (k * POWER_THREADS + LOCAL_ID) / TILE, j = (k * POWER_THREADS + LOCAL_ID) % TILE;
            entries[k] = (&AT(a, min(top + i, last), min(left + j, last)))[part];
            image[i][j] = (&AT(a, min(left + i, last), min(top + j, last)))[part];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < SHARE; k++) {
            const int i = (k * POWER_THREADS + LOCAL_ID) / TILE, j = (k * POWER_THREADS + LOCAL_ID) % TILE;
            differs |=
                !(fabs(entries[k] - (part ? -image[j][i] : image[j][i])) <= tolerance * fabs(entries[k]));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (differs)
        atomic_min(mark, 0);
}

/* A sum with an exponent of its own, which rises with the terms. */
typedef struct {
    real exponent, size, squares;
    real2 sum, excess;
} WideSum;

INLINE void add_term(WideSum *wide, real2 entry, real2 factor, real exponent)
{
    const real larger = fabs(entry.x) > fabs(entry.y) ? fabs(entry.x) : fabs(entry.y);
    if (scaled(larger, exponent - wide->exponent) > 0x1p20f) {
        const real raised = ilogb(larger) + exponent, shrink = scaled(1, wide->exponent - raised);
        wide->exponent = raised;
        wide->size *= shrink;
        wide->squares *= shrink * shrink;
        wide->sum *= shrink;
        wide->excess *= shrink;
    }
    const real re = scaled(entry.x, exponent - wide->exponent),
               im = scaled(entry.y, exponent - wide->exponent);
    const real2 term = (real2)(fma(-im, factor.y, re * factor.x), fma(im, factor.x, re * factor.y));
    const real2 corrected = term - wide->excess, sum = wide->sum + corrected;
    wide->excess = (sum - wide->sum) - corrected;
    wide->sum = sum;
    wide->size += fabs(term.x) + fabs(term.y);
    wide->squares += fma(term.x, term.x, term.y * term.y);
}

/* Each row of `a` against x, in chunks. A row of x is a real part, an imaginary part and an exponent. With
 * `is_transposed` the map concerns the columns. */
kernel THREADS(POWER_THREADS) void sum_chunks(MATRIX(a), const long is_complex, ROW_MAP(map),
                                              const long is_transposed, const long chunk, MATRIX(x),
                                              MATRIX(wanted), MATRIX(found))
{
    const long begin = get_group_id(1) * chunk, end = min(begin + chunk, a_shape.columns);
    const long share = (a_shape.rows + get_global_size(0) - 1) / get_global_size(0);
    for (long i = get_global_id(0) * share; i < min((long)(get_global_id(0) + 1) * share, a_shape.rows);
         i++) {
        const long diagonal = !is_transposed            ? MAPPED(map, i)
                              : owns_row(map_layout, i) ? local_row(map_layout, i) - map_first
                                                        : -1;
        WideSum wide = {-INFINITY, 0, 0, (real2)(0), (real2)(0)};
        for (long j = AT(wanted, i, 0) != 0 ? begin : end; j < end; j++) {
            global const real *place = &AT(a, i, j);
            const real2 entry = (real2)(place[0], is_complex ? place[1] : 0);
            if ((entry.x != 0 || entry.y != 0) && j != diagonal && AT(x, j, 2) > -INFINITY)
                add_term(&wide, entry, (real2)(AT(x, j, 0), AT(x, j, 1)), AT(x, j, 2));
        }
        const real findings[] = {wide.exponent, wide.sum.x, wide.sum.y, wide.size, wide.squares};
        EACH (at, 5)
            AT(found, get_group_id(1) * a_shape.rows + i, at) = findings[at];
    }
}
