/* The operation `kernel`. */
#include "ops/products/kernel.h"
#include "matrix/slabs/iterator.h"

#include "matrix/vectors.h"

#include <float.h>
#include <stdlib.h>

/* The check takes about so many entries along each side, and at least one of every block. */
enum { SAMPLES = 64, STANDING_ROWS = 16 };

typedef struct {
    Task *task;
    Covariance *K;
    Matrix A;
    Index rows; /* those that A holds */
} Making;

/* Odd, so that the samples fall on every place in a kernel's tile. */
static Index sample_step(const Task *task, Index count)
{
    const Index step = index_min(ceil_div(count, SAMPLES), index_max(task->plan.block, SAMPLES));
    return task->settings->verify == VERIFY_FULL ? 1 : step - (step % 2 == 0);
}

/* The error in the distance is multiplied by the exponent. */
static double entry_ratio(const Making *making, Index row, Index column, Scalar found)
{
    const Covariance *K = making->K;
    const ScalarType type = making->task->type, inner = coordinate_type(making->task->cx->device);
    const long double exact = covariance_entry(K, row, column);
    const Scalar added = row == column && K->diagonal ? K->diagonal[row] : 0;
    const long double exponent = exact > 0 ? fabsl(logl(exact / K->variance)) : 0;
    const long double allowance =
        type_epsilon(type) * (exact + cabs(added)) +
        type_epsilon(inner) * exact * (1 + exponent) * sqrtl((long double)K->dimension + 3) +
        (type_is_double(type) ? DBL_MIN : FLT_MIN) * fmaxl(K->variance, 1);
    return (double)(hypotl(creal(found) - exact - creal(added), cimag(found) - cimag(added)) / allowance);
}

/* A lattice of this rank's entries, with the last row and column, against the host's own arithmetic. */
static double sampled_ratio(const Making *making, Slab slab)
{
    Context *cx = making->task->cx;
    const Matrix A = slab.matrix;
    const View mine = slab_view(slab);
    const Index down = sample_step(making->task, mine.rows), across = sample_step(making->task, A.columns);
    const Index left = (A.columns - 1) % across, first = layout_rows_before(A.layout, slab.indices.begin);
    Workspace work = workspace_on(cx->device);
    const View samples = workspace_take(&work, mine.type, 1, ceil_div(A.columns, across));
    Scalar *found = allocate(cx->fault, samples.columns, sizeof *found);
    double ratio = 0;
    for (Index i = mine.rows - 1; i >= 0 && !faulted(cx->fault); i -= down) {
        View row = view_sub(mine, range(i, i + 1), range(left, left + samples.columns));
        row.column_stride *= across;
        values_download_through(cx, row, samples, found);
        for (Index j = 0; j < samples.columns; j++)
            ratio = larger(ratio, entry_ratio(making, layout_global_row(A.layout, first + i),
                                              left + j * across, found[j]));
    }
    free(found);
    workspace_release(&work);
    return ratio;
}

static Status check_entries(const Making *making)
{
    Task *task = making->task;
    double ratio = 0;
    for (SlabIterator iterator = slab_iterator(task->cx, making->A); slab_next(&iterator);)
        ratio = larger(ratio, sampled_ratio(making, iterator.slab));
    return task_judge(task, ratio, CHECK_LIMIT);
}

static Need measure(Context *cx, Plan plan, const void *problem)
{
    const Making *making = problem;
    const Task *task = making->task;
    const Index columns = making->K->of_columns.count;
    const double row_bytes =
        (double)matrix_padded_stride(task->type, columns) * (double)type_size(task->type);
    const double work = covariance_workspace_bytes(cx, making->K) + row_bytes;
    return (Need){{task->type, making->rows, plan.block, row_bytes, row_bytes, work},
                  .slabs = slab_need(task->type, plan, making->rows, columns, work)};
}

static Index count_slabs(Context *cx, Plan plan, const void *problem)
{
    const Making *making = problem;
    const Matrix A =
        matrix_shape(cx, making->task->type, making->rows, making->K->of_columns.count, plan.block, false);
    return slab_pass_count(cx, slab_pass(A, 0));
}

static Status make_and_deliver(Task *task, Covariance *K, bool is_kept)
{
    const SourceInfo *info = &K->source.info;
    task->outcome->rows = info->rows;
    task->outcome->columns = info->columns;
    task_foresee(task, 0, (DatasetShape){"/K", task->type, info->rows, info->columns});
    task->outcome->dry_run.home = KEPT_AS_FORMULA;
    /* Where only the points are kept, the first rows stand for all in the check. */
    Making making = {task, K,
                     .rows = is_kept && !task->sink ? index_min(info->rows, STANDING_ROWS) : info->rows};
    TRY(task_plan(task, (PlanRequest){.block = task_block_for(task, info->rows),
                                      .measure = measure,
                                      .count_slabs = count_slabs,
                                      .problem = &making}));
    TRY(sink_require_space(task->cx, task->sink, task->type, task->result_entries));
    making.A = task->plan.goes_in_slabs ? task_out_of_core_matrix(task, making.rows, info->columns, false)
                                        : task_matrix(task, task->type, making.rows, info->columns);
    while (task_next_run(task, NULL, NULL)) /* out of core, each later pass makes the entries */
        TRY(source_load(task->cx, &K->source, false, making.A));
    TRY(agree(task->cx));
    task_expose_to_damage(task, making.A);
    if (task->settings->verify != VERIFY_OFF)
        TRY(check_entries(&making));
    if (making.rows < info->rows)
        return STATUS_OK;
    return task_deliver(
        task, &(Dataset){.name = "/K", .dimensions = 2, .matrix = &making.A, .labels = info->labels}, 1);
}

static Status kernel_body(Task *task)
{
    Covariance *K = NULL;
    Sink *kept = sink_keeps_formulas(task->sink) ? task->sink : NULL;
    task->sink = sink_output(task->sink);
    TRY(context_admit(task->cx, (MemoryNeed){.type = task->type}));
    Status status = kernel_define(task, &K);
    if (status == STATUS_OK)
        status = make_and_deliver(task, K, kept != NULL);
    if (status == STATUS_OK && kept)
        sink_keep_formula(task->cx->fault, kept, "/K", &K->source);
    else if (K)
        source_close(&K->source);
    return status;
}

static const Option length_option = {
    "length", VALUE_POSITIVES, "l[,l...]", OWN(KernelSettings, lengths),
    .help = "Divide the coordinates by this length, or each by its own. Default: 1."};
static const Option variance_option = {"variance", VALUE_POSITIVE, "v", SETTING(variance),
                                       .help = "The covariance of a point with itself. Default: 1."};

/* A sink that keeps the result (operand/kept.h) gets only the points. */
const Operation operation_kernel = {
    .name = "kernel",
    .operands = "KIND X [Y]",
    .purpose = "the covariance matrix of points",
    .details =
        "KIND is gaussian, exponential, matern32 or matern52. Each row of X and Y is a point, and a vector "
        "is points on a line. Writes /K, with a row for each point of X and a column for each of Y, or of X "
        "again. --shift and --add-diagonal apply to K. With --keep only the points are stored.",
    .examples = {"echelon kernel gaussian gen:ramp:4 --length 2",
                 "echelon kernel matern32 wells.csv:x,y --length 250 --variance 0.8 -o K.h5"},
    .words = {"kind"},
    .options = {&length_option, &variance_option},
    .lacks = {"triangle", "scale"},
    .check_settings = kernel_check_settings,
    .datasets = {{.name = "/K"}},
    .allows_zero_rows = true,
    .makes_matrix = true,
    .program = "covariance",
    .run = kernel_body};
