/* `convert` and `generate`: a matrix goes to the devices, and from there to a file. */
#include "matrix/mirror.h"
#include "matrix/slabs/iterator.h"
#include "ops/offsets.h"

#include <inttypes.h>

enum { SMALLEST_BLOCK_ENTRIES = 1 << 12, SMALL_BUFFER_BYTES = 1 << 12 };

/* Slabs cut the longer side of a matrix that is far from square. */
static bool is_wide(const Task *task)
{
    return task->columns / 8 > task->rows;
}

static Need measure(Context *cx, Plan plan, const void *problem)
{
    const Task *task = problem;
    const double row_bytes =
        (double)matrix_padded_stride(task->type, task->columns) * (double)type_size(task->type);
    const double mirroring =
        task->settings->triangle == TRIANGLE_BOTH
            ? 0
            : matrix_mirror_bytes(matrix_shape(cx, task->type, task->rows, task->columns, plan.block, false));
    const Index extent = is_wide(task) ? task->columns : task->rows,
                length = is_wide(task) ? task->rows : task->columns;
    SlabNeed slabs = slab_need(task->type, plan, extent, length, 0);
    slabs.device_bytes -= slab_vector_bytes(task->type, extent, length); /* it multiplies by none */
    return (Need){{task->type, task->rows, plan.block, row_bytes, row_bytes, mirroring + SMALL_BUFFER_BYTES},
                  .slabs = slabs};
}

static Index count_slabs(Context *cx, Plan plan, const void *problem)
{
    const Task *task = problem;
    SlabPass pass =
        slab_pass(matrix_shape(cx, task->type, task->rows, task->columns, plan.block, is_wide(task)), 0);
    pass.is_mirrored = task->settings->triangle != TRIANGLE_BOTH;
    return slab_pass_count(cx, pass);
}

/* A size beyond both is most often a damaged header. */
static Status require_space_for_output(Task *task)
{
    Fault *fault = task->cx->fault;
    if (sink_require_space(task->cx, task->sink, task->result_type, task->result_entries) == STATUS_OK)
        return STATUS_OK;
    const Fault refusal = *fault;
    fault_clear(fault);
    return fault_set(fault, refusal.status,
                     "%s is %" PRId64 " x %" PRId64
                     ", too large for the devices' memory and for its output: %s",
                     task_operand(task, 0)->name, task->rows, task->columns, refusal.message);
}

static Status pass_through(Task *task)
{
    const SourceInfo *info = task_operand(task, 0);
    const bool is_permuted = info->factor && info->factor->is_permuted;
    if (is_permuted)
        notes_add(task->cx->warnings, "only /LU is converted; its row order is %s:/permutation",
                  task_operand(task, 0)->name);
    else if (info->factor)
        notes_add(
            task->cx->warnings,
            "only the triangle %s is converted: `solve` takes the result for a matrix, not for a factor",
            info->factor->dataset);
    Index block = task_block_for(task, index_min(task->rows, task->columns));
    if (!task->settings->block) /* a block is one read or write, so narrow matrices need longer ones */
        block = index_max(block, SMALLEST_BLOCK_ENTRIES / task->columns);
    TRY(task_plan(
        task,
        (PlanRequest){.block = block, .measure = measure, .count_slabs = count_slabs, .problem = task}));
    const bool goes_in_slabs = task->plan.goes_in_slabs;
    if (goes_in_slabs)
        TRY(require_space_for_output(task));
    const Matrix A = goes_in_slabs ? task_out_of_core_matrix(task, task->rows, task->columns, is_wide(task))
                                   : task_matrix(task, task->type, task->rows, task->columns);
    TRY(task_load(task, A));
    if (!task->settings->has_type) {
        TRY(task_require_differences(task, A, FOR_COLUMNS));
        TRY(task_require_differences(task, A, FOR_ROWS));
    }
    const AxisLabels labels = is_permuted ? (AxisLabels){0} : task->labels; /* /LU is permuted */
    return task_deliver(
        task,
        &(Dataset){
            .name = "/A", .dimensions = info->is_one_dimensional ? 1 : 2, .matrix = &A, .labels = labels},
        1);
}

const Operation operation_generate = {
    .name = "generate",
    .operands = "KIND SIZE",
    .purpose = "make a test matrix",
    .details = "KIND is random, normal, integers, spd, identity, hilbert, ramp or fourier, and SIZE is N or "
               "MxN. Writes /A, with the same bits as the operand gen:KIND:SIZE.",
    .examples = {"echelon generate hilbert 4",
                 "echelon generate random 1000x200 --type complex64 --seed 7 -o a.npy"},
    .words = {"kind", "size"},
    .datasets = {{"/A", .shape = SHAPE_AS_FIRST}},
    .generates = true,
    .only_copies = true,
    .run = pass_through};

const Operation operation_convert = {.name = "convert",
                                     .operands = "A",
                                     .purpose = "rewrite a matrix in another format or type",
                                     .details = "Writes /A.",
                                     .examples = {"echelon convert stiffness.mtx.gz -o stiffness.h5",
                                                  "echelon convert factor.h5:/U --type float32 -o U.npy"},
                                     .datasets = {{"/A", .shape = SHAPE_AS_FIRST}},
                                     .takes_factor = true,
                                     .only_copies = true,
                                     .run = pass_through};
