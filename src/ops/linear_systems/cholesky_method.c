/* A = U^H U as a Factorization. */
#include "linalg/linear_systems/cholesky.h"
#include "matrix/mirror.h"
#include "matrix/symmetry.h"
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/retries.h"
#include "ops/linear_systems/scaling.h"
#include "ops/operand.h"

static void complete(const System *system, Matrix A, bool in_full)
{
    const Task *task = system->task;
    if (in_full)
        matrix_mirror(task->cx, A, NULL);
    if (task->attempt->variant.jitter != 0)
        matrix_scale_and_shift(task->cx, A, 1, task->attempt->variant.jitter);
}

/* Leaves the diagonal, without any jitter, in the system's second work vector. */
static Status load(System *system, Matrix into, bool in_full)
{
    TRY(task_load_asking(system->task, into, (Question[]){ask_diagonal(system->work[1])}));
    TRY(task_require_hermitian(system->task, into, system->work[1]));
    complete(system, into, in_full);
    return STATUS_OK;
}

static Status equilibrate(System *system)
{
    Task *task = system->task;
    const Matrix A = system->A;
    Census census = system_census(system);
    TRY(task_load_asking(task, A, (Question[]){ask_census(&census)}));
    const bool is_plain = cimag(task->settings->scale) == 0 && census_seems_hermitian(task->cx, &census, A);
    if (!is_plain)
        TRY(task_require_hermitian(task, A, census.diagonal));
    complete(system, A, system_is_mixed(system));
    TRY(equilibrate_hermitian(system, &census, !is_plain || task->attempt->variant.jitter != 0));
    facts_set_real(&task->outcome->result, "shift",
                   creal(task->settings->shift) + task->attempt->variant.jitter);
    return STATUS_OK;
}

static Status factor(Context *cx, Factors *factors)
{
    return cholesky(cx, factors->matrix, factors->triangle, &factors->failed_minor);
}

static PLUQ triangles(const Factors *factors)
{
    return pluq_of_cholesky(factors->matrix, factors->triangle);
}

static void determinant(System *system)
{
    Scalar *diagonal = system->factors.pivots.candidates;
    matrix_diagonal(system->task->cx, system->factors.matrix, diagonal);
    determinant_from_pivots(system, diagonal, 2, 1);
}

/* With scales C on both sides, the scaled factor is U C. */
static void rescale(System *system, bool to_scaled)
{
    const Factors *factors = &system->factors;
    const Scales columns = system->scaling.columns;
    matrix_scale(system->task->cx,
                 factors->triangle == PART_UPPER ? factors->matrix : matrix_transposed(factors->matrix),
                 PART_UPPER, NULL, to_scaled ? columns.by : columns.back);
}

static Dataset dataset(const Factors *factors)
{
    return (Dataset){factors->triangle == PART_LOWER ? "/L" : "/U", 2, &factors->matrix,
                     .is_triangular = true};
}

const Factorization cholesky_method = {.operation = "cholesky",
                                       .is_hermitian = true,
                                       .operations = 1.0 / 3,
                                       .stored_share = 0.5,
                                       .load = load,
                                       .equilibrate = equilibrate,
                                       .workspace_bytes = cholesky_bytes,
                                       .factor = factor,
                                       .triangles = triangles,
                                       .determinant = determinant,
                                       .rescale = rescale,
                                       .dataset = dataset,
                                       .invert_factors = cholesky_invert,
                                       .review = retry_with_jitter};
