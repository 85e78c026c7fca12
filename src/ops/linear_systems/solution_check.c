/* The checks of a solution. */
#include "matrix/columns.h"
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/equations.h"
#include "ops/linear_systems/retries.h"
#include "pblas/product.h"

enum { HPL_LIMIT = 16 };

/* y^T (A x - b), for each column, against what rounding allows for that column's x and b. */
static double solution_ratio(void *state)
{
    Equations *equations = state;
    System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix X = equations->X;
    matrix_measure_columns(cx, X, NULL, equations->of_X,
                           equations->is_transposed ? system->probes.right : system->probes.left,
                           equations->probed_X);
    double ratio = 0;
    for (Index k = 0; k < X.columns; k++) {
        const double allowance =
            solution_noise(system) *
            (norms_length(equations->of_X, k) + norms_length(equations->of_B, k) / system->sizes.norm);
        for (Index at = k; at < THIN_VECTORS * X.columns; at += X.columns)
            ratio =
                larger(ratio, check_ratio(scalar_modulus(equations->probed_X[at] - equations->probed_B[at]),
                                          allowance));
    }
    return ratio;
}

/* HPL's ratio, for the worst column. The factors have served, so A takes their place again. */
static Status judge_solution(Equations *equations, Matrix residual)
{
    System *system = &equations->system;
    Task *task = system->task;
    Context *cx = task->cx;
    const Matrix X = equations->X;
    TRY(system_load(system, system->A));
    TRY(task_load_plain(task, 1, equations->is_B_a_row, residual));
    const long double norm = matrix_norm(system, system->A, FOR_ROWS);
    matrix_norms(cx, residual, MASK_ALL, FOR_COLUMNS, NULL, equations->of_B);
    matrix_norms(cx, X, MASK_ALL, FOR_COLUMNS, NULL, equations->of_X);

    TRY(pblas_gemm(cx, PRODUCT_NATIVE_GEMV, -1, submatrix_whole(system->A), submatrix_whole(X), 1,
                   submatrix_whole(residual)));
    /* Only their largest entries count, so the sums of B and X give way to the residual's measures. */
    const Norms errors = {equations->of_B.sums, equations->of_X.sums};
    matrix_norms(cx, residual, MASK_ALL, FOR_COLUMNS, NULL, errors);
    const double unit = (double)X.rows * type_epsilon(task->type);
    double ratio = 0;
    for (Index k = 0; k < X.columns; k++) {
        const long double size = norm * equations->of_X.largest[k] + equations->of_B.largest[k];
        ratio = larger(ratio, isnan(errors.sums[k]) ? NAN : relative_ratio(errors.largest[k], size, unit));
    }
    task->outcome->check.has_max_deviation = true;
    task->outcome->check.max_deviation = largest_of(errors.largest, X.columns);
    return task_judge(task, ratio, HPL_LIMIT);
}

static Status check_fully(Equations *equations)
{
    Task *task = equations->system.task;
    Matrix residual =
        matrix_create(task->cx, task->type, equations->X.rows, equations->X.columns, task->plan.block);
    const Status status = judge_solution(equations, residual);
    matrix_destroy(&residual);
    return status;
}

Status check_solution(Equations *equations)
{
    const System *system = &equations->system;
    Task *task = system->task;
    if (task->settings->quadratic) {
        TRY(quadratic_assess(equations));
        if (!system_is_checked_in_full(system))
            return STATUS_OK;
        /* The full check is that of the solution. */
        TRY(pblas_trsm(task->cx, equations_triangles(equations).upper, equations->X, PART_ALL));
    }
    if (task->settings->verify != VERIFY_OFF || system_may_retry(system))
        TRY(require_right_unknowns(equations));
    TRY(check_and_unscale(&(ScaledResult){.system = system,
                                          .X = equations->X,
                                          .rows = unknown_scales(equations),
                                          .columns = equations->rhs,
                                          .is_scaled = true,
                                          .measure = solution_ratio,
                                          .state = equations}));
    return system_is_checked_in_full(system) ? check_fully(equations) : STATUS_OK;
}
