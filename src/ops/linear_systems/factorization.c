/* The operations `cholesky` and `lu`. */
#include "ops/linear_systems/attempts.h"
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/factors.h"
#include "ops/linear_systems/options.h"

typedef struct {
    System system;
    Diagnostics diagnostics;
} Factorization;

static Status compute_factors(void *state)
{
    System *system = state;
    TRY(factor_in_place(system, system->A));
    factors_rescale(system, TO_UNSCALED);
    return STATUS_OK;
}

/* The factors go through the scales and back, so that the check sees whatever those cost. */
static Status assess(System *system, Diagnostics *diagnostics)
{
    Task *task = system->task;
    const Matrix A = system->A;
    task_expose_to_damage(task, A);
    if (system->is_scaled || task->settings->verify == VERIFY_OFF)
        TRY(task_require_finite_result(task, A));
    factors_rescale(system, TO_SCALED);
    bool is_undecided = false;
    TRY(check_factors(system, &is_undecided));
    if (A.rows == A.columns) {
        *diagnostics = diagnostics_from_factors(system, A);
        TRY(diagnostics_estimate_rcond(system, A, diagnostics));
        diagnostics_announce(system, *diagnostics);
    }
    factors_rescale(system, TO_UNSCALED);
    return check_factors_fully(system, is_undecided);
}

static Status attempt(void *state, bool must_pass)
{
    (void)must_pass;
    Factorization *factorization = state;
    System *system = &factorization->system;
    TRY(task_compute(system->task, compute_factors, system_restore, system));
    return assess(system, &factorization->diagnostics);
}

/* Slabs keep U, so L is a view of it. Adding nothing takes the sign off the zeros that conjugation leaves. */
static void take_adjoint(System *system)
{
    if (type_is_complex(matrix_type(system->A)))
        matrix_scale_and_shift(system->task->cx, matrix_conjugated(system->A), 1, 0);
    system->A = matrix_transposed(system->A);
    system->triangle = PART_LOWER;
}

static Status factorize(Task *task, Form form)
{
    Factorization factorization = {.system = system_plan(task, form, (Strategy){0})};
    System *system = &factorization.system;
    system->triangle = task->settings->lower ? PART_LOWER : PART_UPPER;
    TRY(system_fit(system, task->settings->verify == VERIFY_FULL ? 2 : 1, 0, 0, false));
    TRY(system_create(system));
    TRY(attempt_with_jitter(system, attempt, &factorization));
    if (task->settings->lower && system->triangle == PART_UPPER)
        take_adjoint(system);
    return factors_deliver(system, factorization.diagnostics);
}

/* Each of Cholesky's panels waits for the one before, with half of LU's update to hide behind. On CPUs,
 * narrower ones cost one rank 2% at N = 8192, and save eight ranks a tenth. */
static void narrow_default_block(Task *task)
{
    enum { NARROW_BLOCK = 192, NARROW_BELOW_ORDER = 16384 };
    bool any_gpu = false;
    for (int rank = 0; rank < comm_size(task->cx->comm); rank++)
        any_gpu |= task->cx->placements[rank].device.is_gpu;
    if (!task->settings->block && !any_gpu && task->rows < NARROW_BELOW_ORDER)
        task->outcome->block = task->block = index_min(task->block, NARROW_BLOCK);
}

static Status cholesky_body(Task *task)
{
    narrow_default_block(task);
    const double n = (double)task->rows;
    task_count_operations(task, n * n * n / 3);
    return factorize(task, FORM_HERMITIAN);
}

static Status lu_body(Task *task)
{
    const double shorter = (double)index_min(task->rows, task->columns);
    task_count_operations(task,
                          shorter * shorter * ((double)index_max(task->rows, task->columns) - shorter / 3));
    return factorize(task, FORM_GENERAL);
}

static const Option lower_option = {"lower", VALUE_NONE, NULL, SETTING(lower),
                                    .help = "Write /L, where A = L L^H, in place of /U."};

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
    .factors = true,
    .gives_factor = true,
    .program = "dense",
    .run = cholesky_body};

const Operation operation_lu = {
    .name = "lu",
    .operands = "A",
    .purpose = "factor any matrix as A[permutation] = L U",
    .details = "Uses partial pivoting. Writes /LU, where L's unit diagonal is implied, and /permutation, a "
               "row order counted from 0; the output must be HDF5. `solve` takes the file in place of A.",
    .examples = {"echelon lu gen:integers:4", "mpirun -n 4 echelon lu model.mat:A -o factor.h5"},
    .datasets = {{.name = "/LU"}, {"/permutation", SHAPE_VECTOR, .is_unlabelled = true}},
    .factors = true,
    .gives_factor = true,
    .needs_hdf5 = true,
    .program = "dense",
    .run = lu_body};
