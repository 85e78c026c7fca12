/* The operations `ref` and `rref`.
 *
 * Both results satisfy A = G R, up to the entries that the rank decision dropped. For `ref`, G is the
 * permuted L; for `rref` it is A's pivot columns. So R rebuilds A's action, and A vanishes on R's null
 * space. The default check compares y^T A with (y^T G) R, column by column. */
#include "linalg/linear_systems/rref.h"
#include "matrix/permute.h"
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/column_units.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    System system;
    bool reduces;
    ColumnUnits units;
    double largest_rejected; /* in the user's units */
    Scalar *probed_G;        /* y^T G, with an entry for each row of R */
    Matrix G;                /* for --verify full; its pivot columns count */
} Echelon;

/* One power of two, for the whole matrix. */
static double scale_of(const Echelon *echelon)
{
    const System *system = &echelon->system;
    return system->scaling.rows.by[0] * system->scaling.columns.by[0] / units_gain(&echelon->units, 0);
}

/* Picks the pivot columns out of THIN_VECTORS vectors over A's columns. */
static void keep_probed_G(Echelon *echelon, const Scalar *by_columns)
{
    const System *system = &echelon->system;
    const Index m = system->A.rows, n = system->A.columns;
    memset(echelon->probed_G, 0, (size_t)(THIN_VECTORS * m) * sizeof(Scalar));
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < system->factors.pivots.rank; i++)
            echelon->probed_G[v * m + i] = by_columns[v * n + system->factors.pivots.columns[i]];
}

/* L is about to be cleared away, so the checks take what they need of it now. */
static Status keep_multipliers(Echelon *echelon)
{
    System *system = &echelon->system;
    Context *cx = system->task->cx;
    const Index m = system->A.rows;
    TRY(context_enter(cx, STAGE_VERIFY));
    const Matrix A = system->A;
    Scalar *permuted = system->work[0], *probed = system->work[1];
    Workspace work = workspace_on(cx->device);
    const Mask L = echelon_mask(cx, &work, A, &system->factors.pivots, PART_UNIT_LOWER);
    for (int v = 0; v < THIN_VECTORS; v++)
        for (Index i = 0; i < m; i++)
            permuted[v * m + i] = system->probes.y[v * m + system->factors.pivots.permutation[i]];
    matrix_apply(cx, A, L, FOR_COLUMNS, permuted, probed);
    keep_probed_G(echelon, probed);
    if (echelon->G.rows > 0)
        matrix_copy_masked(cx, A, L, echelon->G);
    workspace_release(&work);
    return context_enter(cx, STAGE_COMPUTE);
}

static Status compute_form(Echelon *echelon)
{
    System *system = &echelon->system;
    Context *cx = system->task->cx;
    TRY(units_eliminate(&echelon->units));
    if (!echelon->reduces && system->task->settings->verify != VERIFY_OFF)
        TRY(keep_multipliers(echelon));
    clear_left_of_pivots(cx, system->A, &system->factors.pivots);
    return echelon->reduces ? reduce_echelon_form(cx, system->A, &system->factors.pivots) : STATUS_OK;
}

typedef struct {
    double smallest_pivot, tolerance, largest_rejected;
} Margins;

/* `as_decided` keeps the columns' gains. */
static Margins margins_of(const Echelon *echelon, bool as_decided)
{
    const Pivots *pivots = &echelon->system.factors.pivots;
    const ColumnUnits *units = &echelon->units;
    const double scale = scale_of(echelon);
    Margins margins = {INFINITY, (as_decided ? units->tolerance : units->plain_tolerance) / scale, 0};
    for (Index j = 0, passed = 0; j < echelon->system.A.columns; j++) {
        const double size =
            scalar_modulus(pivots->candidates[j]) / (as_decided ? 1 : units_gain(units, j)) / scale;
        if (passed < pivots->rank && pivots->columns[passed] == j) {
            margins.smallest_pivot = fmin(margins.smallest_pivot, size);
            passed++;
        } else {
            margins.largest_rejected = fmax(margins.largest_rejected, size);
        }
    }
    return margins;
}

static void warn_of_noise(const Echelon *echelon)
{
    const System *system = &echelon->system;
    Index count = 0, first = 0;
    for (Index j = 0, passed = 0; j < system->A.columns && passed < system->A.rows; j++) {
        const double left = scalar_modulus(system->factors.pivots.candidates[j]),
                     size = system->sizes.of_columns[j];
        if (passed < system->factors.pivots.rank && system->factors.pivots.columns[passed] == j)
            passed++;
        else if (units_is_noise(&echelon->units, j) &&
                 left > size * echelon->units.tolerance / system->sizes.largest)
            first = count++ == 0 ? j : first;
    }
    if (count > 0)
        notes_add(system->task->cx->warnings,
                  "column %" PRId64
                  " (counting from 1)%s was taken for rounding error, being only %.1e of the "
                  "largest entry; if it holds data, multiply it by a large number first",
                  first + 1, count > 1 ? ", like others," : "",
                  system->sizes.of_columns[first] / system->sizes.largest);
}

static void announce_rank(Echelon *echelon)
{
    Task *task = echelon->system.task;
    const Margins plain = margins_of(echelon, false), decided = margins_of(echelon, true);
    echelon->largest_rejected = plain.largest_rejected;
    const bool is_plain = plain.smallest_pivot > plain.tolerance && plain.tolerance >= plain.largest_rejected;
    const Margins shown = is_plain ? plain : decided;
    Facts *result = &task->outcome->result;
    facts_set_integer(result, "rank", echelon->system.factors.pivots.rank);
    facts_set_real(result, "tolerance", shown.tolerance);
    facts_set_real(result, "smallest_pivot", shown.smallest_pivot);
    facts_set_real(result, "largest_rejected", shown.largest_rejected);
    if (!is_plain)
        notes_add(&task->outcome->remarks, "the pivots and the tolerance are given for columns of one size");
    if (decided.smallest_pivot < 10 * decided.tolerance ||
        decided.smallest_pivot < 1000 * decided.largest_rejected)
        notes_add(
            task->cx->warnings,
            "the rank decision is close: %sthe smallest pivot is %.2g, the tolerance %.2g, and the largest "
            "rejected entry %.2g; another --tolerance may give another rank",
            echelon->units.differ ? "for columns of one size, " : "", decided.smallest_pivot,
            decided.tolerance, decided.largest_rejected);
    warn_of_noise(echelon);
}

static Status check_form(Echelon *echelon)
{
    System *system = &echelon->system;
    Context *cx = system->task->cx;
    const Index n = system->A.columns;
    Scalar *rebuilt = system->work[0];
    if (echelon->reduces) {
        keep_probed_G(echelon, system->probes.left);
        matrix_norms(cx, system->A, MASK_ALL, FOR_COLUMNS, NULL, system->norms);
    }
    matrix_apply(cx, system->A, MASK_ALL, FOR_COLUMNS, echelon->probed_G, rebuilt);
    double ratio = 0;
    for (Index j = 0, passed = 0; j < n; j++) {
        const bool has_pivot =
            passed < system->factors.pivots.rank && system->factors.pivots.columns[passed] == j;
        /* Each dropped entry is at most the rejected candidate, and they meet the probe with either sign. */
        const double dropped = has_pivot ? 0 : scalar_modulus(system->factors.pivots.candidates[j]);
        const double allowance =
            probe_noise(system) * (echelon->reduces ? 1 + norms_length(system->norms, j) : 1) +
            dropped * sqrt((double)system->A.rows) / 3;
        passed += has_pivot;
        for (int v = 0; v < THIN_VECTORS; v++)
            ratio =
                larger(ratio, check_ratio(scalar_modulus(rebuilt[v * n + j] - system->probes.left[v * n + j]),
                                          allowance));
    }
    return task_judge(system->task, ratio, CHECK_LIMIT);
}

static Status check_form_fully(Echelon *echelon)
{
    System *system = &echelon->system;
    Task *task = system->task;
    Context *cx = task->cx;
    const Matrix residual = task_adopt(task, system_twin(system, task->type));
    TRY(system_load(system, residual));
    const long double norm = matrix_norm(system, residual, FOR_COLUMNS);
    if (echelon->reduces)
        matrix_copy_part(cx, residual, PART_ALL, echelon->G);
    else
        TRY(matrix_permute_rows(cx, residual, system->factors.pivots.permutation));

    const long double growth = echelon->reduces ? fmaxl(1, matrix_norm(system, system->A, FOR_COLUMNS)) : 1;
    TRY(subtract_echelon_product(cx, echelon->G, system->A, &system->factors.pivots, residual));
    const long double rounding =
        (double)index_max(residual.rows, residual.columns) * type_epsilon(task->type) * norm * growth;
    const double dropped = (double)residual.rows * echelon->largest_rejected / 10;
    return task_judge(task, relative_ratio(residual_norm(system, residual), rounding + dropped, 1),
                      CHECK_LIMIT);
}

/* `ref` keeps the pivots' values. A reduced form takes no scale but the ratio of its column's to its pivot's.
 */
static void rescale(Echelon *echelon, bool unscales)
{
    System *system = &echelon->system;
    Context *cx = system->task->cx;
    if (system->scaling.is_applied && !echelon->reduces)
        matrix_scale(cx, system->A, PART_ALL, unscales ? system->scaling.rows.back : system->scaling.rows.by,
                     unscales ? system->scaling.columns.back : system->scaling.columns.by);
    if (!echelon->reduces || !echelon->units.differ)
        return;
    const double *gains = echelon->units.gains;
    double *of_rows = system->norms.largest, *of_columns = system->norms.sums;
    for (Index i = 0; i < system->A.rows; i++)
        of_rows[i] = i < system->factors.pivots.rank
                         ? pow(gains[system->factors.pivots.columns[i]], unscales ? 1 : -1)
                         : 1;
    for (Index j = 0; j < system->A.columns; j++)
        of_columns[j] = unscales ? 1 / gains[j] : gains[j];
    matrix_scale(cx, system->A, PART_ALL, of_rows, of_columns);
}

static Status assess(Echelon *echelon)
{
    Task *task = echelon->system.task;
    announce_rank(echelon);
    rescale(echelon, true);
    task_expose_to_damage(task, echelon->system.A);
    TRY(task_require_finite_result(task, echelon->system.A));
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    rescale(echelon, false);
    TRY(check_form(echelon));
    rescale(echelon, true);
    return task->settings->verify == VERIFY_FULL ? check_form_fully(echelon) : STATUS_OK;
}

static Status echelon_body(Task *task, bool reduces)
{
    const Settings *settings = task->settings;
    Echelon echelon = {.reduces = reduces};
    System *system = &echelon.system;
    TRY(system_create(system, task,
                      (SystemUse){&echelon_method, .copies = settings->verify == VERIFY_FULL ? 3 : 1,
                                  .needs_devices = true}));
    if (settings->verify == VERIFY_FULL)
        echelon.G = task_adopt(task, system_twin(system, task->type));
    echelon.probed_G = task_array(task, THIN_VECTORS * task->rows, sizeof(Scalar));
    system->sizes.of_columns = task_array(task, task->columns, sizeof(double));
    TRY(system_equilibrate(system));
    TRY(units_equilibrate(&echelon.units, system));
    while (task_next_run(task, system_restore, system))
        TRY(compute_form(&echelon));
    TRY(agree(task->cx));

    const double m = (double)task->rows, n = (double)task->columns, r = (double)system->factors.pivots.rank;
    task_count_operations(task, 2 * m * n * r - (m + n) * r * r + 2 * r * r * r / 3 +
                                    (reduces ? r * r * (n - r) : 0));
    TRY(assess(&echelon));
    const Dataset datasets[] = {
        {.name = "/R", .dimensions = 2, .matrix = &system->A, .labels = {NULL, task->labels.columns}},
        {.name = "/pivot_columns",
         .dimensions = 1,
         .values = system->factors.pivots.columns,
         .type = TYPE_INDEX,
         .rows = system->factors.pivots.rank,
         .columns = 1}};
    return task_deliver(task, datasets, COUNT_OF(datasets));
}

static Status ref_body(Task *task)
{
    return echelon_body(task, false);
}

static Status rref_body(Task *task)
{
    return echelon_body(task, true);
}

static const Option tolerance_option = {"tolerance",
                                        VALUE_REAL,
                                        "t",
                                        SETTING(tolerance),
                                        .help = "The size up to which a pivot counts as zero.",
                                        .is_given = SETTING(has_tolerance)};

const Operation operation_ref = {
    .name = "ref",
    .operands = "A",
    .purpose = "row echelon form and rank",
    .details =
        "Uses partial pivoting; the pivots keep their values. Writes /R and /pivot_columns, counted from 0.",
    .examples = {"echelon ref gen:integers:3x5", "echelon ref design.csv --tolerance 1e-8 -o form.h5"},
    .options = {&tolerance_option},
    .datasets = {{.name = "/R"}, {"/pivot_columns", SHAPE_VECTOR, .is_unlabelled = true}},
    .program = "dense",
    .run = ref_body};

const Operation operation_rref = {
    .name = "rref",
    .operands = "A",
    .purpose = "reduced row echelon form and rank",
    .details = "The pivots are exactly 1 and the rest of their columns exactly 0. Writes /R and "
               "/pivot_columns, counted from 0.",
    .examples = {"echelon rref gen:integers:3x4", "echelon rref augmented.csv -o reduced.csv"},
    .options = {&tolerance_option},
    .datasets = {{.name = "/R"}, {"/pivot_columns", SHAPE_VECTOR, .is_unlabelled = true}},
    .program = "dense",
    .run = rref_body};
