#include "ops/linear_systems/factors.h"

#include "linalg/linear_systems/cholesky.h"

#include <inttypes.h>

/* The least jitter must leave a digit both in a solution, and in most entries of the diagonal. */
static bool jitter_leaves_digits(const System *system)
{
    const double share = pow(10, least_jitter_exponent(system->task->type));
    Index swamped = 0;
    for (Index i = 0; i < system->A.rows; i++) {
        const double root = 1 / (system->sizes.row_balance[i] * system->rows.by[i]);
        swamped += 10 * share * system->mean_diagonal > root * root;
    }
    return system->mean_diagonal > 0 && 4 * swamped <= system->A.rows &&
           share > 10 * type_epsilon(system->task->type) * system->sizes.balanced_norm;
}

static const char *remedy_for_indefinite(const System *system)
{
    if (system->task->settings->jitter)
        return "a larger --shift may help";
    if (!type_is_double(system->task->type))
        return "if it nearly is, try double precision with --type, or add a noise variance with --shift, "
               "which "
               "changes the problem";
    return jitter_leaves_digits(system)
               ? "if it nearly is, --shift or --jitter adds to its diagonal, which changes the problem"
               : "if it nearly is, --shift adds to its diagonal, which changes the problem";
}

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
    return fault_set(task->cx->fault, STATUS_NO_RESULT,
                     "%s is not positive definite%s: its leading minor of order %" PRId64
                     " is not positive; %s; "
                     "`lu` or `solve` without --spd takes an indefinite matrix",
                     task_operand(task, 0)->name, system->jitter > 0 ? ", even with the largest jitter" : "",
                     minor, remedy_for_indefinite(system));
}

bool factors_need_refinement(const System *system)
{
    if (system->has_like_sizes)
        return false;
    if (comm_any(system->task->cx->comm, system->task->cx->products.were_integer))
        return true;
    if (system->form == FORM_HERMITIAN)
        return false;
    for (Index i = 0; i < system->A.rows; i++)
        if (system->pivots.permutation[i] != i)
            return true;
    return !system->sizes.has_leading_diagonal;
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
