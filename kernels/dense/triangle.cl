/* Between the steps of a substitution: see local/panel/triangle.h. */

kernel THREADS(PLAIN_THREADS) void subtract_rows(MATRIX(from), ROW_MAP(map), MATRIX(to))
{
    for (long i = get_global_id(0); i < to_shape.rows; i += get_global_size(0)) {
        const long row = MAPPED(map, i);
        for (long j = 0; j < to_shape.columns; j++)
            AT(to, i, j) -= AT(from, row, j);
    }
}
