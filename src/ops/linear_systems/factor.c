/* The operations `cholesky` and `lu`. */
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/linear_systems/options.h"
#include "ops/linear_systems/retries.h"
#include "ops/linear_systems/scaling.h"

static Status factor_and_check(System *system)
{
    Task *task = system->task;
    system->probes.may_hold = true;
    TRY(system_equilibrate(system));
    while (task_next_run(task, system_restore, system)) {
        TRY(system_factor(system));
        system_unscale_factors(system);
    }
    TRY(agree(task->cx));

    /* The factors go through the scales and back, so that the check sees whatever those cost. */
    task_expose_to_damage(task, system->A);
    if (task->settings->verify == VERIFY_OFF)
        TRY(task_require_finite_result(task, system->A));
    system_scale_factors(system);
    bool is_undecided = false;
    TRY(check_and_diagnose_factors(system, &is_undecided));
    if (task->rows == task->columns)
        diagnostics_announce(system);
    system_unscale_factors(system);
    return check_factors_fully(system, is_undecided);
}

/* Stored factors take their probes along. */
static Status deliver(System *system)
{
    if (system->task->sink) {
        TRY(context_enter(system->task->cx, STAGE_WRITE));
        system_fetch_probes(system);
        TRY(agree(system->task->cx));
    }
    return factors_deliver(system);
}

static Status create_system(System *system, Task *task, const Factorization *method, Index block)
{
    return system_create(
        system, task,
        (SystemUse){method, .block = block, .copies = task->settings->verify == VERIFY_FULL ? 2 : 1});
}

/* Each of Cholesky's panels waits for the one before, with half of LU's update to hide behind. On CPUs,
 * narrower ones cost one rank 2% at N = 8192, and save eight ranks a tenth. */
static Index cholesky_block(const Task *task)
{
    enum { NARROW_BLOCK = 192, NARROW_BELOW_ORDER = 16384 };
    const Index block = task_block_for(task, task->rows);
    const bool narrows =
        !task->settings->block && !context_has_gpu(task->cx) && task->rows < NARROW_BELOW_ORDER;
    return narrows ? index_min(block, NARROW_BLOCK) : block;
}

/* Slabs keep U, so L is a view of it. Adding nothing takes the sign off the zeros that conjugation leaves. */
static void take_adjoint(Context *cx, Factors *factors)
{
    if (type_is_complex(matrix_type(factors->matrix)))
        matrix_scale_and_shift(cx, matrix_conjugated(factors->matrix), 1, 0);
    factors->matrix = matrix_transposed(factors->matrix);
    factors->triangle = PART_LOWER;
}

static Status run_cholesky(Task *task)
{
    const double n = (double)task->rows;
    const bool is_lower = task->settings->lower;
    task_count_operations(task, n * n * n / 3);
    task_foresee(task, 0, (DatasetShape){is_lower ? "/L" : "/U", task->type, task->rows, task->rows});
    System system;
    TRY(create_system(&system, task, &cholesky_method, cholesky_block(task)));
    if (is_lower && !system_is_out_of_core(&system))
        system.factors.triangle = PART_LOWER;
    TRY(retry_with_jitter(&system, factor_and_check(&system)));
    if (is_lower && system_is_out_of_core(&system))
        take_adjoint(task->cx, &system.factors);
    return deliver(&system);
}

typedef struct {
    bool as_lapack;
} LuSettings;

static Status equilibrate_columns(System *system)
{
    return equilibrate_general(system, SCALE_EACH_COLUMN);
}

static Status run_lu(Task *task)
{
    Factorization method = lu_method;
    if (((const LuSettings *)task->settings->own)->as_lapack)
        method.equilibrate = equilibrate_columns;
    const double shorter = (double)index_min(task->rows, task->columns);
    task_count_operations(task,
                          shorter * shorter * ((double)index_max(task->rows, task->columns) - shorter / 3));
    System system;
    task_foresee(task, 1, (DatasetShape){"/permutation", TYPE_INDEX, task->rows, 1});
    TRY(create_system(&system, task, &method, 0));
    TRY(factor_and_check(&system));
    return deliver(&system);
}

static const Option lower_option = {"lower", VALUE_NONE, NULL, SETTING(lower),
                                    .help = "Write /L, where A = L L^H, in place of /U."};

static const Option as_lapack_option = {
    "as-lapack", VALUE_NONE, NULL, OWN(LuSettings, as_lapack),
    .help = "Take the pivots that LAPACK's getrf takes, by not bringing the rows to one size first."};

const Operation operation_cholesky = {
    .name = "cholesky",
    .operands = "A",
    .purpose = "factor a positive definite matrix as A = U^H U",
    .details = "Writes /U, or /L with --lower, and reports the log-determinant and the reciprocal condition "
               "number. `solve` takes the file in place of A.",
    .examples = {"echelon cholesky gen:spd:4", "echelon cholesky cov.h5:/K --shift 1e-6 -o factor.h5",
                 "mpirun -n 4 echelon cholesky stiffness.mtx --lower -o factor.h5"},
    .options = {&lower_option, &option_jitter},
    .datasets = {{.name = "/U"}, {.name = "/L"}},
    .needs_square = true,
    .uses_diagonal = true,
    .gives_factor = true,
    .program = "dense",
    .run = run_cholesky};

const Operation operation_lu = {
    .name = "lu",
    .operands = "A",
    .purpose = "factor any matrix as A[permutation] = L U",
    .details = "Uses partial pivoting. Writes /LU, where L's unit diagonal is implied, and /permutation, a "
               "row order counted from 0; the output must be HDF5. `solve` takes the file in place of A.",
    .examples = {"echelon lu gen:integers:4", "mpirun -n 4 echelon lu model.mat:A -o factor.h5"},
    .options = {&as_lapack_option},
    .datasets = {{.name = "/LU"}, {"/permutation", SHAPE_VECTOR, .is_unlabelled = true}},
    .gives_factor = true,
    .needs_hdf5 = true,
    .program = "dense",
    .run = run_lu};
