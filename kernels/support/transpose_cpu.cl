/* The transposing copies of local/entrywise/moves.h for CPUs. A work-item walks TRANSPOSE_TILE rows a
 * column at a time, so that `transposed` is reached in runs and the rows' cache lines serve several columns.
 */
#if FAMILY_CPU

#define COLUMNS_AHEAD 8

INLINE void transpose_band(bool goes_back, MATRIX(rows), ROW_MAP(map), MATRIX(transposed))
{
    const long top = get_group_id(0) * TRANSPOSE_TILE, left = get_group_id(1) * TRANSPOSE_CPU_COLUMNS;
    const int height = min(rows_shape.rows - top, (long)TRANSPOSE_TILE);
    long places[TRANSPOSE_TILE];
    for (int y = 0; y < height; y++)
        places[y] = MAPPED(map, top + y) * transposed_shape.column_stride;
    for (long j = left; j < min(rows_shape.columns, left + TRANSPOSE_CPU_COLUMNS); j++) {
        global scalar *column = &AT(rows, top, j), *row = &AT(transposed, j, 0);
        prefetch_span(row + COLUMNS_AHEAD * transposed_shape.row_stride + places[0], height * sizeof(scalar));
        prefetch_span(
            &AT(rows, top + j % TRANSPOSE_TILE, j / TRANSPOSE_TILE * TRANSPOSE_TILE + TRANSPOSE_TILE),
            TRANSPOSE_TILE * sizeof(scalar));
        /* Vector gathers and scatters are slower than single moves. */
#pragma clang loop vectorize(disable) unroll_count(4)
        for (int y = 0; y < height; y++) {
            if (goes_back)
                column[y * rows_shape.row_stride] = conjugate_if(transposed_shape.conjugated, row[places[y]]);
            else
                row[places[y]] = conjugate_if(rows_shape.conjugated, column[y * rows_shape.row_stride]);
        }
    }
}

kernel THREADS(1) void transpose_rows(MATRIX(rows), ROW_MAP(map), MATRIX(transposed))
{
    transpose_band(false, PASS(rows), PASS_MAP(map), PASS(transposed));
}

kernel THREADS(1) void transpose_back(MATRIX(rows), ROW_MAP(map), MATRIX(transposed))
{
    transpose_band(true, PASS(rows), PASS_MAP(map), PASS(transposed));
}

#endif
