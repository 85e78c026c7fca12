/* The operations `cholesky` and `lu`. */
#include "ops/operations.h"

#include "linalg/hermitian.h"
#include "local/entries.h"
#include "ops/checks.h"
#include "ops/factors.h"

static Status compute_factors(void *state)
{
    System *system = state;
    TRY(factor_in_place(system, system->A));
    factors_rescale(system, TO_UNSCALED, false);
    return STATUS_OK;
}

/* The factors go through the scales and back, so that the check sees whatever those cost. */
static Status assess(System *system, Verdict *verdict)
{
    Task *task = system->task;
    const Matrix A = system->A;
    task_expose_to_damage(task, A);
    if (system->is_scaled || task->settings->verify == VERIFY_OFF)
        TRY(task_require_finite_result(task, A));
    factors_rescale(system, TO_SCALED, false);
    bool is_undecided = false;
    TRY(check_factors(system, &is_undecided));
    if (A.rows == A.columns) {
        *verdict = verdict_from_factors(system, A);
        TRY(verdict_estimate_rcond(system, A, verdict));
        verdict_announce(task, *verdict, task->type);
    }
    factors_rescale(system, TO_UNSCALED, false);
    return check_factors_fully(system, is_undecided);
}

static Status factorize(Task *task, Form form, System *system, Verdict *verdict)
{
    TRY(system_admit(task, task->settings->verify == VERIFY_FULL ? 2 : 1, 0));
    TRY(system_create(system, task, form));
    TRY(compute_with_jitter(system, compute_factors, system_restore, system));
    return assess(system, verdict);
}

static Status cholesky_body(Task *task)
{
    System system;
    Verdict verdict = {0};
    const double n = (double)task->rows;
    task_count_operations(task, n * n * n / 3);
    TRY(factorize(task, FORM_HERMITIAN, &system, &verdict));
    if (task->settings->lower) {
        TRY(context_enter(task->cx, STAGE_COMPUTE));
        matrix_mirror(task->cx, system.A, NULL);
        local_fill(task->cx->bulk, system.A.local, matrix_mask(system.A, PART_ABOVE, 0, 0), 0);
    }
    return factors_deliver(&system, verdict, task->settings->lower ? "/L" : "/U");
}

static Status lu_body(Task *task)
{
    System system;
    Verdict verdict = {0};
    const double shorter = (double)index_min(task->rows, task->columns);
    task_count_operations(task,
                          shorter * shorter * ((double)index_max(task->rows, task->columns) - shorter / 3));
    TRY(factorize(task, FORM_GENERAL, &system, &verdict));
    return factors_deliver(&system, verdict, "/LU");
}

Status run_cholesky(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome,
                    (TaskRules){.operands = 1, .needs_square = true, .program = "dense"}, cholesky_body);
}

Status run_lu(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome, (TaskRules){.operands = 1, .program = "dense"}, lu_body);
}
