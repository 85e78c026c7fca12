/* The transposing copies of blas/moves.h for CPUs. A work-item walks TURN_TILE rows a
 * column at a time, so that `turned` is reached in runs and the rows' cache lines serve several columns. */
#if FAMILY_CPU

#define COLUMNS_AHEAD 8

INLINE void turn_band(bool goes_back, MATRIX(rows), ROW_MAP(map), MATRIX(turned))
{
    const long top = get_group_id(0) * TURN_TILE, left = get_group_id(1) * TURN_CPU_COLUMNS;
    const int height = min(rows_shape.rows - top, (long)TURN_TILE);
    long places[TURN_TILE];
    for (int y = 0; y < height; y++)
        places[y] = MAPPED(map, top + y) * turned_shape.column_stride;
    for (long j = left; j < min(rows_shape.columns, left + TURN_CPU_COLUMNS); j++) {
        global scalar *column = &AT(rows, top, j), *line = &AT(turned, j, 0);
        prefetch_span(line + COLUMNS_AHEAD * turned_shape.row_stride + places[0], height * sizeof(scalar));
        prefetch_span(&AT(rows, top + j % TURN_TILE, j / TURN_TILE * TURN_TILE + TURN_TILE),
                      TURN_TILE * sizeof(scalar));
        /* Vector gathers and scatters are slower than single moves. */
#pragma clang loop vectorize(disable) unroll_count(4)
        for (int y = 0; y < height; y++) {
            if (goes_back)
                column[y * rows_shape.row_stride] = conjugate_if(turned_shape.conjugated, line[places[y]]);
            else
                line[places[y]] = conjugate_if(rows_shape.conjugated, column[y * rows_shape.row_stride]);
        }
    }
}

kernel THREADS(1) void turn_rows(MATRIX(rows), ROW_MAP(map), MATRIX(turned))
{
    turn_band(false, PASS(rows), PASS_MAP(map), PASS(turned));
}

kernel THREADS(1) void turn_back(MATRIX(rows), ROW_MAP(map), MATRIX(turned))
{
    turn_band(true, PASS(rows), PASS_MAP(map), PASS(turned));
}

#endif
