/* Iterative refinement: the factors in single precision, the residuals in double. */
#include "ops/linear_systems/equations.h"

#include "matrix/columns.h"
#include "ops/linear_systems/checks.h"
#include "pblas/product.h"

enum { REFINEMENT_LIMIT = 30 };

double mixed_row_bytes(const Task *task, Index rhs)
{
    const double wide = (double)type_size(task->type), narrow = (double)type_size(task_factoring_type(task));
    return narrow * (double)task->columns + (2 * wide + narrow) * (double)(rhs + 1);
}

void mixed_create(Equations *equations)
{
    System *system = &equations->system;
    Task *task = system->task;
    const ScalarType narrow = task_factoring_type(task);
    const Index n = task->rows, columns = equations->X.columns + 1;
    if (system_is_out_of_core(system)) {
        notes_add(task->cx->warnings,
                  "--mixed needs both precisions on the devices, so the slabs are factored in double");
        return;
    }
    device_prepare(task->cx->device, "support", narrow);
    device_prepare(task->cx->device, "dense", narrow);
    system->scaling.range = narrow;
    equations->mixed.factors = task_adopt(task, system_twin(system, narrow));
    equations->mixed.X = task_matrix(task, task->type, n, columns);
    equations->mixed.residual = task_matrix(task, task->type, n, columns);
    equations->mixed.correction = task_matrix(task, narrow, n, columns);
}

/* B, and a random column beside it. A singular matrix can converge on the user's B, but not on that. */
static void start_residual(Equations *equations)
{
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix R = equations->mixed.residual;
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
    matrix_measure_columns(cx, equations->mixed.residual, NULL, of_X, NULL, NULL);
    for (Index k = 0; k < equations->mixed.residual.columns; k++)
        errors[k] = isfinite(of_X.sums[k]) ? of_X.largest[k] : INFINITY;
    matrix_measure_columns(cx, equations->mixed.X, NULL, of_X, NULL, NULL);
    for (Index k = 0; k < equations->mixed.residual.columns; k++)
        worst = larger(worst, check_ratio(errors[k], of_X.largest[k] * system->sizes.row_norm));
    return worst / type_epsilon(matrix_type(equations->mixed.X));
}

static Status refine(Equations *equations, PLUQ F, bool *has_converged)
{
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix X = equations->mixed.X, R = equations->mixed.residual, D = equations->mixed.correction;
    matrix_fill(cx, X, PART_ALL, 0);
    start_residual(equations);
    double before = INFINITY;
    for (equations->refinement.steps = 0;; equations->refinement.steps++) {
        matrix_narrow(cx, R, D);
        TRY(pluq_solve(cx, F, D));
        matrix_add_widened(cx, D, X);
        start_residual(equations);
        TRY(pblas_gemm(cx, PRODUCT_NATIVE_GEMV, -1, submatrix_whole(system->A), submatrix_whole(X), 1,
                       submatrix_whole(R)));

        const double error = backward_error(equations);
        TRY(agree(cx));
        /* Once it no longer halves, it is either at the residual's own rounding, or not converging. */
        if (error <= 1 || !(error < before / 2) || equations->refinement.steps == REFINEMENT_LIMIT) {
            *has_converged = error <= 4 + sqrt((double)X.rows) / 8;
            return STATUS_OK;
        }
        before = error;
    }
}

/* On a GPU, substitution for a few columns is a long chain of small steps. Inverted diagonal tiles shorten
 * it, and cannot spoil the answer, as the residual decides; where they do not converge, substitution may. */
static Status refine_quickly_or_surely(Equations *equations, bool *has_converged)
{
    const System *system = &equations->system;
    if (equations->mixed.correction.columns <= THIN_VECTORS && pblas_has_rough_solves(system->task->cx)) {
        const Status status = refine(equations, factors_rough_triangles(&system->factors), has_converged);
        if (status != STATUS_OK || *has_converged)
            return status;
    }
    return refine(equations, factors_triangles(&system->factors), has_converged);
}

Status mixed_solve(Equations *equations, bool *is_solved)
{
    System *system = &equations->system;
    Factors *factors = &system->factors;
    Context *cx = system->task->cx;
    *is_solved = false;
    if (system->task->attempt->variant.number > 0) /* such a matrix is not one for single precision */
        return STATUS_OK;
    factors->matrix = equations->mixed.factors;
    matrix_narrow(cx, as_factored(factors, system->A), as_factored(factors, factors->matrix));
    TRY(factors->method->factor(cx, factors));
    bool has_converged = false;
    if (factors->failed_minor == 0)
        TRY(refine_quickly_or_surely(equations, &has_converged));
    if (!has_converged)
        return STATUS_OK;
    matrix_copy_columns(cx, equations->mixed.X, equations->X);
    TRY(refine_entrywise(equations));
    *is_solved = !equations->refinement.has_stalled;
    return *is_solved ? STATUS_OK : load_rhs(equations);
}
