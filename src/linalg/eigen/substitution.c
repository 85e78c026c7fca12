/* The eigenvalues of a matrix that is triangular, in some order of its rows and columns, are its diagonal
 * entries. No iteration finds them reliably: one rounding error in the zero triangle can move them far. */
#include "linalg/eigen/eigen.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const EigenProblem *problem;
    Index order, depth;
    Index *levels; /* a row refers only to itself and to lower levels; the lowest is 1 */
    double *is_open;
    Norms below, above;
    Scalar *diagonal, *product;
} Substitution;

/* Leaves the depth at 0 if some rows refer to each other. */
static Status find_levels(Substitution *substitution)
{
    Context *cx = substitution->problem->cx;
    const Matrix A = substitution->problem->A;
    for (Index i = 0; i < A.rows; i++)
        substitution->is_open[i] = 1;
    for (Index level = 1, placed = 0; placed < A.rows; level++) {
        matrix_norms(cx, A, matrix_mask(A, PART_BELOW, 0, 0), FOR_ROWS, substitution->is_open,
                     substitution->below);
        matrix_norms(cx, A, matrix_mask(A, PART_ABOVE, 0, 0), FOR_ROWS, substitution->is_open,
                     substitution->above);
        TRY(context_step(cx, "eigen", (double)placed, (double)A.rows));
        const Index placed_before = placed;
        for (Index i = 0; i < A.rows; i++)
            if (!substitution->levels[i] && substitution->below.sums[i] + substitution->above.sums[i] == 0) {
                substitution->levels[i] = level;
                substitution->is_open[i] = 0;
                placed++;
            }
        substitution->depth = placed > placed_before ? level : 0;
        if (!substitution->depth)
            break;
    }
    return STATUS_OK;
}

/* Of equal entries the one on the highest level, so that the substitution never divides by zero. */
static Index choose_row(const Substitution *substitution)
{
    const Scalar *diagonal = substitution->diagonal;
    Index best =
        eigen_choose(diagonal, substitution->order, 1, type_epsilon(matrix_type(substitution->problem->A)));
    for (Index i = 0; i < substitution->order; i++)
        if (diagonal[i] == diagonal[best] && substitution->levels[i] > substitution->levels[best])
            best = i;
    return best;
}

/* The vector can grow exponentially from level to level, so it is shrunk to keep its largest entry at 1. */
static void solve_level(const Substitution *substitution, Index level, Eigenpair *pair)
{
    double shrink = 1;
    for (Index i = 0; i < substitution->order; i++)
        if (substitution->levels[i] == level)
            shrink =
                fmin(shrink, cabs(pair->value - substitution->diagonal[i]) / cabs(substitution->product[i]));
    for (Index i = 0; i < substitution->order; i++)
        pair->vector[i] = substitution->levels[i] == level
                              ? shrink * substitution->product[i] / (pair->value - substitution->diagonal[i])
                              : shrink * pair->vector[i];
}

static Status substitute(const Substitution *substitution, Eigenpair *pair)
{
    const EigenProblem *problem = substitution->problem;
    Context *cx = problem->cx;
    const Index order = substitution->order;
    matrix_diagonal(cx, problem->A, substitution->diagonal);
    TRY(agree(cx));
    const Index row = choose_row(substitution);
    *pair = (Eigenpair){.converged = true,
                        .iterations = pair->iterations,
                        .value = substitution->diagonal[row],
                        .vector = pair->vector};
    memset(pair->vector, 0, (size_t)order * sizeof *pair->vector);
    pair->vector[row] = 1;
    const View x = lane_scratch(cx->bulk, "vector", matrix_type(problem->A), 1, order);
    const View y = lane_scratch(cx->bulk, "its product", matrix_type(problem->A), 1, order);
    for (Index level = substitution->levels[row] + 1; level <= substitution->depth; level++) {
        values_upload(cx, pair->vector, x);
        eigen_product(cx, problem->A, 1, x, y);
        values_download(cx, y, substitution->product);
        TRY(eigen_step(problem, pair, substitution->product, (size_t)order * sizeof(Scalar)));
        solve_level(substitution, level, pair);
    }
    return STATUS_OK;
}

Status eigen_by_substitution(const EigenProblem *problem, Eigenpair *pair, bool *is_triangular)
{
    Fault *fault = problem->cx->fault;
    const Index order = problem->A.rows;
    Index *levels = allocate(fault, order, sizeof *levels);
    double *reals = allocate(fault, 5 * order, sizeof *reals);
    Scalar *scalars = allocate(fault, 2 * order, sizeof *scalars);
    Status status = agree(problem->cx);
    if (status == STATUS_OK && levels && reals && scalars) {
        Substitution substitution = {problem,
                                     order,
                                     .levels = levels,
                                     .is_open = reals,
                                     .below = {reals + order, reals + 2 * order},
                                     .above = {reals + 3 * order, reals + 4 * order},
                                     .diagonal = scalars,
                                     .product = scalars + order};
        status = find_levels(&substitution);
        *is_triangular = status == STATUS_OK && substitution.depth > 0;
        if (*is_triangular)
            status = substitute(&substitution, pair);
    }
    free(scalars);
    free(reals);
    free(levels);
    return status;
}
