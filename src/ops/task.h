/* The steps that every operation shares, in the order in which it takes them. All are collective. */
#pragma once

#include "ops/attempts.h"
#include "ops/plan.h"

#include <math.h>

enum { TASK_MATRIX_LIMIT = 12, TASK_ARRAY_LIMIT = 64, TASK_SOURCE_LIMIT = 32 };

typedef struct Timing Timing;

struct Task {
    Context *cx;
    const Operation *operation;
    const Settings *settings;
    Outcome *outcome;
    Attempt *attempt;
    Source *sources[SOURCE_LIMIT];
    Sink *sink;
    ScalarType type;           /* the working type */
    Index rows, columns;       /* of the first operand, after --transpose */
    AxisLabels labels;         /* likewise */
    bool has_one_order;        /* its rows and its columns are the same things, in the same order */
    const Index *column_order; /* that makes it so: where each column stood; NULL if none has moved */
    Scalar *added_diagonal;    /* the vector of --add-diagonal, or NULL */
    Scalar *added_remainders;  /* what its entries lack, or NULL */
    Index result_entries;
    ScalarType result_type;
    DatasetShape results[SHAPE_LIMIT];
    Plan plan;      /* once task_plan has made it */
    Timing *timing; /* for --repeat */
    Index runs;     /* that have begun */
    bool retries, has_delivered;
    /* Freed when the task ends. */
    Matrix matrices[TASK_MATRIX_LIMIT];
    void *arrays[TASK_ARRAY_LIMIT];
    Source *own_sources[TASK_SOURCE_LIMIT];
    int matrix_count, array_count, source_count;
};

/* One attempt, for a task that has its first five fields: settles the type and the shape, runs the operation,
 * and frees all. */
Status task_run(Task *task, const Operands *operands);

static inline const SourceInfo *task_operand(const Task *task, int operand)
{
    return &task->sources[operand]->info;
}

/* --mixed factors in single precision, and in the working type only if that does not converge. */
static inline ScalarType task_factoring_type(const Task *task)
{
    return task->settings->mixed ? type_of(type_is_complex(task->type), false) : task->type;
}

/* Local, before task_plan. Tells of a dataset that it will deliver. Number 0 is the main one, which is
 * otherwise taken to be like the first operand. */
void task_foresee(Task *task, int number, DatasetShape shape);

/* Sets task->added_diagonal, for a diagonal of `count` entries. A part of task_run, unless `makes_matrix`. */
Status task_read_added_diagonal(Task *task, Index count);

/* Local; a failure is a recorded fault, so agree() before touching an array. They live as long as the task. A
 * matrix has the plan's block, and is distributed by rows unless it says otherwise. */
Matrix task_matrix(Task *task, ScalarType type, Index rows, Index columns);
Matrix task_out_of_core_matrix(Task *task, Index rows, Index columns, bool is_distributed_by_columns);
void *task_array(Task *task, Index count, size_t size);
/* Local. The task will destroy the matrix, or close the source. */
Matrix task_adopt(Task *task, Matrix matrix);
Source *task_adopt_source(Task *task, Source *source);

/* Loads the first operand into A with --transpose, --triangle, --scale, --shift, --add-diagonal and --center
 * applied, and refuses NaN and infinity, and before that a result that its disk cannot hold. Ends in
 * STAGE_VERIFY. */
Status task_load(Task *task, Matrix A);
/* The same for an operand as it stands, or for its transpose. */
Status task_load_plain(Task *task, int operand, bool transposed, Matrix A);
/* Refuses a loaded matrix that is not Hermitian to rounding, and makes it exactly so from its upper triangle.
 * `diagonal` is A's. */
Status task_require_hermitian(Task *task, Matrix A, const Scalar *diagonal);
/* Refuses a result that left the type's range. */
Status task_require_finite_result(Task *task, Matrix result);

/* Times a computation:
 *
 *     while (task_next_run(task, restore, state))
 *         TRY(compute(...));
 *     TRY(agree(cx));
 *
 * With --repeat it runs after a warm-up, and `restore` (which may be NULL) puts its input back before each
 * further run. A fault ends the loop. It ends in STAGE_VERIFY. */
bool task_next_run(Task *task, Status (*restore)(void *state), void *state);

/* Local. The textbook count for real matrices, times four if the task's are complex. */
void task_count_operations(Task *task, double real_operations);

/* Local. An entry of one of THIN_VECTORS probes: repeatable, of either sign and of size 1/2 to 3/2. */
double probe_entry(int vector, Index at);

/* Where a test asks for it (SITE_RESULT), damages one block of a result, so that the check is seen to fail.
 * From then on it damages the operation's other variants too. */
void task_expose_to_damage(Task *task, Matrix result);
/* Local. In its place, where the check sees a result as it is written: whether the kernel is to damage it. */
bool task_is_to_be_damaged(Task *task);

enum { CHECK_LIMIT = 30 }; /* LAPACK's, to which every check's ratio is scaled */

/* Local. error / allowance, where no error needs no allowance. */
static inline double check_ratio(double error, double allowance)
{
    return error == 0 ? 0 : isinf(allowance) ? NAN : error / allowance;
}

/* The largest of the ranks' ratios, where NaN counts as infinity. */
double task_worst_ratio(const Task *task, double ratio);
/* Records the check; one whose ratio is not under its limit is STATUS_CHECK_FAILED. */
Status task_judge(Task *task, double ratio, double limit);

/* Writes the output, or without one keeps small datasets as previews. */
Status task_deliver(Task *task, const Dataset *datasets, int count);
