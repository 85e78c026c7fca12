/* A[permutation] = L U as a Factorization. */
#include "ops/linear_systems/diagnostics.h"
#include "ops/linear_systems/retries.h"
#include "ops/linear_systems/scaling.h"

#include <string.h>

static Status load(System *system, Matrix into, bool in_full)
{
    (void)in_full;
    return task_load(system->task, into);
}

static Status equilibrate(System *system)
{
    return equilibrate_general(system, SCALE_EACH);
}

static double workspace_bytes(Context *cx, Matrix A)
{
    return elimination_bytes(cx, A, false);
}

static Status factor(Context *cx, Factors *factors)
{
    return eliminate(cx, as_factored(factors, factors->matrix), NO_THRESHOLD, &factors->pivots);
}

static PLUQ triangles(const Factors *factors)
{
    const PLUQ F = pluq_of_elimination(as_factored(factors, factors->matrix), factors->pivots.permutation);
    return factors->is_transposed ? pluq_transposed(F) : F;
}

static bool is_odd(const Index *permutation, Index count, double *seen)
{
    bool odd = false;
    memset(seen, 0, (size_t)count * sizeof *seen);
    for (Index start = 0; start < count; start++)
        for (Index i = permutation[start]; seen[i] == 0; i = permutation[i]) {
            seen[i] = 1;
            odd ^= i != start;
        }
    return odd;
}

static void determinant(System *system)
{
    const Pivots *pivots = &system->factors.pivots;
    determinant_from_pivots(system, pivots->candidates, 1,
                            is_odd(pivots->permutation, system->A.rows, system->norms.sums) ? -1 : 1);
}

/* With scales R and C, and R in the pivots' order, the scaled factors are R L R^-1 and R U C. */
static void rescale(System *system, bool to_scaled)
{
    Context *cx = system->task->cx;
    const Matrix LU = system->factors.matrix;
    const Scaling *scaling = &system->scaling;
    double *rows = system->norms.largest, *inverse_rows = system->norms.sums;
    for (Index i = 0; i < index_max(LU.rows, LU.columns); i++) {
        const double scale = i < LU.rows ? scaling->rows.by[system->factors.pivots.permutation[i]] : 1;
        rows[i] = to_scaled ? scale : 1 / scale;
        inverse_rows[i] = 1 / rows[i];
    }
    matrix_scale(cx, LU, PART_BELOW, rows, inverse_rows);
    matrix_scale(cx, LU, PART_UPPER, rows, to_scaled ? scaling->columns.by : scaling->columns.back);
}

static Dataset dataset(const Factors *factors)
{
    return (Dataset){.name = "/LU", .dimensions = 2, .matrix = &factors->matrix};
}

static Status invert_by_gauss_jordan(Context *cx, Factors *factors)
{
    return invert(cx, as_factored(factors, factors->matrix), &factors->pivots);
}

const Factorization lu_method = {.operation = "lu",
                                 .exchanges = true,
                                 .operations = 2.0 / 3,
                                 .stored_share = 1,
                                 .load = load,
                                 .equilibrate = equilibrate,
                                 .workspace_bytes = workspace_bytes,
                                 .factor = factor,
                                 .triangles = triangles,
                                 .determinant = determinant,
                                 .rescale = rescale,
                                 .dataset = dataset,
                                 .invert = invert_by_gauss_jordan,
                                 .review = retry_other_variants};

static Status equilibrate_as_a_whole(System *system)
{
    return equilibrate_general(system, SCALE_ALIKE);
}

static double echelon_bytes(Context *cx, Matrix A)
{
    return elimination_bytes(cx, A, true);
}

const Factorization echelon_method = {.exchanges = true,
                                      .decides_rank = true,
                                      .stored_share = 1,
                                      .load = load,
                                      .equilibrate = equilibrate_as_a_whole,
                                      .workspace_bytes = echelon_bytes};
