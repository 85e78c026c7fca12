#include "ops/factors.h"

#include "linalg/cholesky.h"

#include <inttypes.h>

Status factor_in_place(System *system, Matrix A)
{
    Task *task = system->task;
    if (system->form != FORM_HERMITIAN)
        return eliminate(task->cx, system_eliminated(system, A), NO_THRESHOLD, &system->pivots);
    Index minor = 0;
    TRY(cholesky(task->cx, A, system->triangle, &minor));
    if (minor == 0)
        return STATUS_OK;
    system->is_unusable = true;
    facts_set_integer(&task->outcome->result, "failed_minor", minor);
    return fault_set(
        task->cx->fault, STATUS_NO_RESULT,
        "%s is not positive definite%s: its leading minor of order %" PRId64 " is not positive; %s, "
        "and `lu` or `solve` without --spd takes an indefinite matrix",
        task_operand(task, 0)->name, system->jitter > 0 ? ", even with the largest jitter" : "", minor,
        task->settings->jitter ? "a larger --shift may help" : "--shift or --jitter helps if it nearly is");
}

/* With scales R and C, and R in the pivots' order, the scaled factors are R L R^-1 and R U C. */
void factors_rescale(System *system, Rescaling rescaling)
{
    Context *cx = system->task->cx;
    const Matrix A = system->A;
    const double *columns = rescaling == TO_SCALED ? system->columns.by : system->columns.back;
    if (!system->is_scaled)
        return;
    if (system->form == FORM_HERMITIAN) {
        matrix_scale(cx, system->triangle == PART_UPPER ? A : matrix_transposed(A), PART_UPPER, NULL,
                     columns);
        return;
    }
    double *rows = system->norms.largest, *inverse_rows = system->norms.sums;
    for (Index i = 0; i < index_max(A.rows, A.columns); i++) {
        const double scale = i < A.rows ? system->rows.by[system->pivots.permutation[i]] : 1;
        rows[i] = rescaling == TO_SCALED ? scale : 1 / scale;
        inverse_rows[i] = 1 / rows[i];
    }
    matrix_scale(cx, A, PART_BELOW, rows, inverse_rows);
    matrix_scale(cx, A, PART_UPPER, rows, columns);
}
