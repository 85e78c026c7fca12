/* A triangular matrix as a Factorization. */
#include "operand/rearranged.h"
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/scaling.h"

static int part_of(bool is_upper, bool is_unit)
{
    return (is_upper ? PART_ABOVE : PART_BELOW) | (is_unit ? PART_UNIT : PART_DIAGONAL);
}

static Status load(System *system, Matrix into, bool in_full)
{
    (void)in_full;
    return task_load(system->task, into);
}

/* Naming the wrong triangle leaves only the diagonal, and a solution that passes its check. */
static Status heed_other_triangle(System *system, Source *whole)
{
    Task *task = system->task;
    const Matrix A = system->A;
    const int outside = PART_ALL ^ system->factors.triangle;
    if (A.rows == 1 || system->sizes.balanced_norm > 1 + 8 * type_epsilon(task->type))
        return STATUS_OK;
    TRY(source_load(task->cx, whole, task->settings->transpose, A));
    matrix_norms(task->cx, A, matrix_mask(A, outside, 0, 0), FOR_ROWS, NULL, system->norms);
    if (largest_of(system->norms.largest, A.rows) > 0)
        notes_add(
            task->cx->warnings,
            "the triangle of %s that --triangular names holds only a diagonal, and the other one, which "
            "was left out, holds more",
            whole->info.name);
    return system_load_scaled(system, A);
}

static Status equilibrate(System *system)
{
    Task *task = system->task;
    const Settings *settings = task->settings;
    const bool is_upper = settings->triangular == TRIANGLE_UPPER;
    Source *whole = task->sources[0];
    Source *triangle = task_adopt_source(
        task, source_triangle(task->cx->fault, whole, part_of(is_upper, settings->unit_diagonal)));
    TRY(agree(task->cx));
    task->sources[0] = triangle;
    system->factors.triangle = part_of(is_upper != settings->transpose, false);
    TRY(equilibrate_general(system, SCALE_EACH));
    return heed_other_triangle(system, whole);
}

static double workspace_bytes(Context *cx, Matrix A)
{
    (void)cx;
    (void)A;
    return 0;
}

static Status factor(Context *cx, Factors *factors)
{
    matrix_diagonal(cx, factors->matrix, factors->pivots.candidates);
    return agree(cx);
}

static PLUQ triangles(const Factors *factors)
{
    return (PLUQ){.lower = triangular_of(factors->matrix, factors->triangle)};
}

static void determinant(System *system)
{
    determinant_from_pivots(system, system->factors.pivots.candidates, 1, 1);
}

/* Scales change no bit of a substitution, but they decide whether A seems singular. */
static Status try_other_scalings(System *system, Status status)
{
    const Scaling *scaling = &system->scaling;
    if (status != STATUS_NO_RESULT || system->diagnostics.det_sign == 0 || !scaling->is_applied ||
        scaling->choice + 1 >= scaling->count)
        return status;
    system->task->attempt->variant.number += 2; /* there is no other pivot search */
    return task_retry(system->task);
}

const Factorization triangular_method = {.load = load,
                                         .equilibrate = equilibrate,
                                         .workspace_bytes = workspace_bytes,
                                         .factor = factor,
                                         .triangles = triangles,
                                         .determinant = determinant,
                                         .review = try_other_scalings};
