/* The operation `inverse`. */
#include "matrix/slabs/out_of_core.h"
#include "ops/arrangement.h"
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/linear_systems/options.h"
#include "ops/spectra/singular/pseudo_inverse.h"

typedef struct {
    System system;
    Matrix work;     /* a second matrix on the devices, where the method takes one */
    Matrix X;        /* in A's place or in `work`; out of core, a matrix of its own */
    bool by_columns; /* its columns solve A x = e; else its rows x^T A = e^T, which keeps I - X A small */
} Inversion;

static Status solve_for_identity(Inversion *inversion)
{
    const System *system = &inversion->system;
    const Task *task = system->task;
    Context *cx = task->cx;
    const Matrix solutions =
        system_is_out_of_core(system)
            ? matrix_create_out_of_core(cx, task->type, task->rows, task->rows, task->plan.block, true)
            : inversion->work;
    inversion->X = inversion->by_columns ? solutions : matrix_transposed(solutions);
    TRY(agree(cx));
    matrix_fill(cx, solutions, PART_ALL, 0);
    matrix_fill(cx, solutions, PART_DIAGONAL, 1);
    const PLUQ F = factors_triangles(&system->factors);
    return pluq_solve(cx, inversion->by_columns ? F : pluq_transposed(F), solutions);
}

/* Out of core it takes the factors, since inverting in place would change every slab at every step. */
static Status compute_inverse(Inversion *inversion)
{
    System *system = &inversion->system;
    Context *cx = system->task->cx;
    const Factorization *method = system->factors.method;
    const bool is_in_core = !system_is_out_of_core(system), is_stored = system_is_stored(system);
    const bool is_direct = is_in_core && !is_stored && method->invert;
    if (is_in_core)
        inversion->X = system->A;
    else
        matrix_destroy(&inversion->X);
    TRY(is_direct ? method->invert(cx, &system->factors) : system_factor(system));
    if (!is_stored)
        method->determinant(system);
    if (is_direct)
        return STATUS_OK;
    return is_in_core && method->invert_factors ? method->invert_factors(cx, system->A, inversion->work)
                                                : solve_for_identity(inversion);
}

static Status invert_matrix(Inversion *inversion)
{
    System *system = &inversion->system;
    Task *task = system->task;
    inversion->by_columns = system->factors.is_transposed;
    system->probes.may_hold = true;
    TRY(system_equilibrate(system));
    while (task_next_run(task, system_restore, system))
        TRY(compute_inverse(inversion));
    TRY(agree(task->cx));
    TRY(diagnose_and_check_inverse(system, inversion->X, inversion->by_columns));
    if (inversion->by_columns)
        notes_add(task->cx->warnings,
                  "exchanging rows gave no good inverse, so columns were exchanged: the small "
                  "residual is I - A X, not I - X A");
    return STATUS_OK;
}

static Status reload_factors(void *system)
{
    return factors_load(system, !system_is_out_of_core(system));
}

/* The transpose of the inverse, for --transpose, needs the other residual small. */
static Status invert_stored(Inversion *inversion)
{
    System *system = &inversion->system;
    Task *task = system->task;
    inversion->by_columns = task->settings->transpose;
    TRY(factors_read(system));
    TRY(diagnostics_require_regular(system));
    TRY(system_allocate(system));
    TRY(reload_factors(system));
    while (task_next_run(task, reload_factors, system))
        TRY(compute_inverse(inversion));
    TRY(agree(task->cx));
    const Status status = check_inverse(system, inversion->X, inversion->by_columns);
    factors_excuse_full_check(task);
    if (task_is_conjugated(task))
        matrix_conjugate(task->cx, inversion->X);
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

static Status deliver_inverse(Task *task, Matrix X)
{
    return task_deliver(
        task,
        &(Dataset){
            .name = "/inverse", .dimensions = 2, .matrix = &X, .labels = labels_transposed(task->labels)},
        1);
}

static Status run_true_inverse(Task *task)
{
    const Settings *settings = task->settings;
    const Index n = task->rows;
    const bool is_stored = task_operand(task, 0)->factor != NULL, needs_work = settings->spd || is_stored;
    Inversion inversion = {0};
    System *system = &inversion.system;
    TRY(system_create(system, task,
                      (SystemUse){.method = settings->spd ? &cholesky_method : &lu_method,
                                  .copies = settings->verify == VERIFY_FULL && !is_stored ? 3 : 1,
                                  .rhs = needs_work ? n : 0,
                                  .rhs_copies = 1,
                                  .inverts = true}));
    const Factorization *method = system->factors.method;
    task_count_operations(task, (is_stored ? 2 : 3) * method->operations * (double)n * (double)n * (double)n);
    if (needs_work && !system_is_out_of_core(system))
        inversion.work = task_matrix(task, task->type, n, n);

    const Status status =
        is_stored ? invert_stored(&inversion) : method->review(system, invert_matrix(&inversion));
    if (system_is_out_of_core(system))
        task_adopt(task, inversion.X);
    TRY(status);
    return settings->diagonal ? deliver_diagonal(task, system, inversion.X)
                              : deliver_inverse(task, inversion.X);
}

static Status run_inverse(Task *task)
{
    const bool is_diagonal = task->settings->diagonal;
    task_foresee(task, 0,
                 (DatasetShape){is_diagonal ? "/diagonal" : "/inverse", task->type, task->columns,
                                is_diagonal ? 1 : task->rows});
    if (!task->settings->pseudo)
        return run_true_inverse(task);
    Matrix X = {0};
    TRY(pseudo_invert(task, &X));
    return deliver_inverse(task, X);
}

static Status check_settings(Fault *fault, Settings *settings)
{
    if (settings->has_tolerance && !settings->pseudo)
        return fault_set(fault, STATUS_USAGE, "--tolerance sets the rank of a pseudo-inverse; add --pseudo");
    if (settings->pseudo && (settings->spd || settings->jitter || settings->force || settings->diagonal))
        return fault_set(fault, STATUS_USAGE,
                         "--pseudo takes any matrix and writes the whole result, so it does not go with "
                         "--spd, --jitter, --force or --diagonal");
    return jitter_check_settings(fault, settings);
}

static const Option diagonal_option = {"diagonal", VALUE_NONE, NULL, SETTING(diagonal),
                                       .help = "Write only the inverse's diagonal, as /diagonal."};
static const Option pseudo_option = {
    "pseudo", VALUE_NONE, NULL, SETTING(pseudo),
    .help = "The pseudo-inverse of a matrix of any shape and rank, from its singular values."};
static const Option tolerance_option = {
    "tolerance",
    VALUE_REAL,
    "t",
    SETTING(tolerance),
    .help = "With --pseudo, singular values up to t times the largest count as zero. Default: as for `svd`.",
    .is_given = SETTING(has_tolerance)};

const Operation operation_inverse = {
    .name = "inverse",
    .operands = "A",
    .purpose = "invert a matrix, or the one behind a stored factor",
    .details = "Writes /inverse, or only /diagonal with --diagonal. To solve a system, `solve` is faster and "
               "more accurate. With --pseudo, A may have any shape and rank.",
    .examples = {"echelon inverse gen:hilbert:4",
                 "echelon inverse cov.h5:/K --spd --diagonal -o precision.npy",
                 "echelon inverse gen:integers:4x3 --pseudo"},
    .options = {&option_spd, &option_jitter, &option_force, &diagonal_option, &pseudo_option,
                &tolerance_option},
    .check_settings = check_settings,
    .datasets = {{.name = "/inverse"}, {"/diagonal", .shape = SHAPE_VECTOR}},
    .takes_factor = true,
    .needs_square = true,
    .program = "dense",
    .run = run_inverse};
