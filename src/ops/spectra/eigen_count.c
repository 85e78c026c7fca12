/* The eigenpairs of largest modulus of a Hermitian matrix. */
#include "linalg/spectra/leading.h"
#include "matrix/symmetry.h"
#include "matrix/vectors.h"
#include "ops/operand.h"
#include "ops/spectra/eigen_task.h"
#include "ops/spectra/eigenproblem.h"
#include "ops/spectra/hermitian_operand.h"
#include "runtime/readiness.h"

#include <inttypes.h>

typedef struct {
    Task *task;
    Operator op;
    LeadingWork workspace;
    Asymmetry asymmetry;
    LeadingPairs pairs;
    Wide *vector;    /* one, as workspace */
    Scalar *entries; /* likewise */
    Index patience;  /* the passes after which eigh takes over; 0 if it cannot */
} Leading;

/* The eigenvalues are promised only against the largest, so the asymmetry is judged as a whole. */
static bool is_rounding(const Leading *leading)
{
    Task *task = leading->task;
    const double gap = matrix_rounding_gap(task->cx, leading->op.A), reach = sqrt((double)task->rows) * gap;
    if (comm_any(task->cx->comm, !(leading->asymmetry.norm < reach)))
        return false;
    task_warn_of_rounding_gap(task, (double)leading->asymmetry.norm);
    return true;
}

static Status require_hermitian(Leading *leading)
{
    Task *task = leading->task;
    const Asymmetry *found = &leading->asymmetry;
    TRY(eigen_measure_asymmetry(&leading->op, task->settings->seed, &leading->asymmetry));
    if (!found->is_gross || is_rounding(leading))
        return STATUS_OK;
    return task_refuse_asymmetry(task, 0, found->row, found->column, found->entry, found->mirrored);
}

static Status search(Leading *leading)
{
    const LeadingPairs *pairs = &leading->pairs;
    const Index count = leading->workspace.count;
    EigenOptions options = eigen_options(leading->task);
    if (leading->patience > 0)
        options.search_limit = options.total_limit = leading->patience;
    TRY(eigen_find_leading(&leading->op, &leading->workspace, options, &leading->pairs));
    if (pairs->converged == count)
        return STATUS_OK;
    if (leading->patience > 0) {
        leading->task->attempt->variant.number = (int)pairs->iterations;
        return task_retry(leading->task);
    }
    char less[64] = "";
    if (pairs->reached > 0 && pairs->reached < 0.1)
        message_format(less, sizeof less, ", or ask for less with --tolerance %.0e",
                       pow(10, ceil(log10(pairs->reached))));
    return fault_set(leading->task->cx->fault, STATUS_NO_RESULT,
                     "no convergence after %" PRId64 " iterations: %" PRId64 " of the %" PRId64
                     " pairs are ready, "
                     "and the best estimate of the first value is %.12Lg. Raise --max-iterations%s",
                     pairs->iterations, pairs->converged, count, pairs->values[0], less);
}

static Matrix place_vectors(Leading *leading)
{
    Task *task = leading->task;
    Context *cx = task->cx;
    const Matrix V = task_adopt(
        task, matrix_create_dense(cx, task->type, task->rows, leading->workspace.count, task->plan.block));
    const View column = view_reshaped(leading->workspace.fresh, 0, V.rows, 1),
               mine = view_rows(column, range(0, V.local.rows));
    for (Index j = 0; j < V.columns; j++) {
        values_download_through(cx, view_columns(leading->pairs.vectors, range(j, j + 1)), column,
                                leading->entries);
        comm_broadcast(cx->comm, leading->entries, (size_t)V.rows * sizeof *leading->entries, 0);
        for (Index i = 0; i < V.rows; i++)
            leading->vector[i] = leading->entries[i];
        eigen_standardize(leading->vector, V.rows, type_epsilon(task->type));
        for (Index i = 0; i < mine.rows; i++)
            leading->entries[i] = (Scalar)leading->vector[layout_global_row(V.layout, i)];
        values_upload_through(cx, leading->entries, mine, view_columns(V.local, range(j, j + 1)));
    }
    return V;
}

static Status check(Leading *leading, Matrix V)
{
    Task *task = leading->task;
    Outcome *outcome = task->outcome;
    if (task->settings->verify == VERIFY_OFF)
        return agree(task->cx);
    LeadingResidual found;
    TRY(eigen_measure_leading(&leading->op, &leading->workspace, eigen_options(task).tolerance,
                              leading->asymmetry.norm, leading->pairs.values, V, &found));
    const WideReal modulus = fabsl(leading->pairs.values[0]);
    facts_set_real(&outcome->result, "residual", (double)(found.residual / (modulus > 0 ? modulus : 1)));
    facts_set_real(&outcome->result, "orthogonality", found.orthogonality);
    outcome->check.has_max_deviation = task->settings->verify == VERIFY_FULL;
    outcome->check.max_deviation = (double)found.deviation;
    return task_judge(task, found.ratio, CHECK_LIMIT);
}

Status eigen_record_values(Task *task, double *values, Dataset *dataset)
{
    const Index count = eigen_settings(task)->count;
    TRY(eigenvalues_narrow(task, values, count, dataset));
    facts_set_pair(&task->outcome->result, "eigenvalue", values[0], 0);
    facts_set_real(&task->outcome->result, "last_eigenvalue", values[count - 1]);
    return STATUS_OK;
}

Status eigen_deliver_pairs(Task *task, Matrix V, Dataset values)
{
    const Dataset datasets[] = {
        {.name = "/eigenvectors", .dimensions = 2, .matrix = &V, .labels = {.rows = task->labels.columns}},
        values};
    return task_deliver(task, datasets, (int)COUNT_OF(datasets));
}

static Status deliver(Leading *leading, double *values)
{
    Task *task = leading->task;
    for (Index j = 0; j < leading->workspace.count; j++)
        values[j] = (double)leading->pairs.values[j];
    Dataset dataset;
    TRY(eigen_record_values(task, values, &dataset));
    const Matrix V = place_vectors(leading);
    task_expose_to_damage(task, V);
    TRY(check(leading, V));
    return eigen_deliver_pairs(task, V, dataset);
}

enum { MOST_THRIFT = 3 };

static void lay_out(void *state, Workspace *work, int thrift)
{
    Leading *leading = state;
    const Index blocks = thrift == 0 ? 0 : LEADING_LEAST_BLOCKS << (MOST_THRIFT - thrift);
    leading->workspace =
        leading_work_create(work, &leading->op, eigen_settings(leading->task)->count, blocks);
}

static Status solve(void *state)
{
    Leading *leading = state;
    Task *task = leading->task;
    const Index count = leading->workspace.count;
    leading->pairs.values = task_array(task, count, sizeof *leading->pairs.values);
    leading->vector = task_array(task, task->rows, sizeof *leading->vector);
    leading->entries = task_array(task, task->rows, sizeof *leading->entries);
    double *values = task_array(task, count, sizeof *values);
    TRY(agree(task->cx));
    TRY(require_hermitian(leading));
    while (task_next_run(task, NULL, NULL))
        search(leading);
    const Status status = agree(task->cx);
    const double order = (double)task->rows;
    facts_set_text(&task->outcome->result, "method", "lanczos");
    facts_set_integer(&task->outcome->result, "iterations", leading->pairs.iterations);
    task->outcome->flops = 2 * type_operations(task->type) * order * order *
                           (double)(leading->workspace.width * leading->pairs.iterations);
    return status == STATUS_OK ? deliver(leading, values) : status;
}

/* A pass with fewer vectors costs as much, since it is bound by reading A. Most searches take some dozens. */
enum { CPU_PASS_WIDTH = 16, GPU_PASS_WIDTH = 32, FEWEST_PASSES = 64 };

/* About so many passes cost what eigh does. To give up after them at most doubles the better method's time.
 */
static Index passes_like_eigh(const Task *task, Index count)
{
    return task->rows / index_max(count, context_has_gpu(task->cx) ? GPU_PASS_WIDTH : CPU_PASS_WIDTH);
}

Status eigen_count(Task *task)
{
    const Index count = eigen_settings(task)->count;
    if (count > task->rows)
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "--count is %" PRId64 ", but %s has only %" PRId64 " eigenvalue%s; ask for no more",
                         count, task_operand(task, 0)->name, task->rows, task->rows == 1 ? "" : "s");
    task_foresee(task, 0, (DatasetShape){"/eigenvectors", task->type, task->rows, count});
    task_foresee(task, 1, (DatasetShape){"/eigenvalues", type_real(task->type), count, 1});
    const Index spent = task->attempt->variant.number, patience = passes_like_eigh(task, count);
    const bool may_hand_over = !eigen_settings(task)->max_iterations && eigen_dense_fits(task);
    const bool hands_over = may_hand_over && (spent > 0 || patience < FEWEST_PASSES);
    if (!hands_over && (device_info(task->cx->device)->has_double || !type_is_double(task->type)))
        tall_engine_prepare(task->cx->bulk, task->type);
    TRY(context_ready_kernels(task->cx, task->type, task->type));
    if (hands_over)
        return eigen_dense(task, spent);
    Leading leading = {task, .patience = may_hand_over ? patience : 0};
    return eigen_run_form(task, (EigenForm){lay_out, MOST_THRIFT, count, solve}, &leading, &leading.op);
}
