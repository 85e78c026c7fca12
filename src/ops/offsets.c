#include "ops/offsets.h"

#include "linalg/products/center.h"
#include "matrix/diagonal.h"
#include "matrix/host/underflow.h"
#include "ops/operand.h"

/* Sizes from 1 / SAFE_SIZE to SAFE_SIZE lie well inside the range of every type. */
#define SAFE_SIZE 0x1p100

enum {
    OFFSET_RATIO = 4, /* of a mean to the largest deviation, from which rounding first costs digits */
    MOST_RELOADS = 3  /* each gains 24 bits of the mean or more */
};

static Intake *intake_of(const Task *task)
{
    return task_operand(task, 0)->intake;
}

/* An intake knows the entries by their places in the input, before labels have moved them. */
static Index input_row(const Task *task, Index i)
{
    return task->column_order && task->settings->transpose ? task->column_order[i] : i;
}

static Index input_column(const Task *task, Index j)
{
    return task->column_order && !task->settings->transpose ? task->column_order[j] : j;
}

static bool has_rounded(const Task *task)
{
    return intake_of(task) && comm_any(task->cx->comm, intake_of(task)->has_rounded);
}

static Scalar scale_of(const Task *task)
{
    return task->settings->has_scale ? task->settings->scale : 1;
}

static Index diagonal_length(const Task *task)
{
    return index_min(task->rows, task->columns);
}

static bool adds_to_diagonal(const Task *task)
{
    return task->settings->shift != 0 || task->added_diagonal;
}

static Wide addition(const Task *task, Index i)
{
    return (Wide)task->settings->shift + (task->added_diagonal ? task->added_diagonal[i] : 0) +
           (task->added_remainders ? task->added_remainders[i] : 0);
}

/* a A + D = a (A - offsets), for offsets = -D / a. */
static bool may_offset_diagonal(const Task *task)
{
    const Scalar scale = scale_of(task);
    if (!adds_to_diagonal(task) || intake_of(task)->diagonal_offsets || cabs(scale) < 1 / SAFE_SIZE)
        return false;
    for (Index i = 0; i < diagonal_length(task); i++) {
        const Wide added = addition(task, i), offset = -added / scale;
        if (added != 0 && (cabsl(added) < 1 / SAFE_SIZE || cabsl(added) > SAFE_SIZE * fmin(cabs(scale), 1)))
            return false;
        if (task->settings->triangle != TRIANGLE_BOTH && cimagl(offset) != 0) /* it is mirrored first */
            return false;
    }
    return true;
}

/* The intake sees the entries before --adjoint conjugates them. */
static Wide as_stored(const Task *task, Wide offset)
{
    return task->settings->adjoint && type_is_complex(task_operand(task, 0)->type) ? conjl(offset) : offset;
}

static void offset_diagonal(const Task *task)
{
    Wide *offsets = allocate(task->cx->fault, diagonal_length(task), sizeof *offsets);
    Index *columns = task->column_order ? allocate(task->cx->fault, task->rows, sizeof *columns) : NULL;
    for (Index i = 0; offsets && i < diagonal_length(task); i++)
        offsets[input_row(task, i)] = as_stored(task, -addition(task, i) / scale_of(task));
    for (Index i = 0; columns && i < task->rows; i++)
        columns[input_row(task, i)] = input_column(task, i);
    intake_of(task)->diagonal_offsets = offsets;
    intake_of(task)->diagonal_columns = columns;
}

Status task_prepare_intake(Task *task)
{
    if (!intake_of(task) || !type_is_double(task_operand(task, 0)->type) || type_is_double(task->type))
        return STATUS_OK;
    if (cabs(scale_of(task)) >= 2) /* it may lift entries into the range */
        intake_of(task)->exponent = ilogb(cabs(scale_of(task)));
    if (may_offset_diagonal(task))
        offset_diagonal(task);
    return agree(task->cx);
}

bool task_offsets_diagonal_late(Task *task)
{
    if (!intake_of(task) || !may_offset_diagonal(task) || !has_rounded(task))
        return false;
    offset_diagonal(task);
    return agree(task->cx) == STATUS_OK;
}

/* The shift and the vector were rounded to A's type too. */
static void add_remainders(const Task *task, Matrix A)
{
    const ScalarType type = matrix_type(A);
    Scalar *remainders = allocate(task->cx->fault, diagonal_length(task), sizeof *remainders);
    bool are_zero = true;
    for (Index i = 0; remainders && i < diagonal_length(task); i++) {
        const Scalar shift = task->settings->shift,
                     added = task->added_diagonal ? task->added_diagonal[i] : 0;
        remainders[i] = (shift - scalar_rounded(type, shift)) + (added - scalar_rounded(type, added)) +
                        (task->added_remainders ? task->added_remainders[i] : 0);
        are_zero &= remainders[i] == 0;
    }
    if (!are_zero)
        matrix_add_diagonal(task->cx, A, remainders);
    free(remainders);
}

Status task_change_loaded(Task *task, Matrix A)
{
    const Intake *intake = intake_of(task) ? intake_of(task) : &(const Intake){0};
    const Scalar scale = scale_of(task) * ldexp(1, -intake->exponent), shift = task->settings->shift;
    if (intake->diagonal_offsets) {
        if (scale != 1)
            matrix_scale_and_shift(task->cx, A, scale, 0);
        return STATUS_OK;
    }
    if (task->settings->has_scale || shift != 0)
        TRY(scale_without_loss(task->cx, A, scale, shift));
    if (task->added_diagonal)
        matrix_add_diagonal(task->cx, A, task->added_diagonal);
    if (adds_to_diagonal(task))
        add_remainders(task, A);
    return STATUS_OK;
}

static bool is_far_off(const Centers *centers, Index j)
{
    return cabs(centers->means[j]) > OFFSET_RATIO * centers->deviations[j];
}

/* Adds the means that dwarf their deviations to the intake's offsets, and says whether there were any. An
 * entry of a triangle stands in two columns, so there all share one offset. */
static bool offset_columns(const Task *task, const Centers *centers, Index count)
{
    Intake *intake = intake_of(task);
    const bool share = task->settings->triangle != TRIANGLE_BOTH;
    Index far_off = 0;
    for (Index j = 0; j < count; j++)
        far_off += is_far_off(centers, j);
    if (far_off < (share ? count : 1))
        return false;
    if (!intake->column_offsets)
        intake->column_offsets = allocate(task->cx->fault, count, sizeof *intake->column_offsets);
    for (Index j = 0; intake->column_offsets && j < count; j++) {
        const Wide offset = as_stored(task, (Wide)centers->means[share ? 0 : j] / scale_of(task));
        intake->column_offsets[input_column(task, j)] += share                    ? creall(offset)
                                                         : is_far_off(centers, j) ? offset
                                                                                  : 0;
    }
    intake->has_rounded = false;
    return true;
}

Status task_center(Task *task, Matrix A)
{
    const Direction direction =
        A.is_distributed_by_columns != task->settings->transpose ? FOR_ROWS : FOR_COLUMNS;
    const Index count = task_operand(task, 0)->columns;
    const Centers centers = {task_array(task, count, sizeof(Scalar)),
                             task_array(task, count, sizeof(double))};
    for (int reloads = 0;; reloads++) {
        TRY(context_enter(task->cx, STAGE_READ));
        const bool may_reload = has_rounded(task) && reloads < MOST_RELOADS && scale_of(task) != 0;
        TRY(matrix_center(task->cx, matrix_by_rows(A), direction, may_reload ? &centers : NULL));
        if (!may_reload || !offset_columns(task, &centers, count))
            return STATUS_OK;
        TRY(task_load_asking(task, A, NULL));
    }
}

Status task_require_differences(Task *task, Matrix A, Direction direction)
{
    const Index count = direction == FOR_ROWS ? A.rows : A.columns,
                length = direction == FOR_ROWS ? A.columns : A.rows;
    if (length == 1 || !type_is_double(matrix_type(A)) || !has_rounded(task))
        return STATUS_OK;
    const Norms norms = {task_array(task, count, sizeof(double)), task_array(task, count, sizeof(double))};
    TRY(agree(task->cx));
    matrix_norms(task->cx, A, MASK_ALL, direction, NULL, norms);
    TRY(agree(task->cx));
    const double scale = cabs(scale_of(task)), nearness = sqrt(type_epsilon(matrix_type(A)));
    for (Index k = 0; k < count; k++)
        if (norms.largest[k] / scale >= 0x1p53 &&
            norms.largest[k] - norms.sums[k] / (double)length <= nearness * norms.largest[k])
            return fault_set(
                task->cx->fault, STATUS_INPUT,
                "%s has whole numbers near %.3g that differ only in their last digits, which "
                "double precision lacks; subtract an offset from them first, such as the first one",
                task_operand(task, 0)->name, norms.largest[k] / scale);
    return STATUS_OK;
}
