/* Refining a solution against A itself, where its factors alone leave the small unknowns in doubt. */
#include "ops/linear_systems/equations.h"

#include "linalg/linear_systems/refine.h"
#include "matrix/slabs/iterator.h"
#include "matrix/transpose.h"
#include "ops/linear_systems/factor_file.h"

/* B is read in blocks of so few columns that a little memory will do. */
enum { RHS_BLOCK = 8 };

static Status substitute_residuals(void *equations, Matrix R)
{
    return substitute(equations, R);
}

/* X is on the devices, and holds the columns from `first` on. */
static Status refine_columns(Equations *equations, Refinement *refinement, Matrix B, Matrix X, Index first)
{
    Context *cx = equations->system.task->cx;
    SlabIterator iterator = slab_iterator(cx, B);
    iterator.columns = range(first, first + X.columns);
    iterator.group = B.layout.ranks;
    iterator.reserve = refinement_bytes(cx, refinement->A, X);
    iterator.share = 0.5 / (slab_by_rows_copies(X) + REFINEMENT_COPIES); /* the rest is for the slabs of A */
    while (slab_next(&iterator)) {
        const Range columns = iterator.slab.indices;
        Matrix rhs, solutions = X;
        solutions.local = view_columns(X.local, range(columns.begin - first, columns.end - first));
        solutions.columns = range_size(columns);
        if (slab_to_rows(cx, iterator.slab, X.layout.block, &rhs) == STATUS_OK)
            refine_solutions(cx, refinement, rhs, solutions);
        matrix_destroy(&rhs);
    }
    return agree(cx);
}

static Status refine_out_of_core(Equations *equations, Refinement *refinement, Matrix B)
{
    Context *cx = equations->system.task->cx;
    const Matrix X = equations->X;
    SlabIterator iterator = slab_iterator(cx, X);
    iterator.kind = SLAB_UPDATE;
    iterator.task = "refinement";
    iterator.all_operations = 1;
    iterator.group = X.layout.ranks;
    iterator.share = 0.25 / slab_by_rows_copies(X);
    while (slab_next(&iterator)) {
        Matrix solutions;
        if (slab_to_rows(cx, iterator.slab, X.layout.block, &solutions) == STATUS_OK &&
            refine_columns(equations, refinement, B, solutions, iterator.slab.indices.begin) == STATUS_OK)
            slab_from_rows(cx, solutions, iterator.slab);
        matrix_destroy(&solutions);
        if (refinement->has_stalled) { /* no checkpoint may take the slab for finished */
            slab_abandon(&iterator);
            break;
        }
    }
    return agree(cx);
}

static Status refine_against(Equations *equations, Refinement *refinement)
{
    Task *task = equations->system.task;
    Context *cx = task->cx;
    const Matrix X = equations->X;
    const Index block = X.slabs && X.layout.block % RHS_BLOCK != 0 ? 1 : RHS_BLOCK;
    Matrix B = matrix_create_out_of_core(cx, task->type, X.rows, X.columns, block, true);
    if (agree(cx) == STATUS_OK && source_load(cx, task->sources[1], equations->is_B_a_row, B) == STATUS_OK) {
        scale_rhs(equations, B);
        if (X.slabs)
            refine_out_of_core(equations, refinement, B);
        else
            refine_columns(equations, refinement, B, X, 0);
    }
    matrix_destroy(&B);
    return agree(cx);
}

static bool needs_refinement(const Equations *equations)
{
    const System *system = &equations->system;
    if (system->task->settings->quadratic)
        return false;
    return system_is_stored(system) ? equations->refinement.stored_matrix != NULL
                                    : system_needs_refinement(system);
}

/* A kept matrix that serves where it lies, or NULL. */
static const Matrix *matrix_at_hand(const Equations *equations)
{
    const Source *stored = equations->refinement.stored_matrix;
    const Matrix *held = stored && !equations->is_transposed ? source_borrow(stored) : NULL;
    const Matrix X = equations->X;
    return held && !held->slabs && !held->is_distributed_by_columns && matrix_type(*held) == matrix_type(X) &&
                   held->layout.block == X.layout.block
               ? held
               : NULL;
}

static void refine_against_copy(Equations *equations, Refinement *refinement)
{
    System *system = &equations->system;
    Task *task = system->task;
    Context *cx = task->cx;
    /* Memory for a further one leaves enough for the columns. */
    refinement->A = system_create_copy(system, refinement->is_thin ? 2 : 3);
    if (!refinement->A.slabs && !refinement->is_thin)
        refinement->moduli = matrix_create(cx, task->type, task->rows, task->rows, task->plan.block);
    if (agree(cx) == STATUS_OK &&
        (equations->refinement.stored_matrix
             ? source_load(cx, equations->refinement.stored_matrix, equations->is_transposed, refinement->A)
             : system_load_scaled(system, refinement->A)) == STATUS_OK &&
        context_enter(cx, STAGE_COMPUTE) == STATUS_OK)
        refine_against(equations, refinement);
    matrix_destroy(&refinement->moduli);
    matrix_destroy(&refinement->A);
}

Status refine_entrywise(Equations *equations)
{
    Context *cx = equations->system.task->cx;
    equations->refinement.has_stalled = false;
    equations->refinement.is_done = needs_refinement(equations);
    if (!equations->refinement.is_done)
        return STATUS_OK;
    Refinement refinement = {.is_thin = equations->X.columns <= THIN_VECTORS,
                             .norm = equations->system.sizes.norm,
                             .substitute = substitute_residuals,
                             .state = equations};
    ProgressSpan quiet = {0};
    progress_open(cx, &quiet, SILENCE);
    const Matrix *at_hand = refinement.is_thin ? matrix_at_hand(equations) : NULL;
    if (at_hand) {
        refinement.A = *at_hand;
        refine_against(equations, &refinement);
    } else {
        refine_against_copy(equations, &refinement);
    }
    progress_close(cx, &quiet);
    equations->refinement.steps += refinement.steps;
    equations->refinement.has_stalled = refinement.has_stalled;
    return agree(cx);
}

/* Each scaled unknown errs by about as much as the largest. That must leave half the digits of the largest
 * unknown in the user's units. */
static bool scaling_hides_unknowns(Equations *equations)
{
    const System *system = &equations->system;
    Context *cx = system->task->cx;
    const Matrix X = equations->X;
    const double *units = unknown_scales(equations).by;
    const Norms scaled = equations->of_X, unscaled = {(double *)equations->probed_X, scaled.sums};
    matrix_norms(cx, X, MASK_ALL, FOR_COLUMNS, NULL, scaled);
    matrix_norms(cx, X, MASK_ALL, FOR_COLUMNS, units, unscaled);
    const double reach = largest_of(units, X.rows) * sqrt(type_epsilon(system->precision));
    for (Index k = 0; k < X.columns; k++)
        if (scaled.largest[k] * reach > unscaled.largest[k])
            return true;
    return false;
}

Status require_right_unknowns(Equations *equations)
{
    const System *system = &equations->system;
    Task *task = system->task;
    const char *name = task_operand(task, 0)->name;
    if (system_is_stored(system) && system->scaling.is_applied && factors_are_unjudged(system) &&
        scaling_hides_unknowns(equations))
        fault_set(
            task->cx->fault, STATUS_CHECK_FAILED,
            "the scaling of %s hides some unknowns of this solution behind others, and these factors lack "
            "the matrix to refine them with, so no result was written; use `solve A B`, or run `lu` again",
            name);
    else if (equations->refinement.has_stalled && !system->diagnostics.is_unusable)
        fault_set(
            task->cx->fault, STATUS_CHECK_FAILED,
            "the solution with %s does not meet each equation to its own rounding, and refining it does not "
            "help, so its small unknowns may be wrong and it was not written; %s",
            name,
            system_is_stored(system)     ? "`solve A B` tries other scalings"
            : type_is_double(task->type) ? "units in which the unknowns are of like size may help"
                                         : MARKED("try double precision with --type"));
    return agree(task->cx);
}
