/* Joining the tiles' parts of each line, in their order. */

#if FAMILY_CPU
#define LINE_THREADS 1
#else
#define LINE_THREADS CENSUS_STRIP
#endif

/* Of row i of a matrix whose columns the map places; zero if the row does not meet the diagonal there. */
INLINE scalar diagonal_entry(MATRIX(a), int i, long place, ROW_MAP(others))
{
    const int j = lines_before(PASS_MAP(others), a_shape.columns, place);
    return j < a_shape.columns && MAPPED(others, j) == place ? AT(a, i, j) : ZERO;
}

/* `length` entries in tiles of `width` make the line. Only a product takes in the diagonal entry. */
INLINE void join_line(MATRIX(parts), int field, int line, long place, scalar diagonal, ROW_MAP(others),
                      long length, int width, bool adds, MATRIX(products), MATRIX(norms))
{
    const bool is_product = field < THIN_VECTORS;
    if (!is_product && norms_shape.rows == 0)
        return;
    scalar sums[2] = {ZERO, ZERO};
    EACH (is_after, 2) {
        const Lines side = lines_beside(PASS_MAP(others), (Lines){0, length}, place, is_after);
        const int end = side.begin < side.end ? (side.end + width - 1) / width : 0;
#pragma unroll 16
        for (int tile = side.begin / width; tile < end; tile++)
            sums[is_after] = join_field(field, sums[is_after], PART_OF(parts, tile, is_after, field, line));
    }
    const scalar own = is_product ? diagonal * probe_entry(field, place) : ZERO;
    global scalar *total = is_product ? &AT(products, field, line) : &AT(norms, field - THIN_VECTORS, line);
    if (is_product && products_shape.rows > THIN_VECTORS) {
        global scalar *after = &AT(products, field + THIN_VECTORS, line);
        *after = sums[1] + own + (adds ? *after : ZERO);
    } else {
        sums[0] = join_field(field, sums[0], sums[1]);
    }
    *total = join_field(field, sums[0] + own, adds ? *total : ZERO);
}

/* The groups along the grid take the rows and then the columns, and those down it the fields. */
kernel THREADS(LINE_THREADS) void join_tiles(MATRIX(a), ROW_MAP(down), ROW_MAP(across), const long height,
                                             MATRIX(row_parts), MATRIX(column_parts), const long is_hermitian,
                                             const long is_later_band, MATRIX(row_products),
                                             MATRIX(row_norms), MATRIX(column_products), MATRIX(column_norms),
                                             MATRIX(diagonal))
{
    const int field = get_group_id(1), group = get_group_id(0);
    const int row_groups = (a_shape.rows + CENSUS_STRIP - 1) / CENSUS_STRIP;
    if (group >= row_groups) {
        const Lines columns = tile_span(group - row_groups, CENSUS_STRIP, a_shape.columns);
        const Shape turned = {a_shape.offset, a_shape.columns, a_shape.rows, a_shape.column_stride,
                              a_shape.row_stride};
        for (int j = columns.begin + LOCAL_ID; j < columns.end; j += LINE_THREADS) {
            const long place = MAPPED(across, j);
            const scalar entry = is_hermitian ? ZERO : diagonal_entry(a, turned, j, place, PASS_MAP(down));
            join_line(PASS(column_parts), field, j, place, entry, PASS_MAP(down), a_shape.rows, height,
                      is_later_band, PASS(column_products), PASS(column_norms));
        }
        return;
    }
    const Lines rows = tile_span(group, CENSUS_STRIP, a_shape.rows);
    for (int i = rows.begin + LOCAL_ID; i < rows.end; i += LINE_THREADS) {
        const long place = MAPPED(down, i);
        const scalar entry = diagonal_entry(PASS(a), i, place, PASS_MAP(across));
        join_line(PASS(row_parts), field, i, place, is_hermitian ? make_scalar(real_part(entry), 0) : entry,
                  PASS_MAP(across), a_shape.columns, CENSUS_STRIP, false, PASS(row_products),
                  PASS(row_norms));
        if (field == 0)
            AT(diagonal, 0, i) = entry;
    }
}

/* The products of the Hermitian matrix that has the upper triangle, and their gaps from the lower one's. */
kernel THREADS(LINE_THREADS) void fold_sides(MATRIX(of_rows), MATRIX(of_columns), const real rounding,
                                             MATRIX(products), MATRIX(gaps))
{
    const Lines lines = tile_span(get_group_id(0), CENSUS_STRIP, gaps_shape.columns);
    for (int i = lines.begin + LOCAL_ID; i < lines.end; i += LINE_THREADS) {
        scalar upper[THIN_VECTORS];
        real widest = 0;
        EACH (v, THIN_VECTORS) {
            upper[v] = AT(of_rows, THIN_VECTORS + v, i) + conjugate(AT(of_columns, v, i));
            const scalar lower = AT(of_rows, v, i) + conjugate(AT(of_columns, THIN_VECTORS + v, i));
            widest = larger_or_infinity(widest, modulus(upper[v] - lower) + rounding * modulus(upper[v]));
        }
        EACH (v, THIN_VECTORS)
            AT(products, v, i) = upper[v];
        AT(gaps, 0, i) = make_scalar(widest, 0);
    }
}
