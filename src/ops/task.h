/* The steps that every operation shares, in the order in which it takes them. All are collective. */
#pragma once

#include "ops/operation.h"

enum { TASK_MATRIX_LIMIT = 12, TASK_ARRAY_LIMIT = 64 };

struct Task {
    Context *cx;
    const Operation *operation;
    const Settings *settings;
    Outcome *outcome;
    Source *sources[SOURCE_LIMIT];
    Sink *sink;
    ScalarType type;            /* the working type */
    Index rows, columns, block; /* of the first operand, after --transpose */
    AxisLabels labels;          /* likewise */
    bool has_one_order;         /* its rows and its columns are the same things, in the same order */
    const Index *column_order;  /* that makes it so: where each column stood; NULL if none has moved */
    Scalar *added_diagonal;     /* the vector of --add-diagonal, or NULL */
    Scalar *added_remainders;   /* what its entries lack, or NULL */
    Index result_entries;
    ScalarType result_type;
    bool is_damaged;       /* see task_expose_to_damage */
    bool is_starting_over; /* natively, after integer products gave no good result */
    /* Freed when the task ends. */
    Matrix matrices[TASK_MATRIX_LIMIT];
    void *arrays[TASK_ARRAY_LIMIT];
    Source *rearranged[12];
    int matrix_count, array_count, rearranged_count;
};

/* Settles the type and the default block, runs the operation, and frees all; twice where task_starts_over.
 * The outcome starts zeroed. On return the profile's STAGE_COMPUTE holds one computation: with --repeat, the
 * median. */
Status task_run(Context *cx, const Operation *operation, const Settings *settings, const Operands *operands,
                Outcome *outcome);

static inline const SourceInfo *task_operand(const Task *task, int operand)
{
    return &task->sources[operand]->info;
}

/* The block for so many distributed lines: the user's, or else the default. */
Index task_block_for(const Task *task, Index extent);
/* Sets task->added_diagonal, for a diagonal of `count` entries. A part of task_run, unless `makes_matrix`. */
Status task_read_added_diagonal(Task *task, Index count);

/* Local; a failure is a recorded fault, so agree() before touching an array. Both live as long as the task.
 */
Matrix task_matrix(Task *task, ScalarType type, Index rows, Index columns);
void *task_array(Task *task, Index count, size_t size);
/* Local. The task will destroy the matrix. */
Matrix task_adopt(Task *task, Matrix matrix);

/* Loads the first operand into A with --transpose, --triangle, --scale, --shift, --add-diagonal and --center
 * applied, and refuses NaN and infinity, and before that a result that its disk cannot hold. Ends in
 * STAGE_VERIFY. */
Status task_load(Task *task, Matrix A);
/* The same for an operand as it stands, or for its transpose. */
Status task_load_plain(Task *task, int operand, bool transposed, Matrix A);
/* Refuses a loaded matrix that is not Hermitian to rounding, and makes it exactly so from its upper triangle.
 * Gives its diagonal. */
Status task_require_hermitian(Task *task, Matrix A, Scalar *diagonal);
/* Refuses a result that left the type's range. */
Status task_require_finite_result(Task *task, Matrix result);

/* Times compute(state). With --repeat it runs after a warm-up, and `restore` (which may be NULL) puts its
 * input back before each further run. Ends in STAGE_VERIFY. */
Status task_compute(Task *task, Status (*compute)(void *state), Status (*restore)(void *state), void *state);

/* Where a test asks for it (SITE_RESULT), damages one block of a result, so that the check is seen to fail.
 * From then on it damages every retry too. */
void task_expose_to_damage(Task *task, Matrix result);

enum { CHECK_LIMIT = 30 }; /* LAPACK's, to which every check's ratio is scaled */

/* Records the check; one whose ratio is not under its limit is STATUS_CHECK_FAILED. */
Status task_judge(Task *task, double ratio, double limit);

/* Writes the output, or without one keeps small datasets as previews. */
Status task_deliver(Task *task, const Dataset *datasets, int count);
