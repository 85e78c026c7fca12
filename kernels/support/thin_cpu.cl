/* The passes of local/reduction/thin.h for CPUs. They work on a stretch of a few rows at a time, and copy
 * it only to apply a mask. Each sum runs in an order that depends on the length alone. */
#if FAMILY_CPU

#define STRETCH THIN_CPU_COLUMNS
#define STRETCH_VECTORS (STRETCH * PARTS / 16)
#define BATCH 4 /* rows that are read side by side, while the next are fetched */

typedef real wide __attribute__((ext_vector_type(16)));
typedef real loose_wide __attribute__((ext_vector_type(16), aligned(sizeof(real))));

typedef union {
    scalar entries[STRETCH];
    real reals[STRETCH * PARTS];
    wide vectors[STRETCH_VECTORS];
} Stretch;

/* Row i from column `first` on, with zeros past its end. False, and nothing loaded, if all is masked. */
INLINE bool load_stretch(Stretch *out, MATRIX(a), MASK(mask), long i, long first)
{
    const Crossing diagonal = CROSSING(mask, i);
    const int width = min(a_shape.columns - first, (long)STRETCH);
    const bool is_above = diagonal.end <= first, is_below = diagonal.begin >= first + width;
    if ((is_above && !(mask_part & PART_ABOVE)) || (is_below && !(mask_part & PART_BELOW)))
        return false;
    global const real *row = (global const real *)&AT(a, i, first);
    prefetch_span(row + BATCH * PARTS * a_shape.row_stride, width * sizeof(scalar));
    if (width == STRETCH) {
        UNROLLED
        for (int j = 0; j < STRETCH_VECTORS; j++)
            out->vectors[j] = ((global const loose_wide *)row)[j];
    } else {
        for (int j = 0; j < STRETCH * PARTS; j++)
            out->reals[j] = j < width * PARTS ? row[j] : 0;
    }
    const int begin = clamp(diagonal.begin - first, 0L, (long)width),
              end = clamp(diagonal.end - first, 0L, (long)width);
    for (int j = 0; j < begin * PARTS && !(mask_part & PART_BELOW); j++)
        out->reals[j] = 0;
    if (begin < end)
        out->entries[begin] = masked(mask_part, diagonal, diagonal.begin, out->entries[begin]);
    for (int j = end * PARTS; j < width * PARTS && !(mask_part & PART_ABOVE); j++)
        out->reals[j] = 0;
    return true;
}

/* Whether BATCH rows from i on have a whole stretch from column `first` on, with nothing masked. */
INLINE bool is_plain(MATRIX(a), MASK(mask), long i, long first)
{
    if (i + BATCH > a_shape.rows || first + STRETCH > a_shape.columns)
        return false;
    return mask_part == PART_ALL || (mask_part & PART_BELOW && CROSSING(mask, i).begin >= first + STRETCH) ||
           (mask_part & PART_ABOVE && CROSSING(mask, i + BATCH - 1).end <= first);
}

/* Vector j of a row of such a batch. */
INLINE wide read_plain(global const scalar *start, long row_stride, int row, int j, bool prefetches)
{
    global const loose_wide *vector = (global const loose_wide *)(start + row * row_stride) + j;
    if (prefetches)
        prefetch_span((global const scalar *)vector + BATCH * row_stride, sizeof(wide));
    return *vector;
}

/* The moduli, in the first STRETCH reals. */
INLINE void take_moduli(Stretch *stretch)
{
    for (int j = 0; j < STRETCH; j++)
        stretch->reals[j] = modulus(stretch->entries[j]);
}

INLINE real sum_of_lanes(wide sum)
{
    sum.lo += sum.hi;
    sum.s0123 += sum.s4567;
    const real2 pair = sum.s01 + sum.s23;
    return pair.x + pair.y;
}

INLINE real weight_at(MATRIX(weights), long at)
{
    return weights_shape.columns ? real_part(AT(weights, 0, at)) : 1;
}

INLINE void put_sum(MATRIX(y), int v, long at, long subtracts, scalar sum)
{
    AT(y, v, at) = subtracts ? AT(y, v, at) - sum : sum;
}

#define THIN_ARGUMENTS MATRIX(a), MASK(mask), MATRIX(x), MATRIX(y), const long subtracts

/* Each part of a complex sum is a real dot product, with x's parts signed and paired to suit. */
INLINE void load_factors(Stretch *factors, int count, MATRIX(x), long first, long end, bool conjugates)
{
    const int width = min(end - first, (long)STRETCH);
    for (int k = 0; k < count; k++) {
        for (int j = 0; j < width; j++) {
            const scalar given = AT(x, k / PARTS, first + j);
            const scalar paired =
                k % PARTS ? make_scalar(imaginary_part(given), real_part(given)) : conjugate(given);
            factors[k].entries[j] = conjugate_if(conjugates, paired);
        }
        for (int j = width; j < STRETCH; j++)
            factors[k].entries[j] = ZERO;
    }
}

kernel THREADS(1) void multiply_rows(THIN_ARGUMENTS)
{
    const long top = get_group_id(0) * THIN_CPU_ROWS;
    const int rows = min(a_shape.rows - top, (long)THIN_CPU_ROWS), count = y_shape.rows * PARTS;
    real sums[THIN_CPU_ROWS][THIN_VECTORS * PARTS] = {{0}};
    Stretch factors[THIN_VECTORS * PARTS], row;
    for (long first = 0; first < a_shape.columns; first += STRETCH) {
        bool has_factors = false;
        for (int r = 0, taken; r < rows; r += taken) {
            taken = r + BATCH <= rows && is_plain(PASS(a), PASS_MASK(mask), top + r, first) ? BATCH : 1;
            if (taken == 1 && !load_stretch(&row, PASS(a), PASS_MASK(mask), top + r, first))
                continue;
            if (!has_factors)
                load_factors(factors, count, PASS(x), first, a_shape.columns, a_shape.conjugated);
            has_factors = true;
            for (int k = 0; k < count; k++) {
                wide chains[BATCH] = {0};
                for (int j = 0; j < STRETCH_VECTORS && taken == 1; j++)
                    chains[0] = fma(row.vectors[j], factors[k].vectors[j], chains[0]);
                for (int j = 0; j < STRETCH_VECTORS && taken > 1; j++)
                    EACH (b, BATCH)
                        chains[b] = fma(read_plain(&AT(a, top + r, first), a_shape.row_stride, b, j, k == 0),
                                        factors[k].vectors[j], chains[b]);
                EACH (b, BATCH)
                    if (b < taken)
                        sums[r + b][k] += sum_of_lanes(chains[b]);
            }
        }
    }
    for (int r = 0; r < rows; r++)
        for (int k = 0; k < count; k += PARTS)
            put_sum(PASS(y), k / PARTS, top + r, subtracts, make_scalar(sums[r][k], sums[r][k + PARTS - 1]));
}

/* Adds the sums down the rows from `top` to `end`. A row is multiplied by each part of x's entry. */
INLINE void add_band(Stretch *totals, int count, MATRIX(a), MASK(mask), MATRIX(x), long top, long end,
                     long first)
{
    const int used = (min(a_shape.columns - first, (long)STRETCH) * PARTS + 15) / 16;
    Stretch sums[THIN_VECTORS * PARTS], row;
    for (int k = 0; k < count; k++)
        for (int j = 0; j < used; j++)
            sums[k].vectors[j] = 0;
    for (long i = top, taken; i < end; i += taken) {
        taken = i + BATCH <= end && is_plain(PASS(a), PASS_MASK(mask), i, first) ? BATCH : 1;
        if (taken == 1 && !load_stretch(&row, PASS(a), PASS_MASK(mask), i, first))
            continue;
        for (int k = 0; k < count; k++) {
            real factors[BATCH];
            EACH (b, BATCH)
                factors[b] = ((global const real *)&AT(x, k / PARTS, b < taken ? i + b : i))[k % PARTS];
            for (int j = 0; j < used && taken == 1; j++)
                sums[k].vectors[j] = fma(row.vectors[j], (wide)factors[0], sums[k].vectors[j]);
            for (int j = 0; j < STRETCH_VECTORS && taken > 1; j++) {
                wide sum = sums[k].vectors[j];
                EACH (b, BATCH)
                    sum = fma(read_plain(&AT(a, i, first), a_shape.row_stride, b, j, k == 0),
                              (wide)factors[b], sum);
                sums[k].vectors[j] = sum;
            }
        }
    }
    for (int k = 0; k < count; k++)
        for (int j = 0; j < used; j++)
            totals[k].vectors[j] += sums[k].vectors[j];
}

/* Band by band, or a large entry would round every term after it. The parts' products are joined at the end.
 */
kernel THREADS(1) void multiply_columns(THIN_ARGUMENTS)
{
    const long first = get_group_id(0) * STRETCH;
    const int count = y_shape.rows * PARTS;
    Stretch sums[THIN_VECTORS * PARTS] = {{{ZERO}}};
    for (long top = 0; top < a_shape.rows; top += THIN_CPU_ROWS)
        add_band(sums, count, PASS(a), PASS_MASK(mask), PASS(x), top, min(top + THIN_CPU_ROWS, a_shape.rows),
                 first);
    for (int k = 0; k < count; k += PARTS)
        for (int j = 0; j < min(a_shape.columns - first, (long)STRETCH); j++) {
            scalar sum = conjugate_if(a_shape.conjugated, sums[k].entries[j]);
            if (IS_COMPLEX) {
                const scalar transposed = conjugate_if(a_shape.conjugated, sums[k + PARTS - 1].entries[j]);
                sum += make_scalar(-imaginary_part(transposed), real_part(transposed));
            }
            put_sum(PASS(y), k / PARTS, first + j, subtracts, sum);
        }
}

INLINE wide larger_lanes(wide largest, wide sizes)
{
    return sizes > largest ? sizes : largest;
}

kernel THREADS(1) void row_norms(THIN_ARGUMENTS)
{
    const long top = get_group_id(0) * THIN_CPU_ROWS;
    const int rows = min(a_shape.rows - top, (long)THIN_CPU_ROWS);
    wide largest[THIN_CPU_ROWS] = {0}, sums[THIN_CPU_ROWS] = {0};
    Stretch weights, row;
    for (long first = 0; first < a_shape.columns; first += STRETCH) {
        for (int j = 0; j < STRETCH; j++)
            weights.reals[j] = first + j < a_shape.columns ? weight_at(PASS(x), first + j) : 0;
        for (int r = 0; r < rows; r++) {
            if (!load_stretch(&row, PASS(a), PASS_MASK(mask), top + r, first))
                continue;
            take_moduli(&row);
            for (int j = 0; j < STRETCH / 16; j++) {
                largest[r] = larger_lanes(largest[r], row.vectors[j] * weights.vectors[j]);
                sums[r] += row.vectors[j] * weights.vectors[j];
            }
        }
    }
    for (int r = 0; r < rows; r++) {
        real most = 0;
        for (int lane = 0; lane < 16; lane++)
            most = fmax(most, largest[r][lane]);
        AT(y, 0, top + r) = make_scalar(most, 0);
        AT(y, 1, top + r) = make_scalar(sum_of_lanes(sums[r]), 0);
    }
}

kernel THREADS(1) void column_norms(THIN_ARGUMENTS)
{
    const long first = get_group_id(0) * STRETCH;
    Stretch largest = {{ZERO}}, sums = {{ZERO}}, row;
    for (long i = 0; i < a_shape.rows; i++) {
        if (!load_stretch(&row, PASS(a), PASS_MASK(mask), i, first))
            continue;
        take_moduli(&row);
        const real weight = weight_at(PASS(x), i);
        for (int j = 0; j < STRETCH / 16; j++) {
            largest.vectors[j] = larger_lanes(largest.vectors[j], row.vectors[j] * weight);
            sums.vectors[j] += row.vectors[j] * weight;
        }
    }
    for (int j = 0; j < min(a_shape.columns - first, (long)STRETCH); j++) {
        AT(y, 0, first + j) = make_scalar(largest.reals[j], 0);
        AT(y, 1, first + j) = make_scalar(sums.reals[j], 0);
    }
}

#endif
