/* `eigen --count` by way of eigh. The pairs of largest modulus lie at the two ends of the spectrum, and only
 * the values tell how many at each. So the highest come first, and the lowest from a second run if need be.
 */
#include "ops/spectra/eigen_task.h"

#include "matrix/permute.h"
#include "matrix/transpose.h"
#include "ops/spectra/eigenproblem.h"

typedef struct {
    Eigenproblem problem;
    Index count;
    Range first;    /* the pairs that the first run finds */
    Index *numbers; /* of the pairs that are chosen, in the result's order */
    double *values; /* theirs, scaled as the problem's */
    Matrix found;   /* by rows: the vectors of the first run, and then those of the second */
    Matrix V;
    double ratio;
} Dense;

/* A second reduction costs more than the other vectors do, unless few are wanted. */
static Eigenproblem problem_of(Task *task, Index count)
{
    const Index n = task->rows, first = 3 * count >= n ? n : count;
    return (Eigenproblem){task, range(n - first, n), .forms_vectors = true,
                          .checks_fully = task->settings->verify != VERIFY_OFF,
                          .spare_columns = index_min(n, 2 * first)};
}

bool eigen_dense_fits(Task *task)
{
    const Eigenproblem problem = problem_of(task, eigen_settings(task)->count);
    return eigenproblem_fits(&problem);
}

/* Returns how many come from the low end. Of two moduli that agree, the positive value is first. */
static Index choose(const Dense *dense)
{
    const Task *task = dense->problem.task;
    const double *values = dense->problem.values, tie = 1 - sqrt(type_epsilon(task->type));
    Index low = 0, high = task->rows - 1;
    for (Index j = 0; j < dense->count; j++) {
        dense->numbers[j] = values[high] >= -values[low] * tie ? high-- : low++;
        dense->values[j] = values[dense->numbers[j]];
    }
    return low;
}

/* Puts the vectors among those found, from that column on. */
static Status run(Dense *dense, Index column)
{
    Eigenproblem *problem = &dense->problem;
    Task *task = problem->task;
    double ratio = 0;
    TRY(eigenproblem_solve(problem));
    if (task->settings->verify != VERIFY_OFF)
        TRY(eigenproblem_probe(problem, &ratio));
    dense->ratio = larger(dense->ratio, ratio);
    Matrix place = dense->found;
    place.columns = problem->V.columns;
    place.local = view_columns(place.local, range(column, column + place.columns));
    TRY(matrix_copy(task->cx, problem->V, place));
    matrix_destroy(&problem->V);
    return STATUS_OK;
}

static Status load(void *state)
{
    Dense *dense = state;
    matrix_destroy(&dense->V);
    dense->problem.wanted = dense->first;
    return eigenproblem_load(&dense->problem);
}

static Status find_pairs(Dense *dense)
{
    Task *task = dense->problem.task;
    Context *cx = task->cx;
    const Range first = dense->first;
    TRY(run(dense, 0));
    const Index lacking = index_min(choose(dense), first.begin);
    if (lacking > 0) {
        dense->problem.wanted = range(0, lacking);
        TRY(eigenproblem_load(&dense->problem));
        TRY(context_enter(cx, STAGE_COMPUTE));
        TRY(run(dense, range_size(first)));
    }
    for (Index j = 0; j < dense->count; j++)
        dense->numbers[j] += dense->numbers[j] >= first.begin ? -first.begin : range_size(first);
    dense->V = matrix_create_dense(cx, task->type, task->rows, dense->count, task->plan.block);
    matrix_gather_columns(cx, dense->found, dense->numbers, dense->V);
    return agree(cx);
}

static Status check(Dense *dense)
{
    Eigenproblem *problem = &dense->problem;
    Outcome *outcome = problem->task->outcome;
    Residuals found;
    TRY(eigenproblem_residuals(problem, dense->V, dense->values, &found));
    facts_set_real(&outcome->result, "residual",
                   found.residual / (dense->values[0] != 0 ? fabs(dense->values[0]) : 1));
    facts_set_real(&outcome->result, "orthogonality", found.orthogonality);
    outcome->check.has_max_deviation = problem->task->settings->verify == VERIFY_FULL;
    outcome->check.max_deviation = ldexp(found.deviation, -problem->exponent);
    return task_judge(problem->task, larger(dense->ratio, found.ratio), CHECK_LIMIT);
}

static Status solve(Dense *dense, Index iterations)
{
    Eigenproblem *problem = &dense->problem;
    Task *task = problem->task;
    TRY(eigenproblem_open(problem));
    dense->numbers = task_array(task, dense->count, sizeof *dense->numbers);
    dense->values = task_array(task, dense->count, sizeof *dense->values);
    dense->found = task_matrix(task, task->type, task->rows, problem->spare_columns);
    TRY(agree(task->cx));
    TRY(load(dense));
    while (task_next_run(task, load, dense))
        TRY(find_pairs(dense));
    TRY(agree(task->cx));
    facts_set_text(&task->outcome->result, "method", "eigh");
    facts_set_integer(&task->outcome->result, "iterations", iterations);
    if (task->settings->verify != VERIFY_OFF)
        TRY(check(dense));
    for (Index j = 0; j < dense->count; j++)
        dense->values[j] = ldexp(dense->values[j], -problem->exponent);
    Dataset values;
    TRY(eigen_record_values(task, dense->values, &values));
    return eigen_deliver_pairs(task, dense->V, values);
}

Status eigen_dense(Task *task, Index iterations)
{
    const Index count = eigen_settings(task)->count;
    Dense dense = {problem_of(task, count), .count = count};
    dense.first = dense.problem.wanted;
    const Status status = solve(&dense, iterations);
    eigenproblem_close(&dense.problem);
    matrix_destroy(&dense.V);
    return status;
}
