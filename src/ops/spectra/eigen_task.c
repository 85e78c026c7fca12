#include "ops/spectra/eigen_task.h"

#include "matrix/slabs/iterator.h"

enum { LEAST_ITERATION_LIMIT = 10000, ITERATIONS_PER_ROW = 10 };

EigenOptions eigen_options(const Task *task)
{
    const Settings *settings = task->settings;
    const Index usual_limit = index_max(LEAST_ITERATION_LIMIT, ITERATIONS_PER_ROW * task->rows);
    const Index limit = eigen_settings(task)->max_iterations;
    return (EigenOptions){.tolerance = settings->has_tolerance ? settings->tolerance : 0,
                          .search_limit = limit ? limit : usual_limit,
                          .total_limit = limit ? limit : INT64_MAX,
                          .seed = settings->seed};
}

void eigen_standardize(Wide *v, Index count, double epsilon)
{
    Index top = 0;
    WideReal square = 0, largest = 0, runner_up = 0;
    for (Index i = 0; i < count; i++) {
        const WideReal own = wide_square(v[i]);
        square += own;
        if (own > runner_up)
            runner_up = own > largest ? largest : own;
        if (own > largest) {
            largest = own;
            top = i;
        }
    }
    const Wide factor = conjl(v[top]) / cabsl(v[top]) / sqrtl(square);
    for (Index i = 0; i < count; i++)
        v[i] *= factor;
    /* Where entries tie, rounding must not make another one the largest. */
    v[top] = fmaxl(creall(v[top]), sqrtl(runner_up / square) * (1 + 4 * epsilon));
}

typedef struct {
    Task *task;
    EigenForm form;
    void *state;
    Operator *op;
    int thrift;
} Search;

static void lay_out(const Search *search, Index block, Workspace *work)
{
    const Task *task = search->task;
    *search->op = operator_lay_out(task->cx, work, task->type, task->rows, block);
    search->form.lay_out(search->state, work, search->thrift);
}

static double workspace_bytes(const Search *search, Index block)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(search, block, &work);
    return work.bytes;
}

/* A file is read once, for the many passes. */
static bool is_stored(const Task *task)
{
    return !task_operand(task, 0)->is_computed || task->cx->budget.scratch;
}

static Need measure(Context *cx, Plan plan, const void *problem)
{
    (void)cx;
    const Search *search = problem;
    const Task *task = search->task;
    const double order = (double)task->rows, size = (double)type_size(task->type), row = (order + 64) * size;
    const double result_row = ((double)search->form.result_columns + 1) * size,
                 work = workspace_bytes(search, plan.block);
    Need need = {{task->type, task->rows, plan.block, row + result_row, row, work},
                 .slabs = slab_need(task->type, plan, task->rows, task->columns, work + order * result_row)};
    need.slabs.stored_bytes = is_stored(task) ? order * order * size : 0;
    return need;
}

static Index count_slabs(Context *cx, Plan plan, const void *problem)
{
    const Search *search = problem;
    const Task *task = search->task;
    SlabPass pass = slab_pass(matrix_shape(cx, task->type, task->rows, task->columns, plan.block, false),
                              workspace_bytes(search, plan.block));
    pass.is_mirrored = task->settings->triangle != TRIANGLE_BOTH;
    return slab_pass_count(cx, pass);
}

static Status load_and_solve(const Search *search)
{
    Task *task = search->task;
    const Matrix A = task->plan.goes_in_slabs
                         ? task_out_of_core_matrix(task, task->rows, task->columns, false)
                         : task_matrix(task, task->type, task->rows, task->columns);
    TRY(agree(task->cx));
    TRY(task_load(task, A));
    if (is_stored(task))
        TRY(matrix_settle(task->cx, A, PART_ALL));
    TRY(operator_open(search->op, A));
    return search->form.solve(search->state);
}

Status eigen_run_form(Task *task, EigenForm form, void *state, Operator *op)
{
    Context *cx = task->cx;
    Search search = {task, form, state, op, 0};
    for (const double half = context_free_bytes(cx) / 2; search.thrift < form.most_thrift; search.thrift++) {
        double bytes = workspace_bytes(&search, task_block_for(task, task->rows));
        comm_reduce_all(cx->comm, &bytes, 1, REDUCE_MAX);
        if (bytes <= half)
            break;
    }
    TRY(task_plan(task, (PlanRequest){.measure = measure, .count_slabs = count_slabs, .problem = &search}));
    device_prepare(cx->device, "eigen", type_real(task->type));
    Workspace work = workspace_on(cx->device);
    lay_out(&search, task->plan.block, &work);
    const Status status = load_and_solve(&search);
    operator_close(op);
    workspace_release(&work);
    return status;
}
