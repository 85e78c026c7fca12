/* The checks of an inverse. */
#include "ops/linear_systems/checks.h"
#include "pblas/product.h"

typedef struct {
    System *system;
    Matrix X;
    bool by_columns;
} Inverse;

/* Row i of the inverse solves x^T A = e_i^T, and is held to its own length; or else
 * column i solves A x = e_i. */
static double inverse_ratio(void *state)
{
    const Inverse *inverse = state;
    System *system = inverse->system;
    Context *cx = system->task->cx;
    const Probes probes = system->probes;
    const Index n = system->A.rows;
    const bool by_columns = inverse->by_columns;
    const Scalar *wanted = by_columns ? probes.y : probes.z;
    Scalar *found = system->work[0];
    const Matrix X = by_columns ? matrix_transposed(inverse->X) : inverse->X;
    matrix_apply(cx, X, MASK_ALL, FOR_ROWS, by_columns ? probes.left : probes.right, found);
    matrix_norms(cx, X, MASK_ALL, FOR_ROWS, NULL, system->norms);
    double ratio = 0;
    for (Index i = 0; i < n; i++) {
        const double allowance = solution_noise(system) * norms_length(system->norms, i);
        for (int v = 0; v < THIN_VECTORS; v++)
            ratio =
                larger(ratio, check_ratio(scalar_modulus(found[v * n + i] - wanted[v * n + i]), allowance));
    }
    return ratio;
}

static Status judge_inverse(System *system, Matrix loaded, Matrix residual)
{
    Context *cx = system->task->cx;
    const Matrix X = as_factored(&system->factors, system->A), A = as_factored(&system->factors, loaded);
    TRY(system_load(system, loaded));
    matrix_fill(cx, residual, PART_ALL, 0);
    matrix_fill(cx, residual, PART_DIAGONAL, 1);
    TRY(pblas_gemm(cx, PRODUCT_NATIVE_GEMV, -1, submatrix_whole(X), submatrix_whole(A), 1,
                   submatrix_whole(residual)));
    const long double norm = matrix_norm(system, A, FOR_COLUMNS);
    const long double inverse_norm = matrix_norm(system, X, FOR_COLUMNS);
    return task_judge(
        system->task,
        relative_ratio(residual_norm(system, residual), norm * inverse_norm, lapack_unit(system)),
        CHECK_LIMIT);
}

/* The inverse has taken A's place. */
static Status check_fully(System *system)
{
    Matrix A = system_twin(system, system->task->type), residual = system_twin(system, system->task->type);
    const Status status = judge_inverse(system, A, as_factored(&system->factors, residual));
    matrix_destroy(&residual);
    matrix_destroy(&A);
    return status;
}

Status check_inverse(System *system, Matrix X, bool by_columns)
{
    /* The scaled matrix is R A C, so A's inverse is C times the scaled one's times R. */
    TRY(check_and_unscale(&(ScaledResult){.system = system,
                                          .X = X,
                                          .rows = system->scaling.columns,
                                          .columns = system->scaling.rows,
                                          .is_scaled = system->scaling.is_applied,
                                          .may_overflow = system->diagnostics.rcond == 0,
                                          .measure = inverse_ratio,
                                          .state = &(Inverse){system, X, by_columns}}));
    return system_is_checked_in_full(system) ? check_fully(system) : STATUS_OK;
}
