/* Choosing the method for the dominant pair, and measuring its residual. */
#include "linalg/spectra/solver.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

/* The similarity transformation has proved its value. Whether its vector is the only one, the classes say. */
static Status judge_vector(Solver *solver, Eigenpair *pair)
{
    const Index order = solver->op->order;
    Eigenpair other = {.vector = allocate(solver->cx->fault, order, sizeof(Wide)),
                       .grades = allocate(solver->cx->fault, order, sizeof(WideReal))};
    if (agree(solver->cx) == STATUS_OK && eigen_by_classes(solver, &other) == STATUS_OK) {
        pair->is_unconfirmed = !other.converged || other.is_unconfirmed;
        pair->is_multiple = other.is_multiple;
        WideReal inner_product = 0, square = 0, own_square = 0, rest = 0;
        for (Index i = 0; other.converged && i < order; i++) {
            inner_product += creall(pair->vector[i] * other.vector[i]);
            square += wide_square(other.vector[i]);
            own_square += wide_square(pair->vector[i]);
        }
        for (Index i = 0; other.converged && i < order; i++)
            rest += wide_square(pair->vector[i] - inner_product / square * other.vector[i]);
        if (other.converged)
            pair->vector_error = fmax(other.vector_error, (double)sqrtl(rest / own_square));
    }
    free(other.grades);
    free(other.vector);
    return agree(solver->cx);
}

static Status solve(Solver *solver, Eigenpair *pair)
{
    if (solver->is_nonnegative) {
        bool is_determined = false;
        TRY(eigen_by_similarity(solver, pair, &is_determined));
        if (pair->converged)
            return is_determined ? STATUS_OK : judge_vector(solver, pair);
        if (solver_deadline(solver) == solver->iterations)
            return STATUS_OK;
    }
    return eigen_by_classes(solver, pair);
}

Status eigen_find_dominant(Operator *op, KrylovWork workspace, EigenOptions options, Eigenpair *pair)
{
    Context *cx = op->cx;
    const Index order = op->order;
    Solver solver = {.cx = cx,
                     .op = op,
                     .options = options,
                     .epsilon = type_epsilon(op->type),
                     .is_real = !op->scan.has_imaginary,
                     .is_nonnegative = !op->scan.has_imaginary && !op->scan.has_negative,
                     .krylov = krylov_create(cx, workspace),
                     .block = {.has_row = allocate(cx->fault, order, sizeof(bool)),
                               .grades = allocate(cx->fault, order, sizeof(WideReal))},
                     .wide = allocate(cx->fault, order, sizeof(Wide))};
    const Index side = solver.krylov.capacity + 1;
    Scalar *scalars = allocate(cx->fault, 3 * order + 2 * side * (side + 1), sizeof *scalars);
    double *reals = allocate(cx->fault, 3 * order, sizeof *reals);
    *pair = (Eigenpair){.vector = pair->vector,
                        .grades = memset(pair->grades, 0, (size_t)order * sizeof(WideReal))};
    if (agree(cx) == STATUS_OK) {
        for (int at = 0; at < 3; at++) {
            solver.scalars[at] = scalars + at * order;
            solver.reals[at] = reals + at * order;
        }
        Scalar *small = scalars + 3 * order;
        solver.schur = (Schur){0, small, small + side * side, small + 2 * side * side};
        solve(&solver, pair);
    }
    pair->iterations = solver.iterations;
    free(reals);
    free(scalars);
    free(solver.wide);
    free(solver.block.grades);
    free(solver.block.has_row);
    krylov_destroy(&solver.krylov);
    return agree(cx);
}

typedef struct {
    WideReal residual, terms, vector; /* sums of squares */
} Squares;

static void add_row(Squares *squares, Wide residual, WideReal size, Wide entry, WideReal grade)
{
    squares->residual += wide_square(residual / grade);
    squares->terms += wide_square(size / grade);
    squares->vector += wide_square(entry / grade);
}

/* Neither part of the unit grows with the scaling of A's rows, as its norm does. */
static double ratio_of(Squares squares, double epsilon, double tolerance, const Eigenpair *pair)
{
    const WideReal unit = 4 * epsilon * fmaxl(sqrtl(squares.terms), pair->norm * sqrtl(squares.vector)) +
                          tolerance * cabsl(pair->value) * sqrtl(squares.vector) / 10;
    return squares.residual == 0 ? 0 : (double)(sqrtl(squares.residual) / unit);
}

Status eigen_measure_residual(Operator *op, double tolerance, const Eigenpair *pair, EigenResidual *residual)
{
    bool *wanted = allocate(op->cx->fault, op->order, sizeof *wanted);
    const Status status = agree(op->cx);
    if (status == STATUS_OK && wanted)
        operator_sum_terms(op, FOR_ROWS, pair->vector,
                           memset(wanted, true, (size_t)op->order * sizeof *wanted));
    free(wanted);
    TRY(agree(op->cx));
    Squares plain = {0}, balanced = {0};
    *residual = (EigenResidual){0};
    for (Index i = 0; i < op->order; i++) {
        const Wide entry = op->terms[i].sum - pair->value * pair->vector[i];
        residual->largest = fmaxl(residual->largest, cabsl(entry));
        add_row(&plain, entry, op->terms[i].size, pair->vector[i], 1);
        if (pair->grades[i] > 0)
            add_row(&balanced, entry, op->terms[i].size, pair->vector[i], pair->grades[i]);
    }
    const double epsilon = type_epsilon(op->type);
    residual->length = sqrtl(plain.residual);
    residual->ratio =
        larger(ratio_of(plain, epsilon, tolerance, pair), ratio_of(balanced, epsilon, tolerance, pair));
    return STATUS_OK;
}
