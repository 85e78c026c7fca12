/* Iterative refinement: the factors in single precision, the residuals in double. */
#include "ops/linear_systems/equations.h"

#include "linalg/linear_systems/cholesky.h"
#include "ops/linear_systems/checks.h"
#include "pblas/product.h"

enum { REFINEMENT_LIMIT = 30 };

void mixed_create(Equations *equations)
{
    Task *task = equations->system.task;
    const ScalarType low = type_of(type_is_complex(task->type), false);
    const Index n = task->rows, columns = equations->X.columns + 1;
    device_prepare(task->cx->device, "support", low);
    device_prepare(task->cx->device, "dense", low);
    equations->system.range = low;
    equations->system.needs_both = true;
    equations->low_factors = task_adopt(task, system_twin(&equations->system, low));
    equations->refined = task_matrix(task, task->type, n, columns);
    equations->residual = task_matrix(task, task->type, n, columns);
    equations->correction = task_matrix(task, low, n, columns);
}

/* B, and a random column beside it. A singular matrix can converge on the user's B, but not on that. */
static void start_residual(Equations *equations)
{
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix R = equations->residual;
    double *random = system->norms.sums;
    for (Index i = 0; i < R.rows; i++)
        random[i] = probe_entry(0, i);
    matrix_copy_columns(cx, equations->X, R);
    matrix_set_column(cx, R, equations->X.columns, random);
}

/* The worst column's backward error, in units of epsilon. Maxima only, so the rank count changes nothing. */
static double backward_error(Equations *equations)
{
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Norms of_X = equations->of_X;
    double *errors = (double *)equations->probed_X, worst = 0;
    matrix_norms(cx, equations->residual, MASK_ALL, FOR_COLUMNS, NULL, of_X);
    for (Index k = 0; k < equations->residual.columns; k++)
        errors[k] = isfinite(of_X.sums[k]) ? of_X.largest[k] : INFINITY;
    matrix_norms(cx, equations->refined, MASK_ALL, FOR_COLUMNS, NULL, of_X);
    for (Index k = 0; k < equations->residual.columns; k++)
        worst = larger(worst, check_ratio(errors[k], of_X.largest[k] * system->sizes.row_norm));
    return worst / type_epsilon(matrix_type(equations->refined));
}

static Status refine(Equations *equations, PLUQ F, bool *has_converged)
{
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix X = equations->refined, R = equations->residual, D = equations->correction;
    matrix_fill(cx, X, PART_ALL, 0);
    start_residual(equations);
    double before = INFINITY;
    for (equations->refinements = 0;; equations->refinements++) {
        matrix_narrow(cx, R, D);
        TRY(pluq_solve(cx, F, D));
        matrix_add_widened(cx, D, X);
        start_residual(equations);
        TRY(pblas_gemm(cx, PRODUCT_NATIVE_GEMV, -1, submatrix_whole(system->A), submatrix_whole(X), 1,
                       submatrix_whole(R)));

        const double error = backward_error(equations);
        TRY(agree(cx));
        /* Once it no longer halves, it is either at the residual's own rounding, or not converging. */
        if (error <= 1 || !(error < before / 2) || equations->refinements == REFINEMENT_LIMIT) {
            *has_converged = error <= 4 + sqrt((double)X.rows) / 8;
            return STATUS_OK;
        }
        before = error;
    }
}

/* On a GPU, substitution for a few columns is a long chain of small steps. Inverted diagonal blocks shorten
 * it, and cannot spoil the answer, as the residual decides; where they do not converge, substitution may. */
static Status refine_quickly_or_surely(Equations *equations, bool *has_converged)
{
    const System *system = &equations->system;
    const PLUQ F = system_factored(system, equations->low_factors);
    if (equations->correction.columns <= THIN_VECTORS) {
        Workspace work = workspace_on(system->task->cx->device);
        const Status status = refine(equations, with_inverted_blocks(system, &work, F), has_converged);
        workspace_release(&work);
        if (status != STATUS_OK || *has_converged)
            return status;
    }
    return refine(equations, F, has_converged);
}

Status mixed_solve(Equations *equations)
{
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix low = equations->low_factors;
    matrix_narrow(cx, system_eliminated(system, system->A), system_eliminated(system, low));
    Index failed_minor = 0;
    TRY(system->form == FORM_HERMITIAN
            ? cholesky(cx, low, system->triangle, &failed_minor)
            : eliminate(cx, system_eliminated(system, low), NO_THRESHOLD, &system->pivots));
    bool has_converged = false;
    equations->refinements = 0;
    if (failed_minor == 0)
        TRY(refine_quickly_or_surely(equations, &has_converged));
    equations->fell_back = !has_converged;
    if (has_converged)
        matrix_copy_columns(cx, equations->refined, equations->X);
    return STATUS_OK;
}

Status mixed_substitute(const Equations *equations, Matrix B)
{
    Context *cx = equations->system.task->cx;
    Matrix low = matrix_create(cx, matrix_type(equations->low_factors), B.rows, B.columns, B.layout.block);
    matrix_narrow(cx, B, low);
    if (substitute(equations, equations->low_factors, low) == STATUS_OK) {
        matrix_fill(cx, B, PART_ALL, 0);
        matrix_add_widened(cx, low, B);
    }
    matrix_destroy(&low);
    return agree(cx);
}
