/* The leaves of local/panel/triangle.h for CPUs. */
#if FAMILY_CPU

/* B = T^-1 B for a lower triangle; a work-item takes a strip of columns. */
#if IS_COMPLEX
kernel THREADS(1) void substitute(MATRIX(t), const long is_unit, MATRIX(b))
{
    const long first = get_group_id(0) * CPU_SOLVE_COLUMNS;
    const int width = min(b_shape.columns - first, (long)CPU_SOLVE_COLUMNS);
    scalar solved[CPU_TRIANGLE][CPU_SOLVE_COLUMNS];
    for (int i = 0; i < t_shape.rows; i++) {
        global scalar *row = &AT(b, i, first);
        for (int j = 0; j < CPU_SOLVE_COLUMNS; j++)
            solved[i][j] = j < width ? row[j] : ZERO;
    }
    for (int i = 0; i < t_shape.rows; i++) {
        scalar x[CPU_SOLVE_COLUMNS];
        EACH (j, CPU_SOLVE_COLUMNS)
            x[j] = solved[i][j];
        for (int p = 0; p < i; p++) {
            const scalar factor = -READ(t, i, p);
            EACH (j, CPU_SOLVE_COLUMNS)
                x[j] = multiply_add(factor, solved[p][j], x[j]);
        }
        if (!is_unit) {
            const scalar divisor = READ(t, i, i), reciprocal = divide(ONE, divisor);
            EACH (j, CPU_SOLVE_COLUMNS)
                x[j] = quotient(x[j], divisor, reciprocal);
        }
        EACH (j, CPU_SOLVE_COLUMNS)
            solved[i][j] = x[j];
        global scalar *row = &AT(b, i, first);
        for (int j = 0; j < width; j++)
            row[j] = solved[i][j];
    }
}
#else
/* Real triangles may be eight leaves long. CPU_ROWS rows at a time stay in registers, as in a product. */
#define STRIP (WIDTH < CPU_SOLVE_COLUMNS ? WIDTH : CPU_SOLVE_COLUMNS)
typedef vector StripRow[STRIP / LANES];

INLINE void solve_rows(MATRIX(t), long is_unit, int top, StripRow *solved)
{
    StripRow x[CPU_ROWS];
    global const real *factors[CPU_ROWS];
    EACH (i, CPU_ROWS) {
        const int row = min(top + i, (int)t_shape.rows - 1);
        factors[i] = &AT(t, row, 0);
        EACH (v, STRIP / LANES)
            x[i][v] = solved[row][v];
    }
    for (long p = 0, at = 0; p < top; p++, at += t_shape.column_stride)
        EACH (i, CPU_ROWS)
            EACH (v, STRIP / LANES)
                x[i][v] = fma((vector)-factors[i][at], solved[p][v], x[i][v]);
    EACH (i, CPU_ROWS) {
        if (top + i >= t_shape.rows)
            break;
        EACH (p, CPU_ROWS)
            if (p < i)
                EACH (v, STRIP / LANES)
                    x[i][v] = fma((vector)-factors[i][(top + p) * t_shape.column_stride], x[p][v], x[i][v]);
        if (!is_unit) {
            const real divisor = factors[i][(top + i) * t_shape.column_stride], reciprocal = 1 / divisor;
            EACH (v, STRIP / LANES) { /* as quotient() */
                const vector estimate = x[i][v] * reciprocal;
                x[i][v] = fma(fma(-estimate, (vector)divisor, x[i][v]), (vector)reciprocal, estimate);
            }
        }
        EACH (v, STRIP / LANES)
            solved[top + i][v] = x[i][v];
    }
}

kernel THREADS(1) void substitute(MATRIX(t), const long is_unit, MATRIX(b))
{
    StripRow solved[8 * CPU_TRIANGLE];
    const long end = min(b_shape.columns, (long)(get_group_id(0) + 1) * CPU_SOLVE_COLUMNS);
    for (long first = get_group_id(0) * CPU_SOLVE_COLUMNS; first < end; first += STRIP) {
        const int width = min(end - first, (long)STRIP);
        for (int i = 0; i < t_shape.rows; i++) {
            prefetch_span(&AT(b, i + 8, first), sizeof(StripRow));
            if (width == STRIP)
                EACH (v, STRIP / LANES)
                    solved[i][v] = ((global const loose_vector *)&AT(b, i, first))[v];
            else
                for (int j = 0; j < STRIP; j++)
                    ((real *)solved[i])[j] = j < width ? (&AT(b, i, first))[j] : 0;
        }
        for (int top = 0; top < t_shape.rows; top += CPU_ROWS)
            solve_rows(PASS(t), is_unit, top, solved);
        for (int i = 0; i < t_shape.rows; i++)
            if (width == STRIP)
                EACH (v, STRIP / LANES)
                    ((global loose_vector *)&AT(b, i, first))[v] = solved[i][v];
            else
                for (int j = 0; j < width; j++)
                    (&AT(b, i, first))[j] = ((const real *)solved[i])[j];
    }
}
#endif

kernel THREADS(1) void factor_triangle(MATRIX(a), const long first_row, global int *mark)
{
    const int order = a_shape.rows;
    for (int k = 0; k < order; k++) {
        global scalar *pivot_row = &AT(a, k, 0);
        const real square = real_part(pivot_row[k]), root = sqrt(square);
        if (!(square > 0))
            *mark = min(*mark, (int)first_row + k);
        pivot_row[k] = make_scalar(root, 0);
        for (int j = k + 1; j < order; j++)
            pivot_row[j] /= root;
        for (int i = k + 1; i < order; i++) {
            global scalar *row = &AT(a, i, 0);
            const scalar factor = -conjugate(pivot_row[i]);
            for (int j = i; j < order; j++)
                row[j] = multiply_add(factor, pivot_row[j], row[j]);
        }
    }
}

#endif
