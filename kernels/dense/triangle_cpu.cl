/* The leaves of local/triangle.h for CPUs. */
#if FAMILY_CPU

/* B = T^-1 B for a lower triangle; a work-item takes a strip of columns. */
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

#endif
