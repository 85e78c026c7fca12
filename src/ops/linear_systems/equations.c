/* The right-hand sides of a system, and substitution. */
#include "ops/linear_systems/equations.h"

#include "matrix/columns.h"
#include "ops/linear_systems/factor_file.h"
#include "ops/linear_systems/scaling.h"
#include "ops/matching.h"
#include "ops/remedies.h"

#include <float.h>
#include <inttypes.h>

/* With stored factors of the transpose, the scales of rows and columns change places. */
static Scales equation_scales(const Equations *equations)
{
    return equations->is_transposed ? equations->system.scaling.columns : equations->system.scaling.rows;
}

Scales unknown_scales(const Equations *equations)
{
    return equations->is_transposed ? equations->system.scaling.rows : equations->system.scaling.columns;
}

PLUQ equations_triangles(const Equations *equations)
{
    const PLUQ F = factors_triangles(&equations->system.factors);
    return equations->is_transposed ? pluq_transposed(F) : F;
}

static Status substitute_as_factored(const Equations *equations, Matrix B)
{
    const System *system = &equations->system;
    Context *cx = system->task->cx;
    PLUQ F = equations_triangles(equations);
    F.lower.rhs = F.upper.rhs = equations->X.columns; /* however few of them B holds */
    const bool unscales = system->factors.is_unscaled && system->scaling.is_applied;
    if (unscales)
        matrix_scale(cx, B, PART_ALL, equation_scales(equations).back, NULL);
    if (system->task->settings->quadratic)
        return pluq_solve(cx, pluq_lower_half(F), B);
    TRY(pluq_solve(cx, F, B));
    if (unscales)
        matrix_scale(cx, B, PART_ALL, unknown_scales(equations).back, NULL);
    return STATUS_OK;
}

Status substitute(const Equations *equations, Matrix B)
{
    Context *cx = equations->system.task->cx;
    const ScalarType type = matrix_type(equations->system.factors.matrix);
    if (type == matrix_type(B))
        return substitute_as_factored(equations, B);
    Matrix narrow = matrix_create(cx, type, B.rows, B.columns, B.layout.block);
    matrix_narrow(cx, B, narrow);
    if (substitute_as_factored(equations, narrow) == STATUS_OK) {
        matrix_fill(cx, B, PART_ALL, 0);
        matrix_add_widened(cx, narrow, B);
    }
    matrix_destroy(&narrow);
    return agree(cx);
}

void scale_rhs(const Equations *equations, Matrix B)
{
    matrix_scale(equations->system.task->cx, B, PART_ALL, equation_scales(equations).by, equations->rhs.back);
}

Status load_rhs(Equations *equations)
{
    System *system = &equations->system;
    Task *task = system->task;
    Context *cx = task->cx;
    const Matrix B = equations->X;
    const double *rows = equation_scales(equations).by;
    TRY(task_load_plain(task, 1, equations->is_B_a_row, B));
    matrix_measure_columns(cx, B, rows, equations->of_B, system->probes.y, equations->probed_B);
    bool is_scaled = system->scaling.is_applied;
    for (Index k = 0; k < B.columns; k++) {
        /* The rows' scales may have made a column underflow, which must not pass for one of zeros. */
        const double size = fmax(equations->of_B.largest[k], system->scaling.is_applied ? DBL_TRUE_MIN : 0);
        /* Refinement needs the residual, too, inside the range of single precision. */
        const bool is_refined = task->settings->mixed && isnormal(size);
        equations->rhs.back[k] = is_refined ? ldexp(1, -ilogb(size)) : scale_into_range(size, task->type);
        equations->rhs.by[k] = 1 / equations->rhs.back[k];
        is_scaled |= equations->rhs.by[k] != 1;
    }
    if (is_scaled) {
        scale_rhs(equations, B);
        matrix_measure_columns(cx, B, NULL, equations->of_B, system->probes.y, equations->probed_B);
    }
    return context_enter(cx, STAGE_COMPUTE);
}

static Status refuse_misfits(Task *task)
{
    const Factorization *stored = stored_method(task);
    const Settings *settings = task->settings;
    const SourceInfo *B = task_operand(task, 1);
    if (settings->quadratic && stored && !stored->is_hermitian)
        return fault_set(
            task->cx->fault, STATUS_INPUT,
            "--quadratic needs a positive definite matrix or its Cholesky factor, but %s holds the "
            "factors of `lu`; use `cholesky`",
            task_operand(task, 0)->name);
    if (B->rows != task->rows && !(B->rows == 1 && B->columns == task->rows))
        return fault_set(
            task->cx->fault, STATUS_INPUT,
            "%s is %" PRId64 " x %" PRId64 ", so the right-hand sides need %" PRId64 " rows, but %s is "
            "%" PRId64 " x %" PRId64 "%s",
            task_operand(task, 0)->name, task->rows, task->rows, task->rows, task_operand(task, 1)->name,
            B->rows, B->columns, task_remedy_for_second(task, task->rows).text);
    if (settings->mixed && !stored && !type_is_double(task->type))
        return fault_set(task->cx->fault, STATUS_USAGE,
                         "--mixed refines to double precision, but the working type is %s; add --type %s",
                         type_name(task->type), type_name(type_of(type_is_complex(task->type), true)));
    return STATUS_OK;
}

static Status create_system(System *system, Task *task, Index rhs)
{
    const Settings *settings = task->settings;
    const Factorization *method = settings->triangular != TRIANGLE_BOTH ? &triangular_method
                                  : settings->spd                       ? &cholesky_method
                                                                        : &lu_method;
    task_foresee(task, 0,
                 settings->quadratic ? (DatasetShape){settings->variance > 0 ? "/variance" : "/quadratic",
                                                      type_real(task->type), rhs, 1}
                                     : (DatasetShape){"/X", task->type, task->rows, rhs});
    /* A search along the rows lets every rank eliminate the rows that it reads. */
    TRY(system_create(system, task,
                      (SystemUse){.method = method,
                                  .searches_rows = true,
                                  .copies = factors_at_hand(task) ? 0 : 1,
                                  .rhs = rhs,
                                  .rhs_copies = settings->verify == VERIFY_FULL ? 2 : 1,
                                  .further_row_bytes = settings->mixed ? mixed_row_bytes(task, rhs) : 0}));
    const double n = (double)task->rows,
                 factoring = system_is_stored(system) ? 0 : system->factors.method->operations;
    const int triangles = settings->quadratic || method == &triangular_method ? 1 : 2;
    task_count_operations(task, factoring * n * n * n + triangles * n * n * (double)rhs);
    return STATUS_OK;
}

Status equations_create(Equations *equations, Task *task)
{
    const SourceInfo *B = task_operand(task, 1);
    *equations = (Equations){.is_B_a_row = B->rows != task->rows};
    const Index count = equations->is_B_a_row ? 1 : B->columns;
    TRY(refuse_misfits(task));
    TRY(task_match(task, &task->sources[1], ALONG_ROWS, ALONG_ROWS));
    TRY(create_system(&equations->system, task, count));
    equations->is_transposed = system_is_stored(&equations->system) && task->settings->transpose;
    equations->X = task->plan.out_of_core & THE_RHS ? task_out_of_core_matrix(task, task->rows, count, true)
                                                    : task_matrix(task, task->type, task->rows, count);
    equations->rhs = scales_create(task, count);
    equations->forms = task_array(task, count, sizeof(double));
    equations->probed_B = task_array(task, THIN_VECTORS * count, sizeof(Scalar));
    equations->probed_X = task_array(task, THIN_VECTORS * count, sizeof(Scalar));
    if (task->settings->mixed)
        mixed_create(equations);
    TRY(norms_create(task, count, &equations->of_B));
    return norms_create(task, count + 1, &equations->of_X);
}
