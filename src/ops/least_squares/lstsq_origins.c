/* With an intercept, a constant in a column of B changes only the first coefficient. A large one would take
 * the others' digits, so it comes off B on the way in, and joins that coefficient at the end. */
#include "ops/least_squares/lstsq.h"

#include "linalg/least_squares/chunks.h"
#include "matrix/vectors.h"

#include <float.h>

enum {
    SAMPLE_ROWS = 64,
    OFFSET_RATIO = 256, /* of the first entry to the others' distance from it, from which it is an origin */
    MOST_GROWTH = 4,    /* of a column, by an origin that suits only its first rows */
    MOST_SAMPLES = 3    /* each gains 24 bits of the origin or more */
};

/* The first rows of B, as its source gives them now. */
static Status read_sample(const Lstsq *lstsq, Index count, Scalar *values)
{
    Task *task = lstsq->task;
    Matrix held = matrix_create(task->cx, task->type, count, lstsq->sides, task->plan.block);
    if (agree(task->cx) == STATUS_OK &&
        source_load_part(task->cx, task->sources[1], lstsq->is_B_a_row,
                         matrix_window(held.local, task->rows, held.layout, 0), range(0, count)) == STATUS_OK)
        matrix_fetch(task->cx, held, range(0, count), range(0, held.columns), values);
    matrix_destroy(&held);
    return agree(task->cx);
}

/* No difference from it can overflow. */
static bool is_origin(const Lstsq *lstsq, const Scalar *column, Index count)
{
    const ScalarType type = lstsq->task->type;
    const double size = cabs(column[0]),
                 largest = (type_is_double(type) ? DBL_MAX : FLT_MAX) * type_epsilon(type) / 4;
    bool is_near = size > 0 && size < largest;
    for (Index i = 1; i < count; i++)
        is_near &= OFFSET_RATIO * cabs(column[i * lstsq->sides] - column[0]) <= size;
    return is_near;
}

/* Entries that are rounded on their way to the working type must lose their origin before that. An intake
 * knows only the columns of its input as it is stored. */
static bool needs_intake(const Lstsq *lstsq)
{
    const Task *task = lstsq->task;
    const SourceInfo *B = task_operand(task, 1);
    return B->intake && ((type_is_double(B->type) && !type_is_double(task->type)) ||
                         comm_any(task->cx->comm, B->intake->has_rounded));
}

static void drop_origins(Lstsq *lstsq)
{
    if (task_operand(lstsq->task, 1)->intake)
        intake_clear(task_operand(lstsq->task, 1)->intake);
    lstsq->origins = NULL;
    lstsq->design.origins = NULL;
}

Status lstsq_choose_origins(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Index count = index_min(task->rows, SAMPLE_ROWS), sides = lstsq->sides;
    if (!lstsq->design.has_intercept || task->rows < lstsq->unknowns)
        return STATUS_OK;
    Scalar *sample = task_array(task, count * sides, sizeof *sample),
           *origins = task_array(task, sides, sizeof *origins);
    Wide *offsets = NULL; /* the intake's */
    drop_origins(lstsq);  /* of an earlier attempt */
    for (int round = 0; round < MOST_SAMPLES; round++) {
        TRY(agree(task->cx));
        TRY(read_sample(lstsq, count, sample));
        bool has_more = false;
        for (Index k = 0; k < sides; k++)
            if (is_origin(lstsq, sample + k, count)) {
                origins[k] += sample[k];
                has_more = true;
            }
        if (!has_more)
            break;
        lstsq->has_offset = true;
        if (round == 0 && !needs_intake(lstsq)) {
            lstsq->design.origins = lstsq->origins = origins;
            break;
        }
        if (lstsq->is_B_a_row || task->settings->transpose_second)
            break;
        if (round == 0)
            task_operand(task, 1)->intake->column_offsets = offsets =
                allocate(task->cx->fault, sides, sizeof *offsets);
        for (Index k = 0; offsets && k < sides; k++)
            offsets[k] = origins[k];
        lstsq->origins = origins;
    }
    return agree(task->cx);
}

/* Of a column of B as it was reduced, in the user's units. */
typedef struct {
    Scalar mean;
    double spread; /* the root mean square about the mean */
} Moments;

/* The first row of C holds the means, and its other rows and the remainders what varies. NULL after a fault.
 */
static const Moments *measure_sides(const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Reduced *reduced = &lstsq->reduced;
    const Matrix C = reduced->C;
    const double root = sqrt((double)task->rows);
    Scalar *values = task_array(task, C.rows * C.columns, sizeof *values), corner = 1;
    Moments *moments = task_array(task, C.columns, sizeof *moments);
    if (agree(task->cx) != STATUS_OK)
        return NULL;
    matrix_fetch(task->cx, C, range(0, C.rows), range(0, C.columns), values);
    matrix_fetch(task->cx, reduced->R, range(0, 1), range(0, 1), &corner);
    for (Index k = 0; k < C.columns; k++) {
        const WideReal unit = ldexpl(1, -reduced->exponents[lstsq->unknowns + k]) / root;
        double varying = reduced->remainders[k];
        for (Index i = 1; i < C.rows; i++)
            varying = hypot(varying, cabs(values[i * C.columns + k]));
        moments[k] = (Moments){(Scalar)(unit * values[k] * cabs(corner) / corner), (double)(unit * varying)};
    }
    return agree(task->cx) == STATUS_OK ? moments : NULL;
}

bool lstsq_revises_origins(Lstsq *lstsq)
{
    if (!lstsq->origins)
        return false;
    if (lstsq->fit.rank <
        lstsq->unknowns) { /* the least norm may spread a constant over other coefficients */
        drop_origins(lstsq);
        return true;
    }
    const Intake *intake = task_operand(lstsq->task, 1)->intake;
    const Moments *moments = measure_sides(lstsq);
    bool is_revised = false;
    for (Index k = 0; moments && k < lstsq->sides; k++)
        if (cabs(moments[k].mean) >
            MOST_GROWTH * hypot(cabs(moments[k].mean + lstsq->origins[k]), moments[k].spread)) {
            lstsq->origins[k] = 0;
            if (intake && intake->column_offsets)
                intake->column_offsets[k] = 0;
            is_revised = true;
        }
    return is_revised;
}

static Status warn_of_offset(const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Moments *moments = measure_sides(lstsq);
    for (Index k = 0; moments && k < lstsq->sides; k++)
        if (moments[k].spread < sqrt(type_epsilon(task->type)) * cabs(moments[k].mean))
            notes_add(task->cx->warnings,
                      "a right-hand side in %s varies only in the last half of its digits, which the "
                      "coefficients may lose; subtract an offset from it first, such as its first value",
                      task_operand(task, 1)->name);
    return agree(task->cx);
}

Status lstsq_restore_origins(const Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const Range first = range(0, 1), all = range(0, lstsq->sides);
    if (!lstsq->origins)
        return lstsq->has_offset ? warn_of_offset(lstsq) : STATUS_OK;
    Scalar *intercepts = task_array(task, lstsq->sides, sizeof *intercepts);
    TRY(agree(task->cx));
    matrix_fetch(task->cx, lstsq->fit.X, first, all, intercepts);
    for (Index k = 0; k < lstsq->sides; k++)
        intercepts[k] += lstsq->origins[k];
    values_upload(task->cx, intercepts, matrix_sub(lstsq->fit.X, first, all));
    return agree(task->cx);
}
