#include "ops/factors.h"

#include "linalg/hermitian.h"

#include <inttypes.h>

Status factor_in_place(System *system, Matrix A)
{
    Task *task = system->task;
    if (system->form != FORM_HERMITIAN)
        return eliminate(task->cx, A, NO_THRESHOLD, &system->pivots);
    Index minor = 0;
    TRY(cholesky(task->cx, A, &minor));
    if (minor == 0)
        return STATUS_OK;
    facts_set_integer(&task->outcome->result, "failed_minor", minor);
    return fault_set(
        task->cx->fault, STATUS_NO_RESULT,
        "%s is not positive definite%s: its leading minor of order %" PRId64 " is not positive; %s, "
        "and `lu` or `solve` without --spd takes an indefinite matrix",
        task_operand(task, 0)->name, system->jitter > 0 ? ", even with the largest jitter" : "", minor,
        task->settings->jitter ? "a larger --shift may help" : "--shift or --jitter helps if it nearly is");
}

Status compute_with_jitter(System *system, Status (*compute)(void *state), Status (*restore)(void *state),
                           void *state)
{
    Task *task = system->task;
    const bool is_hermitian = system->form == FORM_HERMITIAN;
    const Facts before = task->outcome->result;
    for (int exponent = type_is_double(task->type) ? -12 : -6;; exponent++) {
        TRY(system_prepare(system));
        if (is_hermitian)
            facts_set_real(&task->outcome->result, "shift", creal(task->settings->shift) + system->jitter);
        const Status status = task_compute(task, compute, restore, state);
        if (status == STATUS_OK && system->jitter > 0)
            notes_add(
                task->cx->warnings,
                "the matrix is not positive definite as given; --jitter added a shift of %.3g (1e%d times "
                "the mean diagonal), and the result is that of the shifted matrix",
                system->jitter, exponent - 1);
        if (status != STATUS_NO_RESULT || !is_hermitian || !task->settings->jitter || exponent > -3 ||
            system->mean_diagonal <= 0)
            return status;
        fault_clear(task->cx->fault);
        task->outcome->result = before;
        system->jitter = pow(10, exponent) * system->mean_diagonal;
    }
}

/* With scales R and C, and R in the pivots' order, the scaled factors are R L R^-1 and R U C. */
void factors_rescale(System *system, Rescaling rescaling, bool transposed)
{
    Context *cx = system->task->cx;
    const Matrix A = system->A;
    const double *columns = rescaling == TO_SCALED ? system->columns.by : system->columns.back;
    if (!system->is_scaled)
        return;
    if (system->form == FORM_HERMITIAN) {
        matrix_scale(cx, A, PART_UPPER, NULL, columns);
        return;
    }
    double *rows = system->norms.largest, *inverse_rows = system->norms.sums;
    for (Index i = 0; i < index_max(A.rows, A.columns); i++) {
        const double scale = i < A.rows ? system->rows.by[system->pivots.permutation[i]] : 1;
        rows[i] = rescaling == TO_SCALED ? scale : 1 / scale;
        inverse_rows[i] = 1 / rows[i];
    }
    if (transposed) {
        matrix_scale(cx, A, PART_ABOVE, inverse_rows, rows);
        matrix_scale(cx, A, PART_LOWER, columns, rows);
    } else {
        matrix_scale(cx, A, PART_BELOW, rows, inverse_rows);
        matrix_scale(cx, A, PART_UPPER, rows, columns);
    }
}
