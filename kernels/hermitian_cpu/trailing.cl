/* See local/hermitian/trailing.h. */
#if FAMILY_CPU

#define PAIR_REALS (2 * CPU_BAND_REALS)
#define CHUNK_REALS 256 /* of A's rows: they stay in the cache between the two products */

#define EACH_PANEL_ROW(i, rows, step)                                                                        \
    for (long i = get_group_id(0) * PANEL_ROWS; i < min((long)(get_group_id(0) + 1) * PANEL_ROWS, rows);     \
         i += step)

/* A real V is a right operand as it lies. */
kernel THREADS(1) void expand_reflectors(MATRIX(v), global vector *expanded)
{
    EACH_PANEL_ROW(i, v_shape.rows, 1)
    {
        const Line row = load_line(&AT(v, i, 0));
        EACH (k, LINE_VECTORS)
            store_expanded(expanded + i * PARTS * LINE_VECTORS + k, LINE_VECTORS, row.vectors[k]);
    }
}

/* `left` is dense, and may be read for a slab past its end. Each slice of TRAILING_COLUMNS has a line of
 * `partial` for each row. */
kernel THREADS(1) void update_and_multiply(MATRIX(a), MATRIX(left), MATRIX(right), MATRIX(v),
                                           global Line *partial, volatile global const int *stop)
{
    const long columns = a_shape.columns * PARTS, stride = a_shape.row_stride * PARTS;
    const long first = get_group_id(0) * TRAILING_ROWS, end = min(first + TRAILING_ROWS, a_shape.rows);
    const long begin = get_group_id(1) * TRAILING_COLUMNS, last = min(begin + TRAILING_COLUMNS, columns);
    partial += get_group_id(1) * get_num_groups(0) * TRAILING_ROWS;
    for (long start = begin; start < last && !*stop; start += CHUNK_REALS)
        for (long top = first; top < end; top += CPU_ROWS) {
            const int width = min(last - start, (long)CHUNK_REALS);
            const Slab slab = slab_at(PASS(a), top, start);
            global const real *ahead = top + CPU_ROWS < end   ? slab.rows[0] + CPU_ROWS * stride
                                       : start + width < last ? slab_at(PASS(a), first, start + width).rows[0]
                                                              : slab_at(PASS(a), end, begin).rows[0];
            for (int j = 0; j < width && left_shape.columns > 0; j += TILE_REALS) {
                const Strip strip = {(global const real *)&AT(right, (start + j) / PARTS, 0), TILE_REALS};
                subtract_tile(multiply_tile(even_slab(&AT(left, top, 0), PAIR_REALS), 1, strip, PAIR_REALS,
                                            (Strip){ahead + j, stride}),
                              &slab, j, min(width - j, TILE_REALS));
            }
            ROLLED
            for (int k = 0; k < LINE_VECTORS; k += TILE_VECTORS) {
                const Strip strip = {(global const real *)&AT(v, start, 0) + k * LANES, CPU_BAND_REALS};
                add_tile(multiply_tile(slab, 1, strip, width, NOTHING_AHEAD), partial[top].vectors + k,
                         LINE_VECTORS, start == begin);
            }
        }
}

kernel THREADS(1) void gather_products(global const Line *partial, MATRIX(a), MATRIX(t), MATRIX(share))
{
    const long slices = (a_shape.columns * PARTS + TRAILING_COLUMNS - 1) / TRAILING_COLUMNS;
    const long step = (a_shape.rows + TRAILING_ROWS - 1) / TRAILING_ROWS * TRAILING_ROWS;
    EACH_PANEL_ROW(i, a_shape.rows, 1)
    {
        prefetch_span(&AT(a, i + 8, 0), sizeof(Line));
        Line sum = zero_line();
        for (long slice = 0; slice < slices; slice++)
            sum = add_multiple(sum, ONE, partial[slice * step + i]);
        store_line(&AT(share, i, 0), combine_lines(&AT(t, 0, 0), BAND, &sum));
        if (a_shape.columns >= BAND)
            store_line(&AT(share, i, BAND), load_line(&AT(a, i, 0)));
        else
            for (int j = 0; j < a_shape.columns; j++)
                AT(share, i, BAND + j) = AT(a, i, j);
    }
}

/* All ranks' rows of [X, the next panel]. V begins with the matrix's row `origin`. */
#define SHARES MATRIX(shares), const Layout layout, const long origin

/* BAND rows from V's i-th on lie together. */
INLINE global scalar *shared_rows(SHARES, long i)
{
    const long owner = (origin + i) / layout.block % layout.ranks;
    return &AT(shares, owner * (shares_shape.rows / layout.ranks) + local_row(layout, origin + i), 0);
}

/* Half of [W V]^H, for the BAND columns from the i-th on. It lies in strips of TILE_REALS. */
INLINE void pack_right(MATRIX(right), long i, int first_row, const Line *adjoint)
{
    global vector *strips = (global vector *)&AT(right, i, 0);
    ROLLED
    for (int p = 0; p < BAND; p++)
        EACH (k, LINE_VECTORS)
            store_expanded(strips + (k / TILE_VECTORS * PAIR_REALS + (first_row + p) * PARTS) * TILE_VECTORS +
                               k % TILE_VECTORS,
                           TILE_VECTORS, adjoint[p].vectors[k]);
}

/* Each work-item's part of V^H X. */
kernel THREADS(1) void weigh_products(MATRIX(v), SHARES, MATRIX(right), global Line *parts)
{
    parts += get_group_id(0) * BAND;
    EACH_PANEL_ROW(i, v_shape.rows, BAND)
    {
        global const scalar *x = shared_rows(PASS(shares), layout, origin, i);
        global const scalar *next = shared_rows(PASS(shares), layout, origin, i + BAND);
        Line adjoint[BAND];
        transpose_lines(&AT(v, i, 0), BAND, min(v_shape.rows - i, (long)BAND), adjoint);
        ROLLED
        for (int p = 0; p < BAND; p++) {
            prefetch_span(next + p * 2 * BAND, sizeof(Line));
            prefetch_span(&AT(v, i + BAND + p, 0), sizeof(Line));
            prefetch_span((global const Line *)&AT(right, i, 0) + (BAND + p) * PARTS, PARTS * sizeof(Line));
            const Line sum = combine_lines(x, 2 * BAND, adjoint + p);
            parts[p] = i % PANEL_ROWS == 0 ? sum : add_multiple(sum, ONE, parts[p]);
        }
        pack_right(PASS(right), i, BAND, adjoint);
    }
}

/* What form_pairs needs of the whole panel. */
typedef struct {
    scalar form[BAND * BAND];                        /* -T^H V^H X / 2 */
    scalar w_next[BAND * BAND], v_next[BAND * BAND]; /* the next panel's columns of W^H and V^H */
} Totals;

INLINE void store_adjoint(global scalar *to, global const scalar *lines, int count)
{
    Line adjoint[BAND];
    transpose_lines(lines, BAND, count, adjoint);
    for (int p = 0; p < BAND; p++)
        store_line(to + p * BAND, adjoint[p]);
}

kernel THREADS(1) void total_products(MATRIX(v), SHARES, MATRIX(t), global Line *parts, global Totals *totals)
{
    for (long at = BAND; at < (v_shape.rows + PANEL_ROWS - 1) / PANEL_ROWS * BAND; at++)
        parts[at % BAND] = add_multiple(parts[at % BAND], ONE, parts[at]);
    Line adjoint[BAND];
    transpose_lines(&AT(t, 0, 0), BAND, BAND, adjoint);
    ROLLED
    for (int p = 0; p < BAND; p++)
        store_line(totals->form + p * BAND,
                   multiple_of(-ONE / 2, combine_lines(parts->entries, BAND, adjoint + p)));
    global const scalar *x = shared_rows(PASS(shares), layout, origin, 0);
    const int count = min(v_shape.rows, (long)BAND);
    ROLLED
    for (int i = 0; i < count; i++) {
        const Line row = load_line(&AT(v, i, 0));
        parts[i] = add_multiple(load_line(x + i * 2 * BAND), ONE, combine_lines(totals->form, BAND, &row));
    }
    store_adjoint(totals->w_next, parts->entries, count);
    store_adjoint(totals->v_next, &AT(v, 0, 0), count);
}

/* W takes X's place. With `advances`, the next panel takes V's. `left` has all of this rank's rows. */
kernel THREADS(1) void form_pairs(MATRIX(v), SHARES, global const Totals *totals, MATRIX(left), MATRIX(right),
                                  const long advances)
{
    EACH_PANEL_ROW(top, v_shape.rows, BAND)
    {
        global scalar *x = shared_rows(PASS(shares), layout, origin, top);
        global const scalar *next = shared_rows(PASS(shares), layout, origin, top + BAND);
        global scalar *own =
            owns_row(layout, origin + top) ? &AT(left, local_row(layout, origin + top), 0) : 0;
        const int count = min(v_shape.rows - top, (long)BAND);
        ROLLED
        for (int i = 0; i < count; i++) {
            prefetch_span(next + i * 2 * BAND, (1 + advances) * sizeof(Line));
            prefetch_span(&AT(v, top + BAND + i, 0), sizeof(Line));
            prefetch_span((global const Line *)&AT(right, top, 0) + i * PARTS, PARTS * sizeof(Line));
            const Line row = load_line(&AT(v, top + i, 0));
            const Line w =
                add_multiple(load_line(x + i * 2 * BAND), ONE, combine_lines(totals->form, BAND, &row));
            store_line(x + i * 2 * BAND, w);
            if (own) {
                store_line(own + i * 2 * BAND, row);
                store_line(own + i * 2 * BAND + BAND, w);
            }
            if (advances) {
                const Line change = add_multiple(combine_lines(totals->w_next, BAND, &row), ONE,
                                                 combine_lines(totals->v_next, BAND, &w));
                store_line(&AT(v, top + i, 0),
                           add_multiple(load_line(x + i * 2 * BAND + BAND), -ONE, change));
            }
        }
        Line adjoint[BAND];
        transpose_lines(x, 2 * BAND, count, adjoint);
        pack_right(PASS(right), top, 0, adjoint);
    }
}

#endif
