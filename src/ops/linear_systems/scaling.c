#include "ops/linear_systems/scaling.h"

#include "ops/linear_systems/like_sizes.h"
#include "ops/operand.h"

static bool is_in_range(double size, ScalarType precision)
{
    const double bound = type_is_double(precision) ? 0x1p256 : 0x1p24;
    return size == 0 || (size < bound && size > 1 / bound);
}

double scale_into_range(double size, ScalarType precision)
{
    return is_in_range(size, precision) ? 1 : scale_to_one(size, precision);
}

static bool differ_tenfold(const double *sizes, Index count)
{
    const double largest = largest_of(sizes, count);
    for (Index i = 0; i < count; i++)
        if (sizes[i] > 0 && 10 * sizes[i] < largest)
            return true;
    return false;
}

/* Rows or columns that differ by more than ten times are scaled one by one; others alike, and only into
 * range. */
static bool choose_scales(const System *system, const double *sizes, Index count, bool may_differ,
                          Scales scales)
{
    const double largest = largest_of(sizes, count);
    const ScalarType type = matrix_type(system->A);
    const bool differ = may_differ && differ_tenfold(sizes, count);
    /* Both sides of a Hermitian matrix are scaled, so its sizes count twice. */
    const double extent = system->factors.method->is_hermitian ? largest * largest : largest;
    const bool fits = largest == 0 || (extent > 0 && is_in_range(extent, system->scaling.range));
    const double common = fits ? 1 : scale_to_one(largest, type);
    for (Index i = 0; i < count; i++) {
        scales.by[i] = differ && sizes[i] > 0 ? scale_to_one(sizes[i], type) : common;
        scales.back[i] = 1 / scales.by[i];
    }
    return differ || !fits;
}

void apply_scales(const System *system, Matrix A)
{
    if (system->scaling.is_applied)
        matrix_scale(system->task->cx, A, PART_ALL, system->scaling.rows.by, system->scaling.columns.by);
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
    Norms norms; /* as loaded, where they are known */
} Dimension;

/* Space for the norms of a pass, beside the system's own. */
static Norms spare_norms(const System *system, int which)
{
    const Index longer = index_max(system->A.rows, system->A.columns);
    double *space = (double *)system->work[0] + 2 * longer * which;
    return (Norms){space, space + longer};
}

static bool is_balanced(const System *system, ScaleRule rule)
{
    return rule != SCALE_ALIKE && system->A.rows == system->A.columns;
}

/* The binary logarithm of what the determinant gains by the first dimension's scales and then the second's.
 */
static double determinant_gain(Dimension first, Dimension second, const double *second_sizes)
{
    double gain = 0;
    for (Index i = 0; i < first.count; i++)
        gain += log2(first.scales.by[i]);
    for (Index j = 0; j < second.count; j++)
        gain -= second_sizes[j] > 0 ? log2(second_sizes[j]) : 0;
    return gain;
}

typedef enum { ROWS_FIRST, COLUMNS_FIRST, HALFWAY } ScaleOrder;

/* Either order leaves no entry above 1, so the larger determinant marks the better conditioned matrix. In the
 * other order the pivots follow the units, which can cost digits that rcond does not show. Where neither
 * leads by a bit for each row, a large entry may belong to its row as well as to its column, as a penalty on
 * the diagonal does. Halfway between the two it leads both, and so becomes their pivot. */
static ScaleOrder choose_scaling(System *system, Dimension rows, Dimension columns)
{
    const ScalarType type = matrix_type(system->A);
    for (Index i = 0; i < rows.count; i++) {
        rows.scales.by[i] = scale_to_one(rows.norms.largest[i], type);
        columns.scales.by[i] = scale_to_one(columns.norms.largest[i], type);
    }
    const Norms of_rows = spare_norms(system, 1), of_columns = spare_norms(system, 2);
    const Question questions[] = {ask_norms(MASK_ALL, FOR_ROWS, columns.scales.by, of_rows),
                                  ask_norms(MASK_ALL, FOR_COLUMNS, rows.scales.by, of_columns)};
    matrix_survey(system->task->cx, system->A, questions, COUNT_OF(questions));
    const double lead = determinant_gain(columns, rows, of_rows.largest) -
                        determinant_gain(rows, columns, of_columns.largest);
    const ScaleOrder better = lead > 0 ? COLUMNS_FIRST : ROWS_FIRST,
                     worse = lead > 0 ? ROWS_FIRST : COLUMNS_FIRST;
    const ScaleOrder if_clear[] = {better, worse, HALFWAY}, if_close[] = {HALFWAY, better, worse};
    const ScaleOrder scaling =
        (fabs(lead) > 2 + (double)rows.count ? if_clear : if_close)[system->scaling.choice];
    system->scaling.count = COUNT_OF(if_clear);
    for (Index j = 0; scaling == HALFWAY && j < columns.count; j++)
        columns.norms.largest[j] = sqrt(columns.norms.largest[j]) * sqrt(of_columns.largest[j]);
    return scaling;
}

/* Loads A, and says whether its columns are to be scaled first. */
static Status load_and_choose_order(System *system, ScaleRule rule, Dimension rows, Dimension columns,
                                    bool *is_turned)
{
    /* Most rows need no scaling, which is worth a guess where a pass reads a file. */
    const bool guesses = system->A.slabs != NULL;
    const Question questions[] = {ask_norms(MASK_ALL, FOR_ROWS, NULL, rows.norms),
                                  ask_norms(MASK_ALL, FOR_COLUMNS, NULL, columns.norms)};
    TRY(task_load_asking(system->task, system->A, questions, 1 + guesses));
    const bool may_choose =
        rule == SCALE_EACH && is_balanced(system, rule) && differ_tenfold(rows.norms.largest, rows.count);
    *is_turned = system->scaling.choice > 0 || rule == SCALE_EACH_COLUMN;
    system->scaling.count = 2;
    if (!guesses && (may_choose || *is_turned))
        matrix_norms(system->task->cx, system->A, MASK_ALL, FOR_COLUMNS, NULL, columns.norms);
    if (may_choose && differ_tenfold(columns.norms.largest, columns.count))
        *is_turned = choose_scaling(system, rows, columns) != ROWS_FIRST;
    return STATUS_OK;
}

/* The second dimension is scaled as it stands once the first is. */
static Status scale_general(System *system, ScaleRule rule, Dimension first, Dimension second,
                            double norms[2])
{
    Context *cx = system->task->cx;
    const Norms of_first = first.norms, of_second = second.norms;
    system->scaling.is_applied =
        choose_scales(system, of_first.largest, first.count, rule != SCALE_ALIKE, first.scales);
    system->sizes.largest = largest_of(of_first.largest, first.count);
    norms[0] = largest_of(of_first.sums, first.count);
    for (Index i = 0; i < first.count; i++)
        first.balance[i] = reciprocal_or_one(system, of_first.largest[i] * first.scales.by[i]);

    if (system->scaling.is_applied || !system->A.slabs)
        matrix_norms(cx, system->A, MASK_ALL, second.direction, first.scales.by, of_second);
    system->scaling.is_applied |=
        choose_scales(system, of_second.largest, second.count, rule == SCALE_EACH, second.scales);
    for (Index j = 0; system->sizes.of_columns && j < second.count; j++)
        system->sizes.of_columns[j] = of_second.largest[j] * second.scales.by[j];
    norms[1] = 0;
    for (Index j = 0; j < second.count; j++)
        norms[1] = larger(norms[1], of_second.sums[j] * second.scales.by[j]);
    apply_scales(system, system->A);
    return agree(cx);
}

Status equilibrate_general(System *system, ScaleRule rule)
{
    Context *cx = system->task->cx;
    Sizes *sizes = &system->sizes;
    const Probes probes = system->probes;
    const Dimension rows = {FOR_ROWS, system->A.rows, system->scaling.rows, sizes->row_balance,
                            system->norms};
    const Dimension columns = {FOR_COLUMNS, system->A.columns, system->scaling.columns, sizes->column_balance,
                               spare_norms(system, 0)};
    bool is_turned = false;
    TRY(load_and_choose_order(system, rule, rows, columns, &is_turned));
    const Dimension first = is_turned ? columns : rows, second = is_turned ? rows : columns;
    double norms[2];
    TRY(scale_general(system, rule, first, second, norms));

    const Norms of_first = spare_norms(system, 0), balanced = system->norms;
    Scalar *diagonal = system->work[1];
    Question questions[7] = {ask_product(MASK_ALL, FOR_COLUMNS, probes.y, probes.left),
                             ask_product(MASK_ALL, FOR_ROWS, probes.z, probes.right)};
    int count = 2;
    if (system->scaling.is_applied)
        questions[count++] = ask_norms(MASK_ALL, first.direction, NULL, of_first);
    if (is_balanced(system, rule)) {
        questions[count++] = ask_norms(MASK_ALL, second.direction, first.balance, balanced);
        questions[count++] = ask_diagonal(diagonal);
    }
    LikeSizes test = {0};
    if (rule != SCALE_ALIKE)
        count += like_sizes_ask(system, system->scaling.is_applied ? 0.5 : sizes->largest, &test,
                                questions + count);
    matrix_survey(cx, system->A, questions, count);
    like_sizes_conclude(system, &test);
    if (system->scaling.is_applied) {
        sizes->largest = largest_of(of_first.largest, first.count);
        norms[0] = largest_of(of_first.sums, first.count);
    }
    sizes->row_norm = norms[is_turned];
    sizes->norm = larger(norms[0], norms[1]);
    if (!is_balanced(system, rule))
        return agree(cx);

    for (Index j = 0; j < second.count; j++)
        second.balance[j] = reciprocal_or_one(system, balanced.largest[j]);
    if (is_turned)
        matrix_norms(cx, system->A, MASK_ALL, FOR_COLUMNS, rows.balance, balanced);
    sizes->balanced_norm = 0;
    sizes->has_leading_diagonal = true;
    for (Index j = 0; j < columns.count; j++) {
        sizes->balanced_norm = larger(sizes->balanced_norm, balanced.sums[j] * columns.balance[j]);
        sizes->has_leading_diagonal &=
            4 * scalar_modulus(diagonal[j]) * rows.balance[j] * columns.balance[j] >= 1;
    }
    return agree(cx);
}

/* The probes come from the upper triangle and the diagonal's real parts alone, as the factorization will see
 * A. One set of norms serves both of the sizes: the balance is even to ten times, and usually to much less.
 */
static void measure_hermitian(System *system, Scalar *diagonal, double largest)
{
    const Matrix A = system->A;
    const Probes probes = system->probes;
    const Mask above = matrix_mask(A, PART_ABOVE, 0, 0);
    Question questions[6] = {ask_norms(MASK_ALL, FOR_ROWS, system->sizes.column_balance, system->norms),
                             ask_diagonal(diagonal), ask_product(above, FOR_ROWS, probes.z, probes.right),
                             ask_product(above, FOR_COLUMNS, probes.z, probes.left)};
    LikeSizes test;
    matrix_survey(system->task->cx, A, questions, 4 + like_sizes_ask(system, largest, &test, questions + 4));
    like_sizes_conclude(system, &test);
    for (Index at = 0; at < THIN_VECTORS * A.rows; at++) {
        probes.right[at] += conj(probes.left[at]) + creal(diagonal[at % A.rows]) * probes.z[at];
        probes.left[at] = conj(probes.right[at]);
    }
}

/* Scaling by powers of two changes no bit of a Cholesky factor; it keeps the check's sums in range. */
Status equilibrate_hermitian(System *system, Scalar *diagonal)
{
    const Index n = system->A.rows;
    double *roots = system->norms.largest;
    system->sizes.mean_diagonal = 0;
    for (Index i = 0; i < n; i++) {
        roots[i] = sqrt(fabs(creal(diagonal[i]) + system->task->attempt->variant.jitter));
        system->sizes.mean_diagonal += creal(diagonal[i]) / (double)n;
    }
    system->scaling.is_applied = choose_scales(system, roots, n, true, system->scaling.rows);
    choose_scales(system, roots, n, true, system->scaling.columns);
    for (Index i = 0; i < n; i++)
        system->sizes.row_balance[i] = system->sizes.column_balance[i] =
            reciprocal_or_one(system, roots[i] * system->scaling.rows.by[i]);
    apply_scales(system, system->A);

    double heaviest = 0;
    for (Index i = 0; i < n; i++)
        heaviest = larger(heaviest, 1 / system->sizes.row_balance[i]);
    measure_hermitian(system, diagonal, heaviest * heaviest);
    system->sizes.balanced_norm = system->sizes.norm = 0;
    for (Index i = 0; i < n; i++) {
        system->sizes.balanced_norm =
            larger(system->sizes.balanced_norm, system->norms.sums[i] * system->sizes.row_balance[i]);
        system->sizes.norm = larger(system->sizes.norm, system->norms.sums[i] * heaviest);
    }
    system->sizes.row_norm = system->sizes.norm;
    return agree(system->task->cx);
}
