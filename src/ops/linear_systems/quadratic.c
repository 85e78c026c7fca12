/* solve --quadratic: with A = L L^H, b^H A^-1 b is the squared length of w = L^-1 b. */
#include "ops/linear_systems/equations.h"

#include "ops/linear_systems/checks.h"
#include "pblas/squares.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

static double quadratic_form(const Equations *equations, Index column)
{
    return equations->forms[column] * equations->rhs.by[column] * equations->rhs.by[column];
}

/* With t = y^T L: t L^H against y^T A, and t w against y^T b for each column. */
static double halves_ratio(Equations *equations, Scalar *half, Scalar *other)
{
    System *system = &equations->system;
    const Matrix W = equations->X;
    double ratio = cholesky_ratio(system, equations->is_transposed, half, other);
    matrix_apply(system->task->cx, W, MASK_ALL, FOR_COLUMNS, half, equations->probed_X);
    const double norm = system->sizes.norm;
    for (Index at = 0; at < THIN_VECTORS * W.columns; at++) {
        const Index k = at % W.columns;
        const double size = sqrt(equations->forms[k]) / sqrt(norm) + norms_length(equations->of_B, k) / norm;
        ratio = larger(ratio, check_ratio(scalar_modulus(equations->probed_X[at] - equations->probed_B[at]),
                                          solution_noise(system) * size));
    }
    return ratio;
}

Status quadratic_assess(Equations *equations)
{
    Task *task = equations->system.task;
    task_expose_to_damage(task, equations->X);
    TRY(context_enter(task->cx, STAGE_COMPUTE));
    TRY(pblas_column_squares(task->cx, equations->X, equations->forms));
    TRY(context_enter(task->cx, STAGE_VERIFY));
    for (Index k = 0; k < equations->X.columns; k++)
        if (!(quadratic_form(equations, k) <= (type_is_double(task->type) ? DBL_MAX : FLT_MAX)))
            return fault_set(
                task->cx->fault, STATUS_NO_RESULT,
                "the result overflows %s for column %" PRId64 " (counting from 1); rescale the input%s",
                type_name(type_real(task->type)), k + 1,
                type_is_double(task->type) ? "" : MARKED(", or use double precision with --type"));
    if (task->settings->verify == VERIFY_OFF)
        return STATUS_OK;
    const Index count = THIN_VECTORS * equations->X.rows;
    Scalar *vectors = allocate(task->cx->fault, 2 * count, sizeof *vectors);
    if (agree(task->cx) == STATUS_OK && vectors)
        task_judge(task, halves_ratio(equations, vectors, vectors + count), CHECK_LIMIT);
    free(vectors);
    return task->cx->fault->status;
}

/* Of a normal distribution with mean 0 and covariance A; a complex one is circular. */
static double log_likelihood(const Equations *equations)
{
    const bool is_complex = type_is_complex(equations->system.task->type);
    const double terms = quadratic_form(equations, 0) + equations->system.diagnostics.log_abs_det +
                         (double)equations->X.rows * log(is_complex ? M_PI : 2 * M_PI);
    return is_complex ? -terms : -terms / 2;
}

Status quadratic_deliver(Equations *equations, const Labels *labels)
{
    Task *task = equations->system.task;
    const double variance = task->settings->variance;
    const Index count = equations->X.columns;
    const ScalarType type = type_real(task->type);
    void *values = task_array(task, count, type_size(type));
    TRY(agree(task->cx));
    const double rounding = quadratic_rounding(&equations->system, equations->system.precision);
    for (Index k = 0; k < count; k++) {
        const double form = quadratic_form(equations, k), rest = variance - form;
        if (variance > 0 && rest < -rounding * variance)
            notes_add(task->cx->warnings,
                      "some variances are negative beyond rounding; --variance should be the "
                      "covariance of a point with itself, as given to `kernel`");
        scalar_put(type, values, k,
                   variance == 0                 ? form
                   : rest < -rounding * variance ? rest
                                                 : fmax(rest, 0));
    }
    if (count == 1 && variance == 0)
        facts_set_real(&task->outcome->result, "log_likelihood", log_likelihood(equations));
    return task_deliver(task,
                        &(Dataset){.name = variance > 0 ? "/variance" : "/quadratic",
                                   .dimensions = 1,
                                   .values = values,
                                   .type = type,
                                   .rows = count,
                                   .columns = 1,
                                   .labels = {.rows = labels}},
                        1);
}
