/* The entry-by-entry steps of refinement: see local/entrywise/residuals.h. */

kernel THREADS(ENTRY_THREADS) void copy_moduli(MATRIX(from), MATRIX(to), const scalar sign)
{
    EACH_ROW (i, to_shape)
        EACH_COLUMN (j, to_shape)
            AT(to, i, j) = sign * modulus(AT(from, i, j));
}

kernel THREADS(ENTRY_THREADS) void weigh_residuals(MATRIX(r), MATRIX(sizes), const scalar rounding)
{
    EACH_ROW (i, r_shape)
        EACH_COLUMN (j, r_shape) {
            const real size = modulus(AT(r, i, j));
            const real error = size == 0 ? 0 : size / fmax(size, fabs(real_part(AT(sizes, i, j))));
            AT(sizes, i, j) = make_scalar(error, 0);
            if (error <= real_part(rounding))
                AT(r, i, j) = ZERO;
        }
}

kernel THREADS(ENTRY_THREADS) void add_correction(MATRIX(correction), MATRIX(noise), MATRIX(x))
{
    EACH_ROW (i, x_shape)
        EACH_COLUMN (j, x_shape) {
            const scalar sum = AT(x, i, j) + AT(correction, i, j);
            const real size = modulus(AT(correction, i, j));
            const bool stays_zero = modulus(AT(x, i, j)) == 0 && size < real_part(AT(noise, 0, j));
            AT(x, i, j) = stays_zero || 256 * modulus(sum) < size ? ZERO : sum;
        }
}
