#include "ops/scaling.h"

#include <float.h>

/* The power of two that brings `size` to between 1/2 and 1, as far as `type` can hold it. */
static double scale_to_one(double size, ScalarType type)
{
    const int limit = (type_is_double(type) ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    int exponent = isinf(size) ? limit : 0;
    if (isfinite(size))
        frexp(size, &exponent);
    return ldexp(1, (int)-index_max(-limit, index_min(limit, exponent)));
}

static bool is_in_range(double size, ScalarType precision)
{
    const double bound = type_is_double(precision) ? 0x1p256 : 0x1p24;
    return size == 0 || (size < bound && size > 1 / bound);
}

double scale_into_range(double size, ScalarType precision)
{
    return is_in_range(size, precision) ? 1 : scale_to_one(size, precision);
}

/* Lines that differ by more than ten times are scaled one by one; others alike, and only into range. */
static bool choose_scales(const System *system, const double *sizes, Index count, bool may_differ,
                          Scales scales)
{
    const double largest = largest_of(sizes, count);
    const ScalarType type = matrix_type(system->A);
    bool differ = false;
    for (Index i = 0; i < count && may_differ; i++)
        differ |= sizes[i] > 0 && 10 * sizes[i] < largest;
    /* Both sides of a Hermitian matrix are scaled, so its sizes count twice. */
    const double extent = system->form == FORM_HERMITIAN ? largest * largest : largest;
    const bool fits = largest == 0 || (extent > 0 && is_in_range(extent, system->range));
    const double common = fits ? 1 : scale_to_one(largest, type);
    for (Index i = 0; i < count; i++) {
        scales.by[i] = differ && sizes[i] > 0 ? scale_to_one(sizes[i], type) : common;
        scales.back[i] = 1 / scales.by[i];
    }
    return differ || !fits;
}

void apply_scales(System *system)
{
    if (system->is_scaled)
        matrix_scale(system->task->cx, system->A, PART_ALL, system->rows.by, system->columns.by);
}

static void measure(System *system, Direction direction, const double *weights)
{
    matrix_norms(system->task->cx, system->A, MASK_ALL, direction, weights, system->norms);
}

static double reciprocal_or_one(const System *system, double size)
{
    return size > 0 ? fmin(1 / size, type_is_double(matrix_type(system->A)) ? 0x1p900 : 0x1p100) : 1;
}

/* The rows or the columns. */
typedef struct {
    Direction direction;
    Index count;
    Scales scales;
    double *balance;
} Lines;

/* The second lines are scaled, and balanced, as they stand once the first are. */
Status survey_general(System *system)
{
    Context *cx = system->task->cx;
    Sizes *sizes = &system->sizes;
    const Lines rows = {FOR_ROWS, system->A.rows, system->rows, sizes->row_balance};
    const Lines columns = {FOR_COLUMNS, system->A.columns, system->columns, sizes->column_balance};
    const bool is_turned = system->strategy.scales_columns_first, by_lines = system->form == FORM_GENERAL;
    const Lines first = is_turned ? columns : rows, second = is_turned ? rows : columns;
    const Norms found = system->norms;

    measure(system, first.direction, NULL);
    system->is_scaled = choose_scales(system, found.largest, first.count, by_lines, first.scales);
    sizes->largest = largest_of(found.largest, first.count);
    double first_norm = largest_of(found.sums, first.count), second_norm = 0;
    for (Index i = 0; i < first.count; i++)
        first.balance[i] = reciprocal_or_one(system, found.largest[i] * first.scales.by[i]);

    measure(system, second.direction, first.scales.by);
    system->is_scaled |= choose_scales(system, found.largest, second.count, by_lines, second.scales);
    for (Index j = 0; j < second.count; j++)
        second_norm = larger(second_norm, found.sums[j] * second.scales.by[j]);
    TRY(agree(cx));

    apply_scales(system);
    if (system->is_scaled) {
        measure(system, first.direction, NULL);
        sizes->largest = largest_of(found.largest, first.count);
        first_norm = largest_of(found.sums, first.count);
    }
    sizes->row_norm = is_turned ? second_norm : first_norm;
    sizes->norm = larger(first_norm, second_norm);
    if (!by_lines || rows.count != columns.count)
        return agree(cx);

    measure(system, second.direction, first.balance);
    for (Index j = 0; j < second.count; j++)
        second.balance[j] = reciprocal_or_one(system, found.largest[j]);
    if (is_turned)
        measure(system, FOR_COLUMNS, rows.balance);
    sizes->balanced_norm = 0;
    for (Index j = 0; j < columns.count; j++)
        sizes->balanced_norm = larger(sizes->balanced_norm, found.sums[j] * columns.balance[j]);
    return agree(cx);
}

/* Scaling by powers of two changes no bit of a Cholesky factor; it keeps the check's sums in range. */
Status survey_hermitian(System *system, const Scalar *diagonal)
{
    const Index n = system->A.rows;
    double *roots = system->norms.largest;
    system->mean_diagonal = 0;
    for (Index i = 0; i < n; i++) {
        roots[i] = sqrt(fabs(creal(diagonal[i]) + system->jitter));
        system->mean_diagonal += creal(diagonal[i]) / (double)n;
    }
    system->is_scaled = choose_scales(system, roots, n, true, system->rows);
    choose_scales(system, roots, n, true, system->columns);
    for (Index i = 0; i < n; i++)
        system->sizes.row_balance[i] = system->sizes.column_balance[i] =
            reciprocal_or_one(system, roots[i] * system->rows.by[i]);
    apply_scales(system);

    /* One pass serves both norms: the balance is even to ten times, and usually to much less. */
    measure(system, FOR_ROWS, system->sizes.column_balance);
    system->sizes.balanced_norm = system->sizes.norm = 0;
    double heaviest = 0;
    for (Index i = 0; i < n; i++)
        heaviest = larger(heaviest, 1 / system->sizes.row_balance[i]);
    for (Index i = 0; i < n; i++) {
        system->sizes.balanced_norm =
            larger(system->sizes.balanced_norm, system->norms.sums[i] * system->sizes.row_balance[i]);
        system->sizes.norm = larger(system->sizes.norm, system->norms.sums[i] * heaviest);
    }
    system->sizes.row_norm = system->sizes.norm;
    return agree(system->task->cx);
}
