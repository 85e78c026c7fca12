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
#else
/* Real triangles may be eight leaves long. CPU_ROWS rows at a time stay in registers, as in a product. */
#define STRIP (WIDTH < CPU_SOLVE_COLUMNS ? WIDTH : CPU_SOLVE_COLUMNS)
typedef vector StripRow[STRIP / LANES];

/* x = the rows from `top` on, less what the first `count` give to them. */
INLINE void subtract_solved(StripRow x[CPU_ROWS], global const real *factors[CPU_ROWS], MATRIX(t), int top,
                            int count, const StripRow *solved)
{
    EACH (i, CPU_ROWS) {
        const int row = min(top + i, (int)t_shape.rows - 1);
        factors[i] = &AT(t, row, 0);
        EACH (v, STRIP / LANES)
            x[i][v] = solved[row][v];
    }
    for (long p = 0, at = 0; p < count; p++, at += t_shape.column_stride)
        EACH (i, CPU_ROWS)
            EACH (v, STRIP / LANES)
                x[i][v] = fma((vector)-factors[i][at], solved[p][v], x[i][v]);
}

/* As quotient(). */
INLINE void divide_row(StripRow x, real divisor)
{
    const real reciprocal = 1 / divisor;
    EACH (v, STRIP / LANES) {
        const vector estimate = x[v] * reciprocal;
        x[v] = fma(fma(-estimate, (vector)divisor, x[v]), (vector)reciprocal, estimate);
    }
}

INLINE void solve_rows(MATRIX(t), long is_unit, int top, StripRow *solved)
{
    StripRow x[CPU_ROWS];
    global const real *factors[CPU_ROWS];
    subtract_solved(x, factors, PASS(t), top, top, solved);
    EACH (i, CPU_ROWS) {
        if (top + i >= t_shape.rows)
            break;
        EACH (p, CPU_ROWS)
            if (p < i)
                EACH (v, STRIP / LANES)
                    x[i][v] = fma((vector)-factors[i][(top + p) * t_shape.column_stride], x[p][v], x[i][v]);
        if (!is_unit)
            divide_row(x[i], factors[i][(top + i) * t_shape.column_stride]);
        EACH (v, STRIP / LANES)
            solved[top + i][v] = x[i][v];
    }
}

/* Solves the `width` columns of B from `first` on, and leaves a copy in `solved`. */
INLINE void solve_strip(MATRIX(t), long is_unit, MATRIX(b), long first, int width, StripRow *solved)
{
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

kernel THREADS(1) void substitute(MATRIX(t), const long is_unit, MATRIX(b))
{
    StripRow solved[8 * CPU_TRIANGLE];
    const long end = min(b_shape.columns, (long)(get_group_id(0) + 1) * CPU_SOLVE_COLUMNS);
    for (long first = get_group_id(0) * CPU_SOLVE_COLUMNS; first < end; first += STRIP)
        solve_strip(PASS(t), is_unit, PASS(b), first, min(end - first, (long)STRIP), solved);
}

/* The Cholesky factor of a strip's square on the diagonal. Entries below the diagonal count for nothing. */
INLINE void factor_square(StripRow *square, int order, int first_row, global int *mark)
{
    for (int k = 0; k < order; k++) {
        real *pivot_row = (real *)square[k];
        const real root = sqrt(pivot_row[k]);
        if (!(pivot_row[k] > 0))
            *mark = min(*mark, first_row + k);
        divide_row(square[k], root);
        pivot_row[k] = root;
        for (int i = k + 1; i < order; i++) {
            const vector factor = -pivot_row[i];
            EACH (v, STRIP / LANES)
                square[i][v] = fma(factor, square[k][v], square[i][v]);
        }
    }
}

/* Each strip of columns is solved with the factor left of it, and then its square is factored. */
kernel THREADS(1) void factor_triangle(MATRIX(a), const long first_row, global int *mark)
{
    StripRow solved[8 * CPU_TRIANGLE];
    for (int first = 0; first < a_shape.rows; first += STRIP) {
        const int width = min((int)a_shape.rows - first, STRIP), end = first + width;
        Shape transposed = {a_shape.offset, first, first, a_shape.column_stride, a_shape.row_stride, 0};
        solve_strip(a, transposed, false, PASS(a), first, width, solved);
        for (int i = first; i < end; i++)
            for (int j = first; j < first + STRIP; j++)
                ((real *)solved[i])[j - first] = i <= j && j < end ? AT(a, i, j) : 0;
        transposed.rows = end;
        for (int top = first; top < end; top += CPU_ROWS) {
            StripRow x[CPU_ROWS];
            global const real *factors[CPU_ROWS];
            subtract_solved(x, factors, a, transposed, top, first, solved);
            EACH (i, CPU_ROWS)
                if (top + i < end)
                    EACH (v, STRIP / LANES)
                        solved[top + i][v] = x[i][v];
        }
        factor_square(solved + first, width, first_row + first, mark);
        for (int i = first; i < end; i++)
            for (int j = i; j < end; j++)
                AT(a, i, j) = ((const real *)solved[i])[j - first];
    }
}
#endif

#endif
