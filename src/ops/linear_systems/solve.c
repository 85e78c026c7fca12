/* The operation `solve`. */
#include "ops/linear_systems/attempts.h"
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/equations.h"
#include "ops/linear_systems/options.h"
#include "ops/linear_systems/scaling.h"
#include "ops/matching.h"
#include "pblas/product.h"

#include <inttypes.h>

enum { HPL_LIMIT = 16 };

/* With stored factors of the transpose, the two sides' scales change places. */
static Scales equation_scales(const Equations *equations)
{
    return equations->is_transposed ? equations->system.columns : equations->system.rows;
}

Scales unknown_scales(const Equations *equations)
{
    return equations->is_transposed ? equations->system.rows : equations->system.columns;
}

PLUQ equations_factored(const Equations *equations, Matrix factors)
{
    const PLUQ F = system_factored(&equations->system, factors);
    return equations->is_transposed ? pluq_transposed(F) : F;
}

Status substitute(const Equations *equations, Matrix factors, Matrix B)
{
    const System *system = &equations->system;
    Context *cx = system->task->cx;
    PLUQ F = equations_factored(equations, factors);
    F.lower.rhs = F.upper.rhs = equations->X.columns; /* however few of them B holds */
    const bool unscales = equations->is_borrowed && system->is_scaled;
    if (unscales)
        matrix_scale(cx, B, PART_ALL, equation_scales(equations).back, NULL);
    if (system->task->settings->quadratic)
        return pluq_solve(cx, pluq_lower_half(F), B);
    TRY(pluq_solve(cx, F, B));
    if (unscales)
        matrix_scale(cx, B, PART_ALL, unknown_scales(equations).back, NULL);
    return STATUS_OK;
}

void scale_rhs(const Equations *equations, Matrix B)
{
    matrix_scale(equations->system.task->cx, B, PART_ALL, equation_scales(equations).by, equations->rhs.back);
}

/* Loads B into X, scales it, and keeps its probes. */
static Status prepare_rhs(Equations *equations)
{
    System *system = &equations->system;
    Task *task = system->task;
    Context *cx = task->cx;
    const Matrix B = equations->X;
    const double *rows = equation_scales(equations).by;
    TRY(task_load_plain(task, 1, equations->is_B_a_row, B));
    matrix_norms(cx, B, MASK_ALL, FOR_COLUMNS, rows, equations->of_B);
    for (Index k = 0; k < B.columns; k++) {
        const double size = equations->of_B.largest[k];
        /* Refinement needs the residual, too, inside the range of single precision. */
        const bool is_refined = task->settings->mixed && isnormal(size);
        equations->rhs.back[k] = is_refined ? ldexp(1, -ilogb(size)) : scale_into_range(size, task->type);
        equations->rhs.by[k] = 1 / equations->rhs.back[k];
    }
    scale_rhs(equations, B);
    matrix_norms(cx, B, MASK_ALL, FOR_COLUMNS, NULL, equations->of_B);
    matrix_apply(cx, B, MASK_ALL, FOR_COLUMNS, system->probes.y, equations->probed_B);
    return agree(cx);
}

/* A matrix that needs another strategy is not one for single precision. */
static bool is_mixed(const Equations *equations)
{
    const System *system = &equations->system;
    return system->task->settings->mixed && !system->is_out_of_core &&
           (system->form == FORM_HERMITIAN ||
            (system->strategy.searches_rows && system->strategy.scaling == 0));
}

static Status compute_solution(void *state)
{
    Equations *equations = state;
    System *system = &equations->system;
    Context *cx = system->task->cx;
    equations->refinements = 0;
    equations->fell_back = true;
    /* B's scales follow A's, which --jitter can change, so it is loaded afresh for each attempt. */
    TRY(prepare_rhs(equations));
    TRY(context_enter(cx, STAGE_COMPUTE));
    if (is_mixed(equations))
        TRY(mixed_solve(equations));
    if (!equations->fell_back) {
        TRY(refine_entrywise(equations));
        if (!equations->has_stalled)
            return STATUS_OK;
        equations->fell_back = true;
        TRY(prepare_rhs(equations));
        TRY(context_enter(cx, STAGE_COMPUTE));
    }
    if (!equations->is_stored)
        TRY(factor_in_place(system, system->A));
    TRY(substitute(equations, system->A, equations->X));
    return refine_entrywise(equations);
}

static Status restore_matrix(void *state)
{
    return system_restore(&((Equations *)state)->system);
}

/* y^T (A x - b), for each column, against what rounding allows for that column's x and b. */
static double solution_ratio(void *state)
{
    Equations *equations = state;
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix X = equations->X;
    matrix_apply(cx, X, MASK_ALL, FOR_COLUMNS,
                 equations->is_transposed ? system->probes.right : system->probes.left, equations->probed_X);
    matrix_norms(cx, X, MASK_ALL, FOR_COLUMNS, NULL, equations->of_X);
    double ratio = 0;
    for (Index k = 0; k < X.columns; k++) {
        const double allowance =
            solution_noise(system) *
            (norms_length(equations->of_X, k) + norms_length(equations->of_B, k) / system->sizes.norm);
        for (Index at = k; at < THIN_VECTORS * X.columns; at += X.columns)
            ratio =
                larger(ratio, check_ratio(scalar_modulus(equations->probed_X[at] - equations->probed_B[at]),
                                          allowance));
    }
    return ratio;
}

/* HPL's ratio, for the worst column. The factors have served, so A takes their place again. */
static Status judge_solution(Equations *equations, Matrix residual)
{
    System *system = &equations->system;
    Task *task = system->task;
    Context *cx = task->cx;
    const Matrix X = equations->X;
    TRY(system_load(system, system->A));
    TRY(task_load_plain(task, 1, equations->is_B_a_row, residual));
    const long double norm = matrix_norm(system, system->A, FOR_ROWS);
    matrix_norms(cx, residual, MASK_ALL, FOR_COLUMNS, NULL, equations->of_B);
    matrix_norms(cx, X, MASK_ALL, FOR_COLUMNS, NULL, equations->of_X);

    TRY(pblas_gemm(cx, PRODUCT_NATIVE_GEMV, -1, submatrix_whole(system->A), submatrix_whole(X), 1,
                   submatrix_whole(residual)));
    /* Only their largest entries count, so the sums of B and X make room for the residual's measures. */
    const Norms errors = {equations->of_B.sums, equations->of_X.sums};
    matrix_norms(cx, residual, MASK_ALL, FOR_COLUMNS, NULL, errors);
    const double unit = (double)X.rows * type_epsilon(task->type);
    double ratio = 0;
    for (Index k = 0; k < X.columns; k++) {
        const long double size = norm * equations->of_X.largest[k] + equations->of_B.largest[k];
        ratio = larger(ratio, isnan(errors.sums[k]) ? NAN : relative_ratio(errors.largest[k], size, unit));
    }
    task->outcome->check.has_max_deviation = true;
    task->outcome->check.max_deviation = largest_of(errors.largest, X.columns);
    return task_judge(task, ratio, HPL_LIMIT);
}

static Status assess(Equations *equations, bool must_pass)
{
    Task *task = equations->system.task;
    if (task->settings->quadratic) {
        TRY(quadratic_assess(equations));
        if (task->settings->verify != VERIFY_FULL || equations->is_stored)
            return STATUS_OK;
        /* The full check is that of the solution. */
        TRY(pblas_trsm(task->cx, equations_factored(equations, equations->system.A).upper, equations->X,
                       PART_ALL));
    }
    if (must_pass || task->settings->verify != VERIFY_OFF)
        TRY(require_right_unknowns(equations));
    const ScaledResult result = {.task = task,
                                 .X = equations->X,
                                 .rows = unknown_scales(equations),
                                 .columns = equations->rhs,
                                 .is_scaled = true,
                                 .measure = solution_ratio,
                                 .state = equations};
    TRY(check_and_unscale(&result, must_pass));
    if (task->settings->verify != VERIFY_FULL || equations->is_stored)
        return STATUS_OK;
    Matrix residual = matrix_create(task->cx, task->type, result.X.rows, result.X.columns, task->block);
    const Status status = judge_solution(equations, residual);
    matrix_destroy(&residual);
    return status;
}

static void record_refinements(const Equations *equations)
{
    Task *task = equations->system.task;
    if (task->settings->mixed || equations->is_refined)
        facts_set_integer(&task->outcome->result, "refinements", equations->refinements);
    if (task->settings->mixed)
        facts_set_boolean(&task->outcome->result, "fell_back", equations->fell_back);
}

static Status attempt(void *state, bool must_pass)
{
    Equations *equations = state;
    System *system = &equations->system;
    Task *task = system->task;
    TRY(task_compute(task, compute_solution, restore_matrix, equations));
    record_refinements(equations);
    const Matrix factors = equations->fell_back ? system->A : equations->low_factors;
    equations->diagnostics = diagnostics_from_factors(system, factors);
    TRY(diagnostics_estimate_rcond(system, factors, &equations->diagnostics));
    TRY(diagnostics_require_regular(system, equations->diagnostics));
    return assess(equations, must_pass);
}

static Status solve_from_matrix(Equations *equations)
{
    Task *task = equations->system.task;
    if (task->settings->mixed && !type_is_double(task->type))
        return fault_set(task->cx->fault, STATUS_USAGE,
                         "--mixed refines to double precision, but the working type is %s; add --type %s",
                         type_name(task->type), type_name(type_of(type_is_complex(task->type), true)));
    if (task->settings->mixed && equations->system.is_out_of_core)
        notes_add(task->cx->warnings,
                  "--mixed needs both precisions on the devices, so the slabs are factored in double");
    else if (task->settings->mixed)
        mixed_create(equations);
    return attempt_every_way(&equations->system, attempt, equations);
}

static Status solve_from_factors(Equations *equations)
{
    System *system = &equations->system;
    Task *task = system->task;
    TRY(factors_read(system, &equations->diagnostics));
    equations->is_borrowed = factors_borrow(system);
    if (!equations->is_borrowed)
        TRY(factors_load(system, false));
    TRY(diagnostics_require_regular(system, equations->diagnostics));
    TRY(factors_open_matrix(task, &equations->stored_matrix));
    task_compute(task, compute_solution, NULL, equations);
    source_close(equations->stored_matrix);
    TRY(agree(task->cx));
    record_refinements(equations);
    const Status status = assess(equations, false);
    factors_excuse_full_check(task);
    return status;
}

static Status refuse_misfits(Task *task, bool is_stored)
{
    const Settings *settings = task->settings;
    const SourceInfo *B = task_operand(task, 1);
    if (is_stored)
        TRY(factors_refuse_changes(task));
    if (settings->quadratic && task_operand(task, 0)->factor == FACTOR_LU)
        return fault_set(
            task->cx->fault, STATUS_INPUT,
            "--quadratic needs a positive definite matrix or its Cholesky factor, but %s holds the "
            "factors of `lu`; use `cholesky`",
            task_operand(task, 0)->name);
    if (B->rows != task->rows && !(B->rows == 1 && B->columns == task->rows))
        return fault_set(
            task->cx->fault, STATUS_INPUT,
            "%s is %" PRId64 " x %" PRId64 ", so the right-hand sides need %" PRId64 " rows, but %s is "
            "%" PRId64 " x %" PRId64 "%s",
            task_operand(task, 0)->name, task->rows, task->rows, task->rows, task_operand(task, 1)->name,
            B->rows, B->columns, task_remedy_for_second(task, task->rows).text);
    return STATUS_OK;
}

static Status create_equations(Task *task, Equations *equations, Index count)
{
    const Settings *settings = task->settings;
    const FactorKind stored = task_operand(task, 0)->factor;
    const bool is_hermitian = equations->is_stored ? stored != FACTOR_LU : settings->spd;
    const double n = (double)task->rows, factoring = equations->is_stored ? 0 : is_hermitian ? 1 : 2;
    task_count_operations(task,
                          factoring * n * n * n / 3 + (settings->quadratic ? 1 : 2) * n * n * (double)count);
    const Matrix *at_hand = factors_at_hand(task);
    if (at_hand)
        task->outcome->block = task->block = at_hand->layout.block;
    /* A search along the rows lets every rank eliminate the rows that it reads. */
    equations->system =
        system_plan(task, is_hermitian ? FORM_HERMITIAN : FORM_GENERAL, (Strategy){.searches_rows = true});
    TRY(system_fit(&equations->system,
                   at_hand           ? 0
                   : settings->mixed ? 1.5
                                     : 1,
                   count, 1 + (settings->verify == VERIFY_FULL) + (settings->mixed ? 2.5 : 0), false));
    if (settings->quadratic)
        task->result_entries = count;
    equations->X = system_rhs(&equations->system, count);
    equations->rhs = scales_create(task, count);
    equations->forms = task_array(task, count, sizeof(double));
    equations->probed_B = task_array(task, THIN_VECTORS * count, sizeof(Scalar));
    equations->probed_X = task_array(task, THIN_VECTORS * count, sizeof(Scalar));
    TRY(norms_create(task, count, &equations->of_B));
    TRY(norms_create(task, count + 1, &equations->of_X));
    return system_create(&equations->system);
}

static Status solve_body(Task *task)
{
    const SourceInfo *B = task_operand(task, 1);
    Equations equations = {.is_stored = task_operand(task, 0)->factor != FACTOR_NONE,
                           .is_B_a_row = B->rows != task->rows};
    equations.is_transposed = equations.is_stored && task->settings->transpose;
    TRY(refuse_misfits(task, equations.is_stored));
    TRY(task_match(task, &task->sources[1], ALONG_ROWS, ALONG_ROWS));
    TRY(create_equations(task, &equations, equations.is_B_a_row ? 1 : B->columns));
    TRY(equations.is_stored ? solve_from_factors(&equations) : solve_from_matrix(&equations));
    if (task->settings->quadratic)
        return quadratic_deliver(&equations, equations.is_B_a_row ? B->labels.rows : B->labels.columns);
    const Dataset X = {
        .name = "/X",
        .dimensions = equations.X.columns == 1 ? 1 : 2,
        .matrix = &equations.X,
        .labels = {task->labels.columns, equations.is_B_a_row ? B->labels.rows : B->labels.columns}};
    return task_deliver(task, &X, 1);
}

static const Option mixed_option = {
    "mixed", VALUE_NONE, NULL, SETTING(mixed),
    .help = "Factor in single precision and refine to double; falls back by itself when that fails."};
static const Option quadratic_option = {
    "quadratic", VALUE_NONE, NULL, SETTING(quadratic),
    .help =
        "Write b^H A^-1 b for each column b of B, as /quadratic, for a positive definite A or its factor."};
static const Option variance_option = {"variance", VALUE_POSITIVE, "v", SETTING(variance),
                                       .help = "With --quadratic, write v - b^H A^-1 b, as /variance."};

static Status check_settings(Fault *fault, Settings *settings)
{
    settings->spd |= settings->quadratic;
    TRY(jitter_check_settings(fault, settings));
    if (settings->quadratic && settings->mixed)
        return fault_set(fault, STATUS_USAGE,
                         "--mixed refines a solution, and --quadratic forms none; leave one out");
    if (settings->variance > 0 && !settings->quadratic)
        return fault_set(fault, STATUS_USAGE,
                         "--variance is what the quadratic forms are subtracted from; add --quadratic");
    return STATUS_OK;
}

const Operation operation_solve = {
    .name = "solve",
    .operands = "A B",
    .purpose = "solve A X = B, from A or from its stored factor",
    .details =
        "B holds one right-hand side or many. A may be a file that `cholesky` or `lu` wrote. Writes /X.",
    .examples = {"echelon solve gen:spd:5 gen:ramp:5", "echelon solve factor.h5 cov.h5:/y -o alpha.h5",
                 "echelon solve A.csv demand.csv --scale -1 --shift 1 -o x.csv"},
    .options = {&option_spd, &option_jitter, &mixed_option, &quadratic_option, &option_force,
                &variance_option},
    .check_settings = check_settings,
    .datasets = {{"/X", .shape = SHAPE_AS_SECOND},
                 {"/quadratic", .shape = SHAPE_VECTOR},
                 {"/variance", .shape = SHAPE_VECTOR}},
    .takes_factor = true,
    .needs_square = true,
    .factors = true,
    .program = "dense",
    .run = solve_body};
