/* Entry-by-entry work: see local/entrywise/entries.h. */

kernel THREADS(ENTRY_THREADS) void fill(MATRIX(a), MASK(mask), const scalar value)
{
    EACH_ROW (i, a_shape) {
        const Crossing diagonal = CROSSING(mask, i);
        EACH_COLUMN (j, a_shape)
            if (is_in_part(mask_part, diagonal, j))
                AT(a, i, j) = value;
    }
}

kernel THREADS(ENTRY_THREADS) void copy(MATRIX(from), MATRIX(to))
{
    EACH_ROW (i, to_shape)
        EACH_COLUMN (j, to_shape)
            AT(to, i, j) = READ(from, i, j);
}

kernel THREADS(ENTRY_THREADS) void copy_part(MATRIX(from), MASK(mask), MATRIX(to))
{
    EACH_ROW (i, to_shape) {
        const Crossing diagonal = CROSSING(mask, i);
        EACH_COLUMN (j, to_shape)
            AT(to, i, j) = masked(mask_part, diagonal, j, READ(from, i, j));
    }
}

kernel THREADS(ENTRY_THREADS) void scale_and_shift(MATRIX(a), MASK(mask), const scalar scale,
                                                   const scalar shift)
{
    EACH_ROW (i, a_shape) {
        const Crossing diagonal = CROSSING(mask, i);
        EACH_COLUMN (j, a_shape) {
            const scalar scaled = multiply(scale, READ(a, i, j));
            AT(a, i, j) = side_of(diagonal, j) == PART_DIAGONAL ? scaled + shift : scaled;
        }
    }
}

kernel THREADS(ENTRY_THREADS) void scale(MATRIX(a), MASK(mask), MATRIX(row_weights), MATRIX(column_weights))
{
    EACH_ROW (i, a_shape) {
        const Crossing diagonal = CROSSING(mask, i);
        const real row_weight = row_weights_shape.columns ? real_part(AT(row_weights, 0, i)) : 1;
        EACH_COLUMN (j, a_shape) {
            /* The weights' own product is exact unless it leaves the range, and then they pull one way. */
            const real column_weight = column_weights_shape.columns ? real_part(AT(column_weights, 0, j)) : 1;
            const real both = row_weight * column_weight;
            if (is_in_part(mask_part, diagonal, j))
                AT(a, i, j) = isnormal(both) ? AT(a, i, j) * both : AT(a, i, j) * row_weight * column_weight;
        }
    }
}

kernel THREADS(ENTRY_THREADS) void take_diagonal(MATRIX(a), ROW_MAP(map), MATRIX(to))
{
    EACH_ROW (row, to_shape)
        EACH_COLUMN (i, to_shape)
            AT(to, row, i) = AT(a, i, MAPPED(map, i));
}

INLINE bool is_finite(scalar value)
{
    return fabs(real_part(value)) < INFINITY && fabs(imaginary_part(value)) < INFINITY;
}

/* `found` starts at INT_MAX; a later row or column than that counts as the one before it. */
kernel THREADS(ENTRY_THREADS) void find_nonfinite(MATRIX(a), MASK(mask), const long marks_column,
                                                  global int *found)
{
    EACH_ROW (i, a_shape) {
        const Crossing diagonal = CROSSING(mask, i);
        int is_bad = 0;
        EACH_COLUMN (j, a_shape)
            is_bad |= is_in_part(mask_part, diagonal, j) & !is_finite(AT(a, i, j));
        if (!is_bad)
            continue;
        EACH_COLUMN (j, a_shape)
            if (is_in_part(mask_part, diagonal, j) && !is_finite(AT(a, i, j))) {
                atomic_min(found, (int)min(marks_column ? j : i, (long)INT_MAX - 1));
                break;
            }
    }
}

#if IS_DOUBLE
#if IS_COMPLEX
typedef float2 narrow_scalar;
#define NARROWED convert_float2
#define WIDENED convert_double2
#else
typedef float narrow_scalar;
#define NARROWED convert_float
#define WIDENED convert_double
#endif

kernel THREADS(ENTRY_THREADS) void narrow(MATRIX(from), ARRAY(narrow_scalar, to))
{
    EACH_ROW (i, to_shape)
        EACH_COLUMN (j, to_shape)
            AT(to, i, j) = NARROWED(AT(from, i, j));
}

kernel THREADS(ENTRY_THREADS) void add_widened(ARRAY(narrow_scalar, from), MATRIX(to))
{
    EACH_ROW (i, to_shape)
        EACH_COLUMN (j, to_shape)
            AT(to, i, j) += WIDENED(AT(from, i, j));
}
#endif
