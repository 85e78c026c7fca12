/* The operation `inverse`. */
#include "linalg/linear_systems/cholesky.h"
#include "matrix/slabs/out_of_core.h"
#include "ops/linear_systems/attempts.h"
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/factors.h"
#include "ops/linear_systems/options.h"

typedef struct {
    System system;
    Matrix work; /* for --spd, and for stored factors */
    Matrix X;    /* A itself, unless that goes in slabs */
    Diagnostics diagnostics;
} Inversion;

/* Each row of X solves x^T A = e^T, which keeps I - X A small; or else each column A x = e. */
static Status solve_for_inverse(Inversion *inversion, Matrix solutions, bool by_columns)
{
    System *system = &inversion->system;
    Context *cx = system->task->cx;
    inversion->X = by_columns ? solutions : matrix_transposed(solutions);
    TRY(agree(cx));
    matrix_fill(cx, solutions, PART_ALL, 0);
    matrix_fill(cx, solutions, PART_DIAGONAL, 1);
    const PLUQ F = system_factored(system, system->A);
    return pluq_solve(cx, by_columns ? F : pluq_transposed(F), solutions);
}

static Matrix out_of_core_solutions(Inversion *inversion)
{
    const Task *task = inversion->system.task;
    matrix_destroy(&inversion->X);
    return matrix_create_out_of_core(task->cx, task->type, task->rows, task->rows, task->block, true);
}

/* Gauss-Jordan would change every slab at every step. */
static Status invert_in_slabs(Inversion *inversion)
{
    System *system = &inversion->system;
    matrix_destroy(&inversion->X);
    TRY(factor_in_place(system, system->A));
    inversion->diagnostics = diagnostics_from_factors(system, system->A);
    return solve_for_inverse(inversion, out_of_core_solutions(inversion), system->strategy.searches_rows);
}

static Status compute_inverse(void *state)
{
    Inversion *inversion = state;
    System *system = &inversion->system;
    Context *cx = system->task->cx;
    if (system->is_out_of_core)
        return invert_in_slabs(inversion);
    inversion->X = system->A;
    const bool is_hermitian = system->form == FORM_HERMITIAN;
    TRY(is_hermitian ? factor_in_place(system, system->A)
                     : invert(cx, system_eliminated(system, system->A), &system->pivots));
    if (is_hermitian) {
        inversion->diagnostics = diagnostics_from_factors(system, system->A);
        TRY(cholesky_invert(cx, system->A, inversion->work));
    }
    return STATUS_OK;
}

static Status restore_matrix(void *state)
{
    return system_restore(&((Inversion *)state)->system);
}

/* In this and the next, `system` has the inverse in A's place. */
static Status check_inverse(const Inversion *inversion, System *system, bool must_pass)
{
    /* The scaled matrix is R A C, so A's inverse is C times the scaled one's times R. */
    const ScaledResult result = {.task = system->task,
                                 .X = system->A,
                                 .rows = system->columns,
                                 .columns = system->rows,
                                 .is_scaled = system->is_scaled,
                                 .may_overflow = inversion->diagnostics.rcond == 0,
                                 .measure = inverse_ratio,
                                 .state = system};
    return check_and_unscale(&result, must_pass);
}

static Status assess(Inversion *inversion, System *system, bool must_pass)
{
    Task *task = system->task;
    if (system->form != FORM_HERMITIAN)
        inversion->diagnostics = diagnostics_from_factors(system, system->A);
    TRY(diagnostics_measure_rcond(system, system->A, &inversion->diagnostics));
    TRY(diagnostics_require_regular(system, inversion->diagnostics));
    if (system->strategy.searches_rows)
        notes_add(task->cx->warnings,
                  "exchanging rows gave no good inverse, so columns were exchanged: the small "
                  "residual is I - A X, not I - X A");
    TRY(check_inverse(inversion, system, must_pass));
    return check_inverse_fully(system);
}

static Status attempt(void *state, bool must_pass)
{
    Inversion *inversion = state;
    System *system = &inversion->system;
    TRY(task_compute(system->task, compute_inverse, restore_matrix, inversion));
    const Matrix factors = system->A;
    system->A = inversion->X;
    const Status status = assess(inversion, system, must_pass);
    system->A = factors;
    return status;
}

/* X is the inverse of the matrix that was factored. Its transpose, for --transpose, needs the other residual
 * small. */
static Status invert_factors(void *state)
{
    Inversion *inversion = state;
    System *system = &inversion->system;
    if (system->form == FORM_HERMITIAN && !system->is_out_of_core) {
        inversion->X = system->A;
        return cholesky_invert(system->task->cx, system->A, inversion->work);
    }
    return solve_for_inverse(inversion,
                             system->is_out_of_core ? out_of_core_solutions(inversion) : inversion->work,
                             system->task->settings->transpose);
}

static Status reload_factors(void *state)
{
    System *system = &((Inversion *)state)->system;
    return factors_load(system, !system->is_out_of_core);
}

static Status invert_stored(Inversion *inversion)
{
    System *system = &inversion->system;
    Task *task = system->task;
    TRY(factors_read(system, &inversion->diagnostics));
    TRY(diagnostics_require_regular(system, inversion->diagnostics));
    TRY(reload_factors(inversion));
    TRY(task_compute(task, invert_factors, reload_factors, inversion));
    system->A = inversion->X;
    system->strategy.searches_rows = task->settings->transpose;
    const Status status = check_inverse(inversion, system, false);
    factors_excuse_full_check(task);
    if (task->settings->transpose)
        inversion->X = matrix_transposed(inversion->X);
    return status;
}

static Status deliver_diagonal(Task *task, System *system, Matrix X)
{
    const Index n = task->rows;
    matrix_diagonal(task->cx, X, system->work[0]);
    for (Index i = 0; i < n; i++)
        scalar_put(task->type, system->work[1], i, system->work[0][i]);
    const Dataset diagonal = {.name = "/diagonal",
                              .dimensions = 1,
                              .values = system->work[1],
                              .labels = {task->labels.columns, NULL},
                              .type = task->type,
                              .rows = n,
                              .columns = 1};
    return task_deliver(task, &diagonal, 1);
}

static Status inverse_body(Task *task)
{
    const Settings *settings = task->settings;
    const double n = (double)task->rows;
    const FactorKind stored = task_operand(task, 0)->factor;
    const bool is_stored = stored != FACTOR_NONE,
               is_hermitian = is_stored ? stored != FACTOR_LU : settings->spd;
    const bool needs_work = is_hermitian || is_stored;
    if (is_stored)
        TRY(factors_refuse_changes(task));
    Inversion inversion = {
        .system = system_plan(task, is_hermitian ? FORM_HERMITIAN : FORM_GENERAL, (Strategy){0})};
    task_count_operations(task, (is_hermitian ? 1 : 2) * (is_stored ? 2.0 / 3 : 1) * n * n * n);
    TRY(system_fit(&inversion.system, settings->verify == VERIFY_FULL && !is_stored ? 3 : 1,
                   needs_work ? task->rows : 0, 1, true));
    if (needs_work && !inversion.system.is_out_of_core)
        inversion.work = task_matrix(task, task->type, task->rows, task->rows);
    TRY(system_create(&inversion.system));
    const Status status =
        is_stored ? invert_stored(&inversion) : attempt_every_way(&inversion.system, attempt, &inversion);
    if (inversion.system.is_out_of_core)
        task_adopt(task, inversion.X);
    TRY(status);
    if (settings->diagonal)
        return deliver_diagonal(task, &inversion.system, inversion.X);
    return task_deliver(task,
                        &(Dataset){.name = "/inverse",
                                   .dimensions = 2,
                                   .matrix = &inversion.X,
                                   .labels = labels_transposed(task->labels)},
                        1);
}

static const Option diagonal_option = {"diagonal", VALUE_NONE, NULL, SETTING(diagonal),
                                       .help = "Write only the inverse's diagonal, as /diagonal."};

const Operation operation_inverse = {
    .name = "inverse",
    .operands = "A",
    .purpose = "invert a matrix, or the one behind a stored factor",
    .details = "Writes /inverse, or only /diagonal with --diagonal. To solve a system, `solve` is faster and "
               "more accurate.",
    .examples = {"echelon inverse gen:hilbert:4",
                 "echelon inverse cov.h5:/K --spd --diagonal -o precision.npy"},
    .options = {&option_spd, &option_jitter, &option_force, &diagonal_option},
    .check_settings = jitter_check_settings,
    .datasets = {{.name = "/inverse"}, {"/diagonal", .shape = SHAPE_VECTOR}},
    .takes_factor = true,
    .needs_square = true,
    .factors = true,
    .program = "dense",
    .run = inverse_body};
