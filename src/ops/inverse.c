/* The operation `inverse`. */
#include "ops/operations.h"

#include "linalg/hermitian.h"
#include "ops/checks.h"
#include "ops/factors.h"

typedef struct {
    System system;
    Matrix work; /* for --spd */
    Verdict verdict;
} Inversion;

/* The scaled matrix is R A C, so A's inverse is C times the scaled one's times R. */
static void rescale(System *system, Rescaling rescaling)
{
    const bool unscales = rescaling == TO_UNSCALED;
    if (system->is_scaled)
        matrix_scale(system->task->cx, system->A, PART_ALL,
                     unscales ? system->columns.by : system->columns.back,
                     unscales ? system->rows.by : system->rows.back);
}

static Status compute_inverse(void *state)
{
    Inversion *inversion = state;
    System *system = &inversion->system;
    Context *cx = system->task->cx;
    const bool is_hermitian = system->form == FORM_HERMITIAN;
    TRY(is_hermitian ? factor_in_place(system, system->A) : invert(cx, system->A, &system->pivots));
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

static Status assess(Inversion *inversion)
{
    System *system = &inversion->system;
    Task *task = system->task;
    if (system->form != FORM_HERMITIAN)
        inversion->verdict = verdict_from_factors(system, system->A);
    TRY(verdict_measure_rcond(system, system->A, &inversion->verdict));
    TRY(verdict_require_regular(task, inversion->verdict, task->type));

    TRY(context_enter(task->cx, STAGE_COMPUTE));
    rescale(system, TO_UNSCALED);
    TRY(context_enter(task->cx, STAGE_VERIFY));
    task_expose_to_damage(task, system->A);
    if (system->is_scaled || inversion->verdict.rcond == 0)
        TRY(task_require_finite_result(task, system->A));
    rescale(system, TO_SCALED);
    TRY(check_inverse(system));
    rescale(system, TO_UNSCALED);
    return check_inverse_fully(system);
}

static Status deliver_diagonal(Task *task, System *system)
{
    const Index n = task->rows;
    matrix_diagonal(task->cx, system->A, system->work[0]);
    for (Index i = 0; i < n; i++)
        scalar_put(task->type, system->work[1], i, system->work[0][i]);
    const Dataset diagonal = {.name = "/diagonal",
                              .dimensions = 1,
                              .values = system->work[1],
                              .type = task->type,
                              .rows = n,
                              .columns = 1};
    return task_deliver(task, &diagonal, 1);
}

static Status inverse_body(Task *task)
{
    const Settings *settings = task->settings;
    const double n = (double)task->rows;
    Inversion inversion = {0};
    task_count_operations(task, (settings->spd ? 1 : 2) * n * n * n);
    TRY(system_admit(task, 1 + settings->spd + (settings->verify == VERIFY_FULL ? 2 : 0), 0));
    if (settings->spd)
        inversion.work = task_matrix(task, task->type, task->rows, task->rows);
    TRY(system_create(&inversion.system, task, settings->spd ? FORM_HERMITIAN : FORM_GENERAL));
    TRY(compute_with_jitter(&inversion.system, compute_inverse, restore_matrix, &inversion));
    TRY(assess(&inversion));
    if (settings->diagonal)
        return deliver_diagonal(task, &inversion.system);
    return task_deliver(task, &(Dataset){.name = "/inverse", .dimensions = 2, .matrix = &inversion.system.A},
                        1);
}

Status run_inverse(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome)
{
    return task_run(cx, settings, operands, outcome,
                    (TaskRules){.operands = 1, .needs_square = true, .program = "dense"}, inverse_body);
}
