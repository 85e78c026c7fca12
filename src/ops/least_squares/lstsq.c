/* The operation `lstsq`. */
#include "ops/least_squares/lstsq.h"

#include "linalg/least_squares/qr.h"
#include "linalg/spectra/singular/singular.h"
#include "local/householder/panel.h"
#include "ops/matching.h"
#include "ops/remedies.h"
#include "runtime/readiness.h"

#include <inttypes.h>

typedef struct {
    bool intercept;
} LstsqSettings;

static Status match_rows(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const SourceInfo *B = task_operand(task, 1);
    lstsq->is_B_a_row = B->rows != task->rows;
    lstsq->sides = lstsq->is_B_a_row ? 1 : B->columns;
    if (lstsq->is_B_a_row && !(B->rows == 1 && B->columns == task->rows))
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "%s has %" PRId64 " rows, so the right-hand sides need as many, but %s is %" PRId64
                         " x %" PRId64 "%s%s",
                         task_operand(task, 0)->name, task->rows, B->name, B->rows, B->columns,
                         task_missing_label(task, B).text, task_remedy_for_second(task, task->rows).text);
    return task_match(task, &task->sources[1], ALONG_ROWS, ALONG_ROWS);
}

/* Only the tree gains by operands that lie on the devices already. Any others stay with their sources. */
static Matrix create_operand(const Lstsq *lstsq, Index columns)
{
    Task *task = lstsq->task;
    if (!lstsq->is_by_rows || task->plan.goes_in_slabs)
        return task_out_of_core_matrix(task, task->rows, columns, false);
    return task_adopt(task, matrix_create_dense(task->cx, task->type, task->rows, columns, task->plan.block));
}

static Status open_design(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    lstsq->design.A = create_operand(lstsq, task->columns);
    lstsq->design.B = create_operand(lstsq, lstsq->sides);
    TRY(lstsq_choose_origins(lstsq));
    return design_open(task, &lstsq->design);
}

static Status reduce(Lstsq *lstsq)
{
    Context *cx = lstsq->task->cx;
    Reduced *reduced = &lstsq->reduced;
    TRY(reduced_create(cx, reduced, &lstsq->design, lstsq->block));
    if (lstsq->is_by_rows)
        return reduce_by_rows(cx, &lstsq->design, reduced);
    TRY(context_enter(cx, STAGE_READ));
    TRY(reduced_load(cx, &lstsq->design, reduced));
    TRY(context_enter(cx, STAGE_COMPUTE));
    return reduced->is_spoiled || reduced->rows < reduced->unknowns ? STATUS_OK
                                                                    : reduce_by_columns(cx, reduced);
}

static Status fit(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    const double tolerance = task->settings->has_tolerance
                                 ? task->settings->tolerance
                                 : singular_tolerance(task->type, task->rows, lstsq->unknowns);
    fit_destroy(&lstsq->fit);
    reduced_destroy(&lstsq->reduced);
    TRY(reduce(lstsq));
    TRY(design_require_finite(task, &lstsq->reduced));
    TRY(reduced_normalize(task->cx, &lstsq->reduced));
    TRY(fit_solve(task->cx, &lstsq->reduced, tolerance, &lstsq->fit));
    if (!lstsq_revises_origins(lstsq))
        return agree(task->cx);
    TRY(source_load(task->cx, task->sources[1], lstsq->is_B_a_row, lstsq->design.B));
    return fit(lstsq);
}

static Status compute(Lstsq *lstsq)
{
    Task *task = lstsq->task;
    TRY(match_rows(lstsq));
    TRY(context_ready_program(task->cx, &householder_problems, task->type));
    task_foresee(task, 0, (DatasetShape){"/X", task->type, lstsq->unknowns, lstsq->sides});
    task_foresee(task, 1, (DatasetShape){"/residual_norms", type_real(task->type), lstsq->sides, 1});
    TRY(lstsq_plan(lstsq));
    const Index longer = index_max(task->rows, lstsq->unknowns),
                shorter = index_min(task->rows, lstsq->unknowns);
    task_count_operations(task, qr_operations(longer, shorter + lstsq->sides, shorter));
    TRY(open_design(lstsq));
    while (task_next_run(task, NULL, NULL))
        TRY(fit(lstsq));
    TRY(agree(task->cx));
    task_expose_to_damage(task, lstsq->fit.X);
    TRY(task_require_finite_result(task, lstsq->fit.X));
    if (task->settings->verify != VERIFY_OFF)
        TRY(lstsq_check(lstsq));
    return lstsq_deliver(lstsq);
}

static Status run_lstsq(Task *task)
{
    const bool intercept = ((const LstsqSettings *)task->settings->own)->intercept;
    Lstsq lstsq = {task, .design.has_intercept = intercept, .unknowns = task->columns + intercept};
    const Status status = compute(&lstsq);
    fit_destroy(&lstsq.fit);
    reduced_destroy(&lstsq.reduced);
    labels_destroy(&lstsq.names);
    return status;
}

static const Option intercept_option = {"intercept", VALUE_NONE, NULL, OWN(LstsqSettings, intercept),
                                        .help = "Put a column of ones before A's, labelled intercept."};
static const Option tolerance_option = {
    "tolerance",
    VALUE_REAL,
    "t",
    SETTING(tolerance),
    .help = "With A's columns scaled alike, singular values up to t times the largest count as zero. "
            "Default: min(2 eps max(M, N), sqrt(eps)).",
    .is_given = SETTING(has_tolerance)};

const Operation operation_lstsq = {
    .name = "lstsq",
    .operands = "A B",
    .purpose = "fit A X to B by least squares, for an A of any shape and rank",
    .details = "Writes /X, which has the least norm among the best fits, /residual_norms and, if A has "
               "independent columns and more rows, /standard_errors. A tall matrix is read once, and need "
               "not fit the devices.",
    .examples = {"echelon lstsq gen:random:1000x3 gen:ramp:1000 --intercept",
                 "echelon lstsq trial.csv:dose,age trial.csv:response --intercept -o fit.h5"},
    .options = {&intercept_option, &tolerance_option},
    .datasets = {{"/X", .shape = SHAPE_AS_SECOND},
                 {"/standard_errors", .shape = SHAPE_AS_SECOND},
                 {"/residual_norms", .shape = SHAPE_VECTOR}},
    .allows_zero_rows = true,
    .needs_same_labels = true,
    .program = "householder",
    .run = run_lstsq};
