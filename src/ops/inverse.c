/* The operation `inverse`. */
#include "ops/operations.h"

#include "linalg/cholesky.h"
#include "matrix/slabs/away.h"
#include "ops/attempts.h"
#include "ops/checks.h"
#include "ops/factors.h"

typedef struct {
    System system;
    Matrix work; /* for --spd */
    Matrix X;    /* A itself, unless that goes in slabs */
    Verdict verdict;
} Inversion;

/* Gauss-Jordan would change every slab at every step. Each row of X solves x^T A = e^T instead, which keeps
 * the same residual small. */
static Status invert_in_slabs(Inversion *inversion)
{
    System *system = &inversion->system;
    Task *task = system->task;
    Context *cx = task->cx;
    const Index n = task->rows;
    matrix_destroy(&inversion->X);
    TRY(factor_in_place(system, system->A));
    inversion->verdict = verdict_from_factors(system, system->A);
    inversion->X = matrix_create_away(cx, task->type, n, n, task->block, true);
    const Matrix solutions = inversion->X;
    TRY(agree(cx));
    matrix_fill(cx, solutions, PART_ALL, 0);
    matrix_fill(cx, solutions, PART_DIAGONAL, 1);
    const Factored F = system_factored(system, system->A);
    if (system->strategy.searches_rows)
        return factored_solve(cx, F, solutions);
    inversion->X = matrix_transposed(solutions);
    return factored_solve(cx, factored_transposed(F), solutions);
}

static Status compute_inverse(void *state)
{
    Inversion *inversion = state;
    System *system = &inversion->system;
    Context *cx = system->task->cx;
    if (system->is_away)
        return invert_in_slabs(inversion);
    inversion->X = system->A;
    const bool is_hermitian = system->form == FORM_HERMITIAN;
    TRY(is_hermitian ? factor_in_place(system, system->A)
                     : invert(cx, system_eliminated(system, system->A), &system->pivots));
    if (is_hermitian) {
        inversion->verdict = verdict_from_factors(system, system->A);
        TRY(cholesky_invert(cx, system->A, inversion->work));
    }
    return STATUS_OK;
}

static Status restore_matrix(void *state)
{
    return system_restore(&((Inversion *)state)->system);
}

/* `system` has the inverse in A's place. */
static Status assess(Inversion *inversion, System *system, bool must_pass)
{
    Task *task = system->task;
    if (system->form != FORM_HERMITIAN)
        inversion->verdict = verdict_from_factors(system, system->A);
    TRY(verdict_measure_rcond(system, system->A, &inversion->verdict));
    TRY(verdict_require_regular(system, inversion->verdict));
    if (system->strategy.searches_rows)
        notes_add(task->cx->warnings,
                  "exchanging rows gave no good inverse, so columns were exchanged: the small "
                  "residual is I - A X, not I - X A");

    /* The scaled matrix is R A C, so A's inverse is C times the scaled one's times R. */
    const ScaledResult result = {.task = task,
                                 .X = system->A,
                                 .rows = system->columns,
                                 .columns = system->rows,
                                 .is_scaled = system->is_scaled,
                                 .may_overflow = inversion->verdict.rcond == 0,
                                 .measure = inverse_ratio,
                                 .state = system};
    TRY(check_and_unscale(&result, must_pass));
    return check_inverse_fully(system);
}

static Status attempt(void *state, bool must_pass)
{
    Inversion *inversion = state;
    System *system = &inversion->system;
    TRY(task_compute(system->task, compute_inverse, restore_matrix, inversion));
    const Matrix factors = system->A;
    system->A = inversion->X;
    const Status status = assess(inversion, system, must_pass);
    system->A = factors;
    return status;
}

static Status deliver_diagonal(Task *task, System *system, Matrix X)
{
    const Index n = task->rows;
    matrix_diagonal(task->cx, X, system->work[0]);
    for (Index i = 0; i < n; i++)
        scalar_put(task->type, system->work[1], i, system->work[0][i]);
    const Dataset diagonal = {.name = "/diagonal",
                              .dimensions = 1,
                              .values = system->work[1],
                              .labels = {task->labels.columns, NULL},
                              .type = task->type,
                              .rows = n,
                              .columns = 1};
    return task_deliver(task, &diagonal, 1);
}

static Status inverse_body(Task *task)
{
    const Settings *settings = task->settings;
    const double n = (double)task->rows;
    Inversion inversion = {
        .system = system_plan(task, settings->spd ? FORM_HERMITIAN : FORM_GENERAL, (Strategy){0})};
    task_count_operations(task, (settings->spd ? 1 : 2) * n * n * n);
    TRY(system_fit(&inversion.system, settings->verify == VERIFY_FULL ? 3 : 1, settings->spd ? task->rows : 0,
                   1, true));
    if (settings->spd && !inversion.system.is_away)
        inversion.work = task_matrix(task, task->type, task->rows, task->rows);
    TRY(system_create(&inversion.system));
    const Status status = attempt_every_way(&inversion.system, attempt, &inversion);
    if (inversion.system.is_away)
        task_adopt(task, inversion.X);
    TRY(status);
    if (settings->diagonal)
        return deliver_diagonal(task, &inversion.system, inversion.X);
    return task_deliver(task,
                        &(Dataset){.name = "/inverse",
                                   .dimensions = 2,
                                   .matrix = &inversion.X,
                                   .labels = labels_transposed(task->labels)},
                        1);
}

Status run_inverse(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome,
                    (TaskRules){.operands = 1, .needs_square = true, .factors = true, .program = "dense"},
                    inverse_body);
}
