/* The operation `solve`, in the steps of LAPACK's gesvx. */
#include "ops/arrangement.h"
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/equations.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/linear_systems/options.h"

static Status open_stored(Equations *equations)
{
    TRY(factors_open(&equations->system));
    TRY(diagnostics_require_regular(&equations->system));
    return factors_open_matrix(equations->system.task, &equations->refinement.stored_matrix);
}

static void record_refinements(const Equations *equations)
{
    Task *task = equations->system.task;
    if (task->settings->mixed || equations->refinement.is_done)
        facts_set_integer(&task->outcome->result, "refinements", equations->refinement.steps);
    if (task->settings->mixed)
        facts_set_boolean(&task->outcome->result, "fell_back",
                          matrix_type(equations->system.factors.matrix) == task->type);
}

static Status solve(Equations *equations)
{
    System *system = &equations->system;
    Task *task = system->task;
    const bool is_stored = system_is_stored(system);
    TRY(is_stored ? open_stored(equations) : system_equilibrate(system));

    while (task_next_run(task, is_stored ? NULL : system_restore, system)) {
        equations->refinement.steps = 0;
        TRY(load_rhs(equations));
        bool is_solved = false;
        if (system_is_mixed(system))
            TRY(mixed_solve(equations, &is_solved));
        if (is_solved)
            continue;
        TRY(system_factor(system));
        TRY(substitute(equations, equations->X));
        TRY(refine_entrywise(equations));
    }
    TRY(agree(task->cx));
    record_refinements(equations);

    TRY(diagnose_factors(system));
    TRY(diagnostics_require_regular(system));
    return check_solution(equations);
}

static Status run_solve(Task *task)
{
    Equations equations;
    System *system = &equations.system;
    TRY(equations_create(&equations, task));
    const Status status = solve(&equations);
    if (system_is_stored(system) && task->outcome->check.ran)
        factors_excuse_full_check(task);
    TRY(system_is_stored(system) ? status : system->factors.method->review(system, status));

    const AxisLabels of_B = task_operand(task, 1)->labels;
    const Labels *columns = equations.is_B_a_row ? of_B.rows : of_B.columns;
    if (task->settings->quadratic)
        return quadratic_deliver(&equations, columns);
    if (task_is_conjugated(task))
        matrix_conjugate(task->cx, equations.X);
    return task_deliver(task,
                        &(Dataset){.name = "/X",
                                   .dimensions = equations.X.columns == 1 ? 1 : 2,
                                   .matrix = &equations.X,
                                   .labels = {task->labels.columns, columns}},
                        1);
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
static const Option triangular_option = {
    "triangular",
    VALUE_CHOICE,
    "upper|lower",
    SETTING(triangular),
    .help =
        "A is this triangle of what is stored, and is not factored. --transpose and --adjoint then turn it.",
    .first_choice = TRIANGLE_UPPER};
static const Option unit_diagonal_option = {"unit-diagonal", VALUE_NONE, NULL, SETTING(unit_diagonal),
                                            .help = "With --triangular, take the diagonal to be ones."};

static Status check_triangular(Fault *fault, const Settings *settings)
{
    const char *misfit = settings->quadratic                   ? MARKED("--quadratic")
                         : settings->spd                       ? MARKED("--spd")
                         : settings->mixed                     ? MARKED("--mixed")
                         : settings->jitter                    ? MARKED("--jitter")
                         : settings->triangle != TRIANGLE_BOTH ? MARKED("--triangle")
                                                               : NULL;
    if (settings->triangular != TRIANGLE_BOTH && misfit)
        return fault_set(
            fault, STATUS_USAGE,
            "--triangular factors nothing, and %s is for a matrix that is factored; leave one out", misfit);
    if (settings->triangular == TRIANGLE_BOTH && settings->unit_diagonal)
        return fault_set(fault, STATUS_USAGE, "--unit-diagonal is for a triangular matrix; add --triangular");
    return STATUS_OK;
}

static Status check_settings(Fault *fault, Settings *settings)
{
    TRY(check_triangular(fault, settings));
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
                 "echelon solve A.csv demand.csv --scale -1 --shift 1 -o x.csv",
                 "echelon solve factor.h5:/U b.npy --triangular upper --adjoint -o z.npy"},
    .options = {&option_spd, &option_jitter, &mixed_option, &quadratic_option, &option_force,
                &variance_option, &triangular_option, &unit_diagonal_option},
    .check_settings = check_settings,
    .datasets = {{"/X", .shape = SHAPE_AS_SECOND},
                 {"/quadratic", .shape = SHAPE_VECTOR},
                 {"/variance", .shape = SHAPE_VECTOR}},
    .takes_factor = true,
    .needs_square = true,
    .program = "dense",
    .run = run_solve};
