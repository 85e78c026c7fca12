/* A leaf of local/householder/panel.h for CPUs. One work-item copies it to where its rows lie end to end, and
 * makes one pass for each column, which applies a reflector and sums the next one's products. */
#if FAMILY_CPU

#define WIDEST (CPU_LEAF_BYTES / (int)sizeof(scalar))
#define ROW_VECTORS (CPU_LEAF_BYTES / VECTOR_BYTES)
#define RUN 64 /* rows that are summed by themselves, so that a long sum costs few digits */

typedef union {
    scalar entries[WIDEST];
    loose_vector vectors[ROW_VECTORS];
} Row;

INLINE scalar times_i(scalar a)
{
    return make_scalar(-imaginary_part(a), real_part(a));
}

/* Under row j, clears column j and adds it times `factors` to all; j may be -1. Gives the products of
 * column j + 1, under its diagonal, with every column. */
INLINE Row reflect_rows(global Row *rows, int count, int j, const Row *factors)
{
    const int pivot = max(j, 0), next = min(j + 1, WIDEST - 1);
    Row turned, kept, totals[PARTS];
    for (int c = 0; c < WIDEST; c++) {
        turned.entries[c] = times_i(factors->entries[c]);
        kept.entries[c] = make_scalar(c != j, c != j);
        EACH (part, PARTS)
            totals[part].entries[c] = ZERO;
    }
    for (int start = j + 1; start < count; start += RUN) {
        vector sums[PARTS][ROW_VECTORS];
        EACH (part, PARTS)
            EACH (n, ROW_VECTORS)
                sums[part][n] = 0;
        for (int i = start; i < min(start + RUN, count); i++) {
            const scalar x = rows[i].entries[pivot];
            const scalar y =
                i > j + 1 ? multiply_add(x, factors->entries[next], rows[i].entries[next]) : ZERO;
            EACH (n, ROW_VECTORS) {
                vector entries = fma((vector)real_part(x), (vector)factors->vectors[n],
                                     (vector)(rows[i].vectors[n] * kept.vectors[n]));
                if (IS_COMPLEX)
                    entries = fma((vector)imaginary_part(x), (vector)turned.vectors[n], entries);
                rows[i].vectors[n] = entries;
                EACH (part, PARTS)
                    sums[part][n] =
                        fma((vector)(part ? imaginary_part(y) : real_part(y)), entries, sums[part][n]);
            }
        }
        EACH (part, PARTS)
            EACH (n, ROW_VECTORS)
                totals[part].vectors[n] += sums[part][n];
    }
    for (int c = 0; c < WIDEST && IS_COMPLEX; c++)
        totals[0].entries[c] -= times_i(totals[PARTS - 1].entries[c]);
    return totals[0];
}

kernel THREADS(1) void reflect_leaf(LEAF, global Row *rows)
{
    MEMBER(v, get_group_id(1));
    MEMBER(r, get_group_id(1));
    MEMBER(t, get_group_id(1));
    const int count = v_shape.rows - first, width = last - first;
    rows += get_group_id(1) * v_shape.rows;
    for (int i = 0; i < count; i++) {
        global const scalar *row = &AT(v, first + i, first);
        prefetch_span(row + 16 * v_shape.row_stride, CPU_LEAF_BYTES);
        EACH (c, WIDEST)
            rows[i].entries[c] = c < width ? row[c] : ZERO;
    }
    Row factors, overlaps;
    for (int c = 0; c < WIDEST; c++)
        factors.entries[c] = ZERO;
    for (int j = 0;; j++) {
        const Row products = reflect_rows(rows, count, j - 1, &factors);
        if (j == width)
            break;
        const Reflector h = reflector_of(rows[j].entries[j], real_part(products.entries[j]));
        for (int c = 0; c < width; c++) {
            const Effect effect = effect_on(h, j, c, rows[j].entries[c], products.entries[c]);
            factors.entries[c] = effect.factor;
            AT(r, first + j, first + c) = effect.of_r;
            AT(t, first + c, first + j) = overlaps.entries[c] = effect.of_t;
            if (c >= j)
                rows[j].entries[c] = c == j ? ONE : ZERO;
        }
        for (int i = 0; i < j; i++) {
            scalar sum = ZERO;
            for (int k = i; k < j; k++)
                sum = multiply_add(AT(t, first + i, first + k), overlaps.entries[k], sum);
            AT(t, first + i, first + j) = -multiply(h.tau, sum);
        }
    }
    for (int i = 0; i < count; i++) {
        global scalar *row = &AT(v, first + i, first);
        EACH (c, WIDEST)
            if (c < width)
                row[c] = rows[i].entries[c];
    }
    for (long i = 0; i < r_shape.rows; i++)
        for (long j = first; j < last; j++)
            settle_margin(PASS(v), PASS(r), PASS(t), first, last, i, j, AT(v, i, j));
}

#endif
