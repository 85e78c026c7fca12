/* The checks of an inverse. */
#include "matrix/survey.h"
#include "ops/linear_systems/checks.h"
#include "ops/linear_systems/diagnostics.h"
#include "pblas/product.h"

typedef struct {
    System *system;
    Matrix X;
    bool by_columns;
} Inverse;

/* Arrays as long as the inverse, in the system's second work vectors. */
enum { COLUMNS_LARGEST, COLUMN_SUMS, WEIGHTS, ROW_COUNTS, COLUMN_COUNTS, DIAGONAL };

static double *array(const System *system, Index which)
{
    return (double *)system->work[1] + which * system->A.rows;
}

static void take_census(System *system, Matrix X, Norms of_columns, const double *weights)
{
    Context *cx = system->task->cx;
    Workspace work = workspace_on(cx->device);
    const Probes *probes = &system->probes;
    Census census = {.x = probes->are_held
                              ? view_rows(probes->held, range(0, THIN_VECTORS))
                              : workspace_take(&work, matrix_type(X), THIN_VECTORS, X.local.columns),
                     .weights = weights,
                     .rows = {system->work[0], system->norms, array(system, ROW_COUNTS)},
                     .columns = {NULL, of_columns, array(system, COLUMN_COUNTS)},
                     .diagonal = (Scalar *)array(system, DIAGONAL),
                     .spare = system->spare};
    if (!probes->are_held)
        share_of_values_upload(cx, probes->right, X.columns, matrix_column_layout(X), census.x);
    matrix_survey(cx, X, (Question[]){ask_census(&census)}, 1);
    workspace_release(&work);
}

/* One pass, for the check, or for rcond, or for both. The check's product goes to the first work vectors, and
 * its lines' norms to the system's. */
static void measure(const Inverse *inverse, bool checks, bool diagnoses)
{
    System *system = inverse->system;
    const Norms of_columns = {array(system, COLUMNS_LARGEST), array(system, COLUMN_SUMS)};
    double *weights = array(system, WEIGHTS);
    for (Index i = 0; diagnoses && i < system->A.rows; i++)
        weights[i] = 1 / system->sizes.column_balance[i];
    if (checks && diagnoses && !inverse->by_columns && census_may_weigh(inverse->X)) {
        take_census(system, inverse->X, of_columns, weights);
        return;
    }
    if (checks)
        system_fetch_probes(system);
    const Direction direction = inverse->by_columns ? FOR_COLUMNS : FOR_ROWS;
    const Scalar *probed = inverse->by_columns ? system->probes.left : system->probes.right;
    const Question questions[] = {ask_norms(MASK_ALL, FOR_COLUMNS, weights, of_columns),
                                  ask_product(MASK_ALL, direction, probed, system->work[0]),
                                  ask_norms(MASK_ALL, direction, NULL, system->norms)};
    matrix_survey(system->task->cx, inverse->X, questions + !diagnoses, diagnoses + 2 * checks);
}

/* Row i of the inverse solves x^T A = e_i^T, and is held to its own length; or else
 * column i solves A x = e_i. */
static double measured_ratio(const Inverse *inverse)
{
    const System *system = inverse->system;
    const Index n = system->A.rows;
    const Scalar *wanted = inverse->by_columns ? system->probes.y : system->probes.z,
                 *found = system->work[0];
    const double noise = solution_noise(system);
    double ratio = 0;
    for (Index i = 0; i < n; i++) {
        double error = 0;
        for (int v = 0; v < THIN_VECTORS; v++)
            error = larger(error, scalar_modulus(found[v * n + i] - wanted[v * n + i]));
        ratio = larger(ratio, check_ratio(error, noise * norms_length(system->norms, i)));
    }
    return ratio;
}

static double inverse_ratio(void *inverse)
{
    measure(inverse, true, false);
    return measured_ratio(inverse);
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

/* Without scales the inverse is the user's already, so one pass serves rcond and the check. */
Status diagnose_and_check_inverse(System *system, Matrix X, bool by_columns)
{
    Task *task = system->task;
    const Inverse inverse = {system, X, by_columns};
    const bool shares_pass = !system->scaling.is_applied && task->settings->verify != VERIFY_OFF;
    if (system->diagnostics.det_sign != 0) {
        if (shares_pass)
            task_expose_to_damage(task, X);
        measure(&inverse, shares_pass, true);
        TRY(diagnose_inverse(system, array(system, COLUMN_SUMS)));
    }
    TRY(diagnostics_require_regular(system));
    if (!shares_pass)
        return check_inverse(system, X, by_columns);
    if (system->diagnostics.rcond == 0)
        TRY(task_require_finite_result(task, X));
    TRY(task_judge(task, measured_ratio(&inverse), CHECK_LIMIT));
    return system_is_checked_in_full(system) ? check_fully(system) : STATUS_OK;
}
