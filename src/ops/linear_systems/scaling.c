#include "ops/linear_systems/scaling.h"

#include "ops/linear_systems/like_sizes.h"
#include "ops/operand.h"

#include <string.h>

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
        if (10 * sizes[i] < largest && sizes[i] > 0)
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
        scales.by[i] = common;
        scales.back[i] = 1 / common;
    }
    for (Index i = 0; differ && i < count; i++) {
        scales.by[i] = sizes[i] > 0 ? scale_to_one(sizes[i], type) : common;
        scales.back[i] = 1 / scales.by[i];
    }
    return differ || !fits;
}

void apply_scales(const System *system, Matrix A)
{
    if (system->scaling.is_applied)
        matrix_scale(system->task->cx, A, PART_ALL, system->scaling.rows.by, system->scaling.columns.by);
}

static double most_balance(const System *system)
{
    return type_is_double(matrix_type(system->A)) ? 0x1p900 : 0x1p100;
}

static double reciprocal_or_one(double size, double most)
{
    return size > 0 ? (1 / size < most ? 1 / size : most) : 1;
}

/* The rows or the columns. */
typedef struct {
    Direction direction;
    Index count;
    Scales scales;
    double *balance;
    Norms norms; /* as the last census found them */
} Dimension;

/* Space for the norms of a pass, beside the system's own. */
static Norms spare_norms(const System *system, int which)
{
    const Index longer = index_max(system->A.rows, system->A.columns);
    double *space = (double *)system->work[0] + 2 * longer * which;
    return (Norms){space, space + longer};
}

Census system_census(const System *system)
{
    const Norms counts = spare_norms(system, 3);
    return (Census){.is_hermitian = system->factors.method->is_hermitian,
                    .rows = {system->probes.right, system->norms, counts.largest},
                    .columns = {system->probes.left, spare_norms(system, 0), counts.sums},
                    .diagonal = system->work[1],
                    .gaps = spare_norms(system, 0).largest,
                    .spare = system->spare,
                    .held = system->probes.held};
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

static bool scales_columns_first(System *system, ScaleRule rule, Dimension rows, Dimension columns)
{
    system->scaling.count = 2;
    if (rule == SCALE_EACH && is_balanced(system, rule) && differ_tenfold(rows.norms.largest, rows.count) &&
        differ_tenfold(columns.norms.largest, columns.count))
        return choose_scaling(system, rows, columns) != ROWS_FIRST;
    return system->scaling.choice > 0 || rule == SCALE_EACH_COLUMN;
}

/* The second dimension is scaled as it stands once the first is. */
static void scale_general(System *system, ScaleRule rule, Dimension first, Dimension second)
{
    const Norms of_first = first.norms, of_second = second.norms;
    const double most = most_balance(system);
    system->scaling.is_applied =
        choose_scales(system, of_first.largest, first.count, rule != SCALE_ALIKE, first.scales);
    for (Index i = 0; i < first.count; i++)
        first.balance[i] = reciprocal_or_one(of_first.largest[i] * first.scales.by[i], most);

    if (system->scaling.is_applied)
        matrix_norms(system->task->cx, system->A, MASK_ALL, second.direction, first.scales.by, of_second);
    system->scaling.is_applied |=
        choose_scales(system, of_second.largest, second.count, rule == SCALE_EACH, second.scales);
    for (Index j = 0; system->sizes.of_columns && j < second.count; j++)
        system->sizes.of_columns[j] = of_second.largest[j] * second.scales.by[j];
    apply_scales(system, system->A);
}

/* Lines of a large matrix that differ by a hundredth or so get one balance, which spares a pass over it. */
static bool levels(double *balance, Index count)
{
    enum { LEAST_COUNT = 1024 };
    double least = INFINITY, most = 0;
    for (Index i = 0; i < count; i++) {
        least = balance[i] < least ? balance[i] : least;
        most = balance[i] > most ? balance[i] : most;
    }
    if (most > least * (count < LEAST_COUNT ? 1 : 1 + 0x1p-6))
        return false;
    for (Index i = 0; i < count; i++)
        balance[i] = least;
    return true;
}

/* The norms of `lines` once the dimension `across` them is balanced: now, or as a question, which it counts.
 */
static int ask_balanced(Dimension lines, Dimension across, Norms balanced, Question *question)
{
    if (!levels(across.balance, across.count)) {
        *question = ask_norms(MASK_ALL, lines.direction, across.balance, balanced);
        return 1;
    }
    for (Index i = 0; i < lines.count; i++) {
        balanced.largest[i] = lines.norms.largest[i] * across.balance[0];
        balanced.sums[i] = lines.norms.sums[i] * across.balance[0];
    }
    return 0;
}

/* Asks what the census has left open, if anything, beside `count` questions. */
static void survey_further(System *system, const Census *census, double largest, Question questions[3],
                           int count)
{
    LikeSizes test;
    count += like_sizes_ask(system, census, largest, &test, questions + count);
    if (count > 0)
        matrix_survey(system->task->cx, system->A, questions, count);
    like_sizes_conclude(system, &test);
}

static void conclude_balance(System *system, Norms of_columns, const Scalar *diagonal)
{
    Sizes *sizes = &system->sizes;
    double norm = 0;
    bool leads = true;
    for (Index j = 0; j < system->A.columns; j++) {
        norm = larger(norm, of_columns.sums[j] * sizes->column_balance[j]);
        leads &= 4 * scalar_modulus(diagonal[j]) * sizes->row_balance[j] * sizes->column_balance[j] >= 1;
    }
    sizes->balanced_norm = norm;
    sizes->has_leading_diagonal = leads;
}

Status equilibrate_general(System *system, ScaleRule rule)
{
    Context *cx = system->task->cx;
    Sizes *sizes = &system->sizes;
    Census census = system_census(system);
    const Question of_all = ask_census(&census);
    const Dimension rows = {FOR_ROWS, system->A.rows, system->scaling.rows, sizes->row_balance,
                            census.rows.norms};
    const Dimension columns = {FOR_COLUMNS, system->A.columns, system->scaling.columns, sizes->column_balance,
                               census.columns.norms};
    TRY(task_load_asking(system->task, system->A, &of_all));
    const bool is_turned = scales_columns_first(system, rule, rows, columns);
    const Dimension first = is_turned ? columns : rows, second = is_turned ? rows : columns;
    scale_general(system, rule, first, second);
    TRY(agree(cx));
    if (system->scaling.is_applied)
        matrix_survey(cx, system->A, &of_all, 1);
    TRY(agree(cx));
    system->probes.are_held = census.are_held;
    sizes->largest = largest_of(rows.norms.largest, rows.count);
    sizes->row_norm = largest_of(rows.norms.sums, rows.count);
    sizes->norm = larger(sizes->row_norm, largest_of(columns.norms.sums, columns.count));

    const Norms balanced = spare_norms(system, 1);
    Question questions[3];
    const int count = is_balanced(system, rule) ? ask_balanced(second, first, balanced, questions) : 0;
    if (rule == SCALE_ALIKE)
        like_sizes_conclude(system, &(LikeSizes){0});
    else
        survey_further(system, &census, system->scaling.is_applied ? 0.5 : sizes->largest, questions, count);
    if (!is_balanced(system, rule))
        return agree(cx);

    const double most = most_balance(system);
    for (Index j = 0; j < second.count; j++)
        second.balance[j] = reciprocal_or_one(balanced.largest[j], most);
    if (is_turned && ask_balanced(columns, rows, balanced, questions) > 0)
        matrix_survey(cx, system->A, questions, 1);
    conclude_balance(system, balanced, census.diagonal);
    return agree(cx);
}

/* Scaling by powers of two changes no bit of a Cholesky factor; it keeps the check's sums in range. Gives the
 * root of the largest diagonal entry that is left. */
static double scale_hermitian(System *system, const Scalar *diagonal)
{
    const Index n = system->A.rows;
    const Scaling *scaling = &system->scaling;
    const double jitter = system->task->attempt->variant.jitter, most = most_balance(system);
    double *roots = system->sizes.column_balance, *balance = system->sizes.row_balance;
    const double share = 1 / (double)n;
    double mean = 0, least = INFINITY;
    for (Index i = 0; i < n; i++) {
        roots[i] = sqrt(fabs(creal(diagonal[i]) + jitter));
        mean += creal(diagonal[i]) * share;
    }
    system->sizes.mean_diagonal = mean;
    system->scaling.is_applied = choose_scales(system, roots, n, true, scaling->rows);
    memcpy(scaling->columns.by, scaling->rows.by, (size_t)n * sizeof(double));
    memcpy(scaling->columns.back, scaling->rows.back, (size_t)n * sizeof(double));
    for (Index i = 0; i < n; i++) {
        balance[i] = reciprocal_or_one(roots[i] * scaling->rows.by[i], most);
        least = balance[i] < least ? balance[i] : least;
    }
    apply_scales(system, system->A);
    return 1 / least;
}

/* The probes come from the upper triangle and the diagonal's real parts alone, as the factorization will see
 * A. One set of norms serves both of the sizes: the balance is even to ten times, and usually to much less.
 */
Status equilibrate_hermitian(System *system, Census *census, bool has_changed)
{
    Context *cx = system->task->cx;
    Sizes *sizes = &system->sizes;
    const Index n = system->A.rows;
    const double heaviest = scale_hermitian(system, census->diagonal);
    if (has_changed || system->scaling.is_applied)
        matrix_survey(cx, system->A, (Question[]){ask_census(census)}, 1);
    TRY(agree(cx));
    system->probes.are_held = census->are_held;

    const Dimension rows = {FOR_ROWS, n, system->scaling.rows, sizes->row_balance, census->rows.norms};
    const Norms balanced = spare_norms(system, 1);
    Question questions[3];
    survey_further(system, census, heaviest * heaviest, questions,
                   ask_balanced(rows, rows, balanced, questions));
    memcpy(sizes->column_balance, sizes->row_balance, (size_t)n * sizeof(double));
    double balanced_norm = 0;
    for (Index i = 0; i < n; i++)
        balanced_norm = larger(balanced_norm, balanced.sums[i] * sizes->row_balance[i]);
    sizes->balanced_norm = balanced_norm;
    sizes->row_norm = sizes->norm = largest_of(balanced.sums, n) * heaviest;
    return agree(cx);
}
