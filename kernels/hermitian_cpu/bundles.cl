/* See local/hermitian/bundles.h. */
#if FAMILY_CPU

/* I - V T V^H. Column i of V begins in row i; it is stored from there on, and ends in zeros. */
typedef struct {
    scalar v[BUNDLE][BAND + BUNDLE], t[BUNDLE][BUNDLE];
} Bundle;

/* Past the matrix's end a reflector is the identity. */
INLINE void copy_reflector(MATRIX(kept), long sweep, long step, global Bundle *bundle)
{
    const long column = sweep + 1 + step * BAND, i = sweep % BUNDLE;
    global const scalar *from = &AT(kept, sweep, column);
    prefetch_span(from + 4 * BAND, sizeof(Line));
    if (column + BAND <= kept_shape.columns)
        store_line(bundle->v[i], load_line(from));
    else
        for (int k = 0; k < BAND; k++)
            bundle->v[i][k] = column + k < kept_shape.columns ? from[k] : ZERO;
    bundle->t[i][i] = column < kept_shape.columns ? from[0] : ZERO;
    bundle->v[i][0] = ONE;
    EACH (k, BUNDLE)
        bundle->v[i][BAND + k] = ZERO;
}

INLINE void form_triangle(global Bundle *bundle)
{
    EACH (j, BUNDLE) {
        scalar overlaps[BUNDLE];
        EACH (i, j)
            overlaps[i] = inner_product(load_line(bundle->v[i] + j - i), load_line(bundle->v[j]));
        EACH (i, j) {
            scalar sum = ZERO;
            for (int k = i; k < j; k++)
                sum = multiply_add(bundle->t[i][k], overlaps[k], sum);
            bundle->t[i][j] = -multiply(bundle->t[j][j], sum);
        }
    }
}

/* They lie in the order in which they are applied: step by step, and in a step from the last sweeps on. */
kernel THREADS(1) void form_bundles(MATRIX(kept), const long first_step, const long steps,
                                    global Bundle *bundles)
{
    const long count = get_num_groups(0), sweep = (count - 1 - get_group_id(0)) * BUNDLE;
    bundles += get_group_id(0);
    for (long j = 0; j <= steps; j++) {
        prefetch_span(bundles + (j + 2) * count, sizeof(Bundle));
        for (int i = 0; i < BUNDLE && j < steps; i++)
            copy_reflector(PASS(kept), sweep + i, first_step + j, bundles + j * count);
        if (j > 0)
            form_triangle(bundles + (j - 1) * count);
    }
}

#define STRIP_COLUMNS (WIDTH / PARTS)
#define PART_VECTORS (VECTORS / PARTS)

/* A row of a strip: all its real parts, and then the imaginary ones. */
typedef union {
    vector vectors[PARTS][PART_VECTORS];
    real reals[PARTS][STRIP_COLUMNS];
} Row;

/* y + factor x */
INLINE Row add_row(Row y, scalar factor, Row x)
{
    EACH (k, PART_VECTORS) {
        EACH (part, PARTS)
            y.vectors[part][k] = fma((vector)real_part(factor), x.vectors[part][k], y.vectors[part][k]);
#if IS_COMPLEX
        y.vectors[0][k] = fma((vector)-factor.y, x.vectors[1][k], y.vectors[0][k]);
        y.vectors[1][k] = fma((vector)factor.y, x.vectors[0][k], y.vectors[1][k]);
#endif
    }
    return y;
}

/* By vectors, so that it never goes through memory. */
INLINE Row load_row(const Row *from)
{
    Row x;
    EACH (part, PARTS)
        EACH (k, PART_VECTORS)
            x.vectors[part][k] = from->vectors[part][k];
    return x;
}

INLINE void store_row(Row *to, Row x)
{
    EACH (part, PARTS)
        EACH (k, PART_VECTORS)
            to->vectors[part][k] = x.vectors[part][k];
}

INLINE Row zero_row(void)
{
    Row x;
    EACH (part, PARTS)
        EACH (k, PART_VECTORS)
            x.vectors[part][k] = 0;
    return x;
}

/* Row r, which the reflectors from `first` up to `end` reach. */
INLINE void weigh_row(Row *w, const Row *z, global const Bundle *bundle, int r, int first, int end)
{
    const Row x = load_row(z + r);
    EACH (i, BUNDLE)
        if (first <= i && i < end)
            w[i] = add_row(w[i], conjugate(bundle->v[i][r - i]), x);
}

INLINE void update_row(const Row *w, Row *z, global const Bundle *bundle, int r, int first, int end)
{
    Row x = load_row(z + r);
    EACH (i, BUNDLE)
        if (first <= i && i < end)
            x = add_row(x, -bundle->v[i][r - i], w[i]);
    store_row(z + r, x);
}

/*   W = T V^H Z      Z -= V W   */
INLINE void apply_bundle(Row *z, global const Bundle *bundle)
{
    Row w[BUNDLE];
    EACH (i, BUNDLE) {
        w[i] = load_row(z + i);
        weigh_row(w, z, bundle, i, 0, i);
    }
#pragma unroll 4
    for (int r = BUNDLE; r < BAND; r++)
        weigh_row(w, z, bundle, r, 0, BUNDLE);
    EACH (i, BUNDLE - 1)
        weigh_row(w, z, bundle, BAND + i, i + 1, BUNDLE);
    EACH (i, BUNDLE) {
        Row sum = zero_row();
        EACH (j, BUNDLE)
            if (j >= i)
                sum = add_row(sum, bundle->t[i][j], w[j]);
        w[i] = sum;
    }
#if defined(__x86_64__) || defined(__aarch64__)
    /* Or the compiler keeps rows and entries from above, in registers that it does not have. */
    __asm__ volatile("" ::: "memory");
#endif
    EACH (i, BUNDLE)
        update_row(w, z, bundle, i, 0, i + 1);
#pragma unroll 4
    for (int r = BUNDLE; r < BAND; r++) {
        prefetch_span(
            (global const char *)(bundle + 2) + (r - BUNDLE) * (sizeof(Bundle) / (BAND - BUNDLE) + 1), 1);
        update_row(w, z, bundle, r, 0, BUNDLE);
    }
    EACH (i, BUNDLE - 1)
        update_row(w, z, bundle, BAND + i, i + 1, BUNDLE);
}

INLINE void fetch_row(Row *to, global const scalar *from, int columns)
{
    if (!IS_COMPLEX && columns == STRIP_COLUMNS) {
        EACH (k, PART_VECTORS)
            to->vectors[0][k] = ((global const loose_vector *)from)[k];
        return;
    }
    store_row(to, zero_row());
    for (int j = 0; j < columns; j++)
        EACH (part, PARTS)
            to->reals[part][j] = ((global const real *)from)[j * PARTS + part];
}

INLINE void return_row(const Row *from, global scalar *to, int columns)
{
    if (!IS_COMPLEX && columns == STRIP_COLUMNS) {
        EACH (k, PART_VECTORS)
            ((global loose_vector *)to)[k] = from->vectors[0][k];
        return;
    }
    for (int j = 0; j < columns; j++)
        EACH (part, PARTS)
            ((global real *)to)[j * PARTS + part] = from->reals[part][j];
}

#define WINDOW_STEPS (WINDOW_SWEEPS / BAND)

/* A work-item takes `width` columns. It copies a window of one strip to where its rows lie end to end,
 * applies WINDOW_STEPS steps of all sweeps, and meanwhile fetches the next window. Z begins with the first
 * step's row.
 */
kernel THREADS(1) void apply_bundles(global const Bundle *bundles, const long count, const long steps,
                                     MATRIX(z), const long width, volatile global const int *stop)
{
    Row window[2 * WINDOW_SWEEPS];
    const long begin = get_group_id(0) * width, end = min(begin + width, z_shape.columns);
    for (long first = 0; first < steps; first += WINDOW_STEPS)
        for (long left = begin; left < end && !*stop; left += STRIP_COLUMNS) {
            const int some = min(steps - first, (long)WINDOW_STEPS), reach = some * BAND + count * BUNDLE - 1;
            const int rows = min(z_shape.rows - first * BAND, (long)reach);
            const int columns = min(end - left, (long)STRIP_COLUMNS);
            global scalar *strip = &AT(z, first * BAND, left);
            global const scalar *ahead = left + STRIP_COLUMNS < end
                                             ? strip + STRIP_COLUMNS
                                             : &AT(z, first * BAND + WINDOW_SWEEPS, begin);
            for (int r = 0; r < reach; r++)
                fetch_row(window + r, strip + r * z_shape.row_stride, r < rows ? columns : 0);
            global const Bundle *bundle = bundles + first * count;
            for (int j = 0; j < some; j++)
                for (int top = j * BAND + (count - 1) * BUNDLE; top >= j * BAND; top -= BUNDLE, bundle++) {
                    prefetch_span(ahead, sizeof(Row));
                    ahead += z_shape.row_stride;
                    if (top < rows)
                        apply_bundle(window + top, bundle);
                }
            for (int r = 0; r < rows; r++)
                return_row(window + r, strip + r * z_shape.row_stride, columns);
        }
}

#endif
