/* One work-item to a tile. It copies HELD_ROWS rows to the cache, and goes along them and then down them. */
#if FAMILY_CPU

#define HELD_ROWS 8
#define STRIP_VECTORS (CENSUS_STRIP / LANES)

typedef union {
    real reals[CENSUS_STRIP];
    vector vectors[STRIP_VECTORS];
} Plane;

/* The real parts; of complex entries also the imaginary parts and the moduli. */
typedef struct {
    Plane planes[2 * PARTS - 1];
} Row;

typedef struct {
    vector products[THIN_VECTORS][PARTS], norms[CENSUS_NORMS];
} Tally;

INLINE void tally(Tally *lines, const Row *row, int at, const vector factors[THIN_VECTORS], bool weighs,
                  real threshold)
{
    const vector size =
        IS_COMPLEX ? row->planes[2 * PARTS - 2].vectors[at] : fabs(row->planes[0].vectors[at]);
    EACH (v, THIN_VECTORS)
        EACH (part, PARTS)
            lines->products[v][part] =
                fma(row->planes[part].vectors[at], factors[v], lines->products[v][part]);
    lines->norms[CENSUS_LARGEST] = size > lines->norms[CENSUS_LARGEST] ? size : lines->norms[CENSUS_LARGEST];
    lines->norms[CENSUS_SUM] = fma(size, weighs ? factors[0] : (vector)1, lines->norms[CENSUS_SUM]);
    lines->norms[CENSUS_COUNT] += size >= threshold ? (vector)1 : (vector)0;
}

INLINE scalar field_of(const Tally *lines, int field, int lane)
{
    return field < THIN_VECTORS
               ? make_scalar(lines->products[field][0][lane], lines->products[field][PARTS - 1][lane])
               : make_scalar(lines->norms[field - THIN_VECTORS][lane], 0);
}

/* With zeros outside `own`. */
INLINE void load_row(Row *row, global const scalar *entries, Lines own)
{
    const bool is_whole = own.end - own.begin == CENSUS_STRIP;
    if (is_whole && !IS_COMPLEX) {
        for (int at = 0; at < STRIP_VECTORS; at++)
            row->planes[0].vectors[at] = ((global const loose_vector *)entries)[at];
        return;
    }
    if (!is_whole)
        *row = (Row){{{{0}}}};
    for (int j = own.begin; j < own.end; j++) {
        row->planes[0].reals[j] = real_part(entries[j]);
#if IS_COMPLEX
        row->planes[1].reals[j] = imaginary_part(entries[j]);
        row->planes[2].reals[j] = modulus(entries[j]);
#endif
    }
}

kernel THREADS(1) void tally_tiles(TILE_ARGUMENTS)
{
    const int strip = get_group_id(0), band = get_group_id(1);
    const Lines rows = tile_span(band, height, a_shape.rows),
                columns = tile_span(strip, CENSUS_STRIP, a_shape.columns);
    const int width = columns.end - columns.begin, vectors = (width + LANES - 1) / LANES;
    real sum = 0;
    Plane z[THIN_VECTORS];
    for (int j = 0; j < CENSUS_STRIP; j++)
        sum += sampled(PASS(sample), skipped, j);
    for (int j = 0; j < vectors * LANES; j++)
        EACH (v, THIN_VECTORS)
            z[v].reals[j] =
                column_factor(PASS(given), v, columns.begin + j, MAPPED(across, columns.begin + j));
    const real threshold = threshold_for(sum, PASS(sample), skipped);
    if (strip == 0 && band == 0)
        AT(used_threshold, 0, 0) = make_scalar(threshold, 0);

    for (int is_below = 0; is_below < 2; is_below++) {
        const Lines reached = lines_beside(
            PASS_MAP(down), rows, MAPPED(across, is_below ? columns.begin : columns.end - 1), is_below);
        if (reached.begin == reached.end)
            continue;
        Tally down_columns[STRIP_VECTORS] = {{{{0}}}};
        for (int top = reached.begin; top < reached.end; top += HELD_ROWS) {
            const int count = min(reached.end - top, HELD_ROWS);
            Row held[HELD_ROWS];
            real y[HELD_ROWS][THIN_VECTORS];
            for (int r = 0; r < count; r++) {
                const long place = MAPPED(down, top + r);
                const Lines own = lines_beside(PASS_MAP(across), columns, place, !is_below);
                global const scalar *entries = &AT(a, top + r, columns.begin);
                load_row(&held[r], entries, (Lines){own.begin - columns.begin, own.end - columns.begin});
                EACH (v, THIN_VECTORS)
                    y[r][v] = row_factor(PASS(weights), v, top + r, place);
                Tally row = {{{0}}};
                for (int at = 0; at < vectors; at++) {
                    vector factors[THIN_VECTORS];
                    EACH (v, THIN_VECTORS)
                        factors[v] = z[v].vectors[at];
                    prefetch_span(entries + HELD_ROWS * a_shape.row_stride + at * LANES,
                                  LANES * sizeof(scalar));
                    tally(&row, &held[r], at, factors, false, threshold);
                }
                EACH (field, CENSUS_FIELDS) {
                    scalar joined = field_of(&row, field, 0);
                    EACH (lane, LANES - 1)
                        joined = join_field(field, joined, field_of(&row, field, lane + 1));
                    PART_OF(row_parts, strip, !is_below, field, top + r) = joined;
                }
            }
            for (int at = 0; at < vectors; at++) {
                Tally lines = down_columns[at];
                for (int r = 0; r < count; r++) {
                    vector factors[THIN_VECTORS];
                    EACH (v, THIN_VECTORS)
                        factors[v] = y[r][v];
                    tally(&lines, &held[r], at, factors, weights_shape.columns, threshold);
                }
                down_columns[at] = lines;
            }
        }
        const Lines own = lines_beside(PASS_MAP(across), columns,
                                       MAPPED(down, is_below ? rows.end - 1 : rows.begin), !is_below);
        EACH (field, CENSUS_FIELDS)
            for (int j = own.begin - columns.begin; j < own.end - columns.begin; j++)
                PART_OF(column_parts, band, is_below, field, columns.begin + j) =
                    field_of(&down_columns[j / LANES], field, j % LANES);
    }
}

#endif
