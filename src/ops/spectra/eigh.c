/* The operation `eigh`. */
#include "ops/spectra/eigenproblem.h"
#include "ops/spectra/spectrum_sample.h"

#include <float.h>
#include <inttypes.h>

typedef struct {
    Index lowest, highest;
    bool values_only;
} EighSettings;

static const EighSettings *own_settings(const Task *task)
{
    return task->settings->own;
}

static Status choose_wanted(Task *task, Range *wanted)
{
    const EighSettings *own = own_settings(task);
    const Index n = task->rows, asked = index_max(own->lowest, own->highest);
    if (asked > n)
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "%s is %" PRId64 ", but %s has only %" PRId64 " eigenvalue%s; ask for no more",
                         own->lowest ? MARKED("--lowest") : MARKED("--highest"), asked,
                         task_operand(task, 0)->name, n, n == 1 ? "" : "s");
    *wanted = range(own->highest ? n - asked : 0, own->lowest ? asked : n);
    if (!own->values_only)
        task_foresee(task, 0, (DatasetShape){"/eigenvectors", task->type, n, range_size(*wanted)});
    task_foresee(task, !own->values_only,
                 (DatasetShape){"/eigenvalues", type_real(task->type), range_size(*wanted), 1});
    return STATUS_OK;
}

static Status check(Eigenproblem *problem)
{
    Task *task = problem->task;
    double ratio = 0;
    if (is_generalized(problem)) /* it may be why the check fails */
        metric_warn(&problem->metric, INFINITY, problem->exponent);
    TRY(eigenproblem_probe(problem, &ratio));
    TRY(task_judge(task, ratio, CHECK_LIMIT));
    if (!problem->checks_fully)
        return STATUS_OK;
    if (problem->damage == DAMAGE_UNPROBED)
        matrix_damage(task->cx, problem->V);
    Residuals found;
    TRY(eigenproblem_residuals(problem, problem->V, problem->values + problem->wanted.begin, &found));
    task->outcome->check.has_max_deviation = true;
    task->outcome->check.max_deviation = ldexp(found.deviation, -problem->exponent);
    return task_judge(task, found.ratio, CHECK_LIMIT);
}

/* Among rows of like size, a value under the doubt is zero as nearly as the entries can tell. Small rows tell
 * more. */
static void warn_of_grading(const Eigenproblem *problem, double least, double doubt)
{
    Task *task = problem->task;
    if (problem->row_spread * sqrt(type_epsilon(task->type)) > 1 && doubt > least / 100)
        notes_add(task->cx->warnings,
                  "the rows of %s differ in size by a factor of %.1g, so the small eigenvalues may have no "
                  "right digit: "
                  "each may be off by %.1g. If huge diagonal entries hold some unknowns fixed, leave out "
                  "their rows and columns",
                  task_operand(task, 0)->name, problem->row_spread, doubt);
}

/* Takes the scales out of the wanted values, and says what they are worth. */
static Status record_values(Eigenproblem *problem, Dataset *dataset)
{
    Task *task = problem->task;
    const int exponent = problem->exponent + problem->reduced_exponent;
    const double norm = spectral_norm(problem->values, task->rows);
    const Index count = range_size(problem->wanted);
    double *values = problem->values + problem->wanted.begin, least = INFINITY;
    for (Index j = 0; j < count; j++) {
        values[j] = ldexp(values[j], -exponent);
        least = fmin(least, fabs(values[j]));
    }
    TRY(eigenvalues_narrow(task, values, count, dataset));
    facts_set_real(&task->outcome->result, "smallest", values[0]);
    facts_set_real(&task->outcome->result, "largest", values[count - 1]);
    task_sample_spectrum(task, "eigenvalues", values, count, problem->wanted.begin);
    if (norm > 0 && ldexp(norm, -exponent) < (type_is_double(task->type) ? DBL_MIN : FLT_MIN))
        notes_add(task->cx->warnings,
                  "the eigenvalues are too small for %s to hold all their digits; make the matrix larger "
                  "with --scale",
                  type_name(task->type));
    if (!is_generalized(problem) || !metric_warn(&problem->metric, least, problem->exponent))
        warn_of_grading(problem, least, ldexp(type_epsilon(task->type) * norm, -exponent));
    return STATUS_OK;
}

static Status deliver(Eigenproblem *problem)
{
    Task *task = problem->task;
    const AxisLabels of_B = is_generalized(problem) ? task_operand(task, 1)->labels : (AxisLabels){0};
    const Labels *const lists[] = {task->labels.rows, task->labels.columns, of_B.rows, of_B.columns};
    Dataset datasets[2] = {{.name = "/eigenvectors", .dimensions = 2, .matrix = &problem->V}};
    for (size_t at = 0; at < COUNT_OF(lists) && !datasets[0].labels.rows; at++)
        datasets[0].labels.rows = lists[at];
    TRY(record_values(problem, &datasets[1]));
    return own_settings(task)->values_only ? task_deliver(task, &datasets[1], 1)
                                           : task_deliver(task, datasets, 2);
}

static Status solve(Eigenproblem *problem)
{
    Task *task = problem->task;
    TRY(choose_wanted(task, &problem->wanted));
    if (is_generalized(problem))
        TRY(metric_accept(task));
    TRY(eigenproblem_open(problem));
    TRY(eigenproblem_load(problem));
    while (task_next_run(task, eigenproblem_load, problem))
        TRY(eigenproblem_solve(problem));
    TRY(agree(task->cx));
    if (task->settings->verify != VERIFY_OFF)
        TRY(check(problem));
    return deliver(problem);
}

static Status run_eigh(Task *task)
{
    const bool checks_fully = task->settings->verify == VERIFY_FULL;
    Eigenproblem problem = {task, .forms_vectors = checks_fully || !own_settings(task)->values_only,
                            .checks_fully = checks_fully};
    const Status status = solve(&problem);
    eigenproblem_close(&problem);
    return status;
}

static Status check_settings(Fault *fault, Settings *settings)
{
    const EighSettings *own = settings->own;
    if (own->lowest && own->highest)
        return fault_set(fault, STATUS_USAGE,
                         "give --lowest or --highest, not both; without either, all come");
    return STATUS_OK;
}

static const Option lowest_option = {"lowest", VALUE_COUNT, "k", OWN(EighSettings, lowest),
                                     .help = "Only the k lowest eigenvalues, and their vectors."};
static const Option highest_option = {"highest", VALUE_COUNT, "k", OWN(EighSettings, highest),
                                      .help = "Only the k highest, still in ascending order."};
static const Option values_option = {"values-only", VALUE_NONE, NULL, OWN(EighSettings, values_only),
                                     .help = "No vectors, which takes far less time and memory."};

const Operation operation_eigh = {
    .name = "eigh",
    .operands = "A [B]",
    .purpose = "all eigenvalues and eigenvectors of a Hermitian matrix",
    .details = "Solves A v = w v, or A v = w B v for a positive definite B. Writes the columns of "
               "/eigenvectors, which are orthonormal, or have V^H B V = I, and the ascending /eigenvalues.",
    .examples = {"echelon eigh gen:hilbert:4", "echelon eigh covariance.npy --values-only -o spectrum.csv",
                 "echelon eigh stiffness.mtx mass.mtx --lowest 10 -o modes.h5"},
    .lacks = {"transpose-second"},
    .options = {&lowest_option, &highest_option, &values_option},
    .check_settings = check_settings,
    .datasets = {{"/eigenvectors", .shape = SHAPE_MATRIX},
                 {"/eigenvalues", SHAPE_VECTOR, .is_unlabelled = true}},
    .needs_square = true,
    .uses_diagonal = true,
    .allows_zero_rows = true,
    .second_is_hermitian = true,
    .program = "dense",
    .run = run_eigh};
