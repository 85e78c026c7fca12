/* A vector of the balanced block is accurate relative to its largest entries, but the grades may make its
 * smallest ones the largest of A's vector. So the rows that are not yet right to their own rounding error
 * drive a correction, which GMRES finds with errors relative to those rows alone. The same steps find the
 * entries in a class that only refers to the one that holds the value. */
#include "linalg/spectra/solver.h"

#include <string.h>

enum {
    /* Residuals in unit roundoffs. A row is corrected well before it counts as wrong, so that it stays right.
     */
    WRONG_ROW = 12,
    CORRECTED_ROW = 4,
    NEGLIGIBLE = 8,
    SETBACKS = 6, /* rounds in a row that may fail to halve the residual */
    FIRST_LOOK = 4
};

typedef struct {
    Solver *solver;
    bool holds_value;
    Eigenpair *pair;
    WideReal length, goal; /* of the residual that is to go, in the block's grades */
} Refinement;

/* What rounding and the tolerance explain in a row's residual. */
static WideReal allowance(const Refinement *refinement, Index i, int roundoffs)
{
    const Solver *solver = refinement->solver;
    const WideReal own = cabsl(refinement->pair->value * refinement->pair->vector[i]);
    return (roundoffs * solver->epsilon * (solver->op->terms[i].size + own) +
            solver->options.tolerance * own / 2) /
           solver->block.grades[i];
}

/* A residual that is negligible even if the largest grade should magnify it. */
static WideReal floor_of(const Refinement *refinement)
{
    const Solver *solver = refinement->solver;
    const Eigenpair *pair = refinement->pair;
    WideReal square = 0, top = 0;
    for (Index i = 0; i < solver->op->order; i++) {
        square += solver->block.has_row[i] ? wide_square(pair->vector[i]) : 0;
        top = fmaxl(top, solver->block.grades[i]);
    }
    return (NEGLIGIBLE * solver->epsilon * pair->norm + solver->options.tolerance * cabsl(pair->value) / 2) *
           sqrtl(square) / top;
}

/* Leaves it, with length 1, in the solver's first vector. Its length is 0 if the rows are right. */
static void find_residual(Refinement *refinement)
{
    Solver *solver = refinement->solver;
    const Block *block = &solver->block;
    const Eigenpair *pair = refinement->pair;
    const Index order = solver->op->order;
    Wide *residual = solver->wide;
    operator_sum_terms(solver->op, FOR_ROWS, pair->vector, block->has_row);
    WideReal worst = 0, wrong = 0, square = 0, strictest = INFINITY;
    for (Index i = 0; i < order; i++) {
        residual[i] = block->has_row[i]
                          ? (pair->value * pair->vector[i] - solver->op->terms[i].sum) / block->grades[i]
                          : 0;
        if (block->has_row[i] && cabsl(residual[i]) > allowance(refinement, i, WRONG_ROW)) {
            worst = fmaxl(worst, cabsl(residual[i]));
            wrong += wide_square(residual[i]);
            strictest = fminl(strictest, allowance(refinement, i, 1));
        }
    }
    for (Index i = 0; i < order; i++) {
        if (block->has_row[i] &&
            (cabsl(residual[i]) > worst || cabsl(residual[i]) <= allowance(refinement, i, CORRECTED_ROW)))
            residual[i] = 0;
        square += wide_square(residual[i]);
    }
    const WideReal floor = floor_of(refinement);
    refinement->length = sqrtl(wrong) > floor ? sqrtl(square) : 0;
    refinement->goal = fmaxl(floor / 4, strictest);
    for (Index i = 0; refinement->length > 0 && i < order; i++)
        solver->scalars[0][i] = (Scalar)(residual[i] / refinement->length);
}

/* The weights of the basis after its first `skipped` vectors that minimise |(B - shift) x - r|, for the
 * residual r that began it, and that minimum. Damping keeps x small along any other eigenvector. */
static double find_weights(Solver *solver, Index skipped, Scalar shift, double damping, Scalar *weights)
{
    const Index columns = solver->krylov.size - skipped, rows = 2 * columns + 1;
    Scalar *A = memset(solver->schur.T, 0, (size_t)(rows * columns) * sizeof *A);
    memset(weights, 0, (size_t)rows * sizeof *weights);
    weights[0] = 1;
    for (Index j = 0; j < columns; j++) {
        memcpy(A + j * rows, krylov_entry(&solver->krylov, skipped, skipped + j),
               (size_t)(j + 2) * sizeof *A);
        A[j * rows + j] -= shift;
        A[j * rows + columns + 1 + j] = damping;
    }
    double rest =
        comm_rank(solver->cx->comm) == 0 ? least_squares(solver->cx->fault, rows, columns, A, weights) : 0;
    comm_broadcast(solver->cx->comm, weights, (size_t)columns * sizeof *weights, 0);
    comm_broadcast(solver->cx->comm, &rest, sizeof rest, 0);
    return rest;
}

/* Starts the basis with the block's own vector, so that the correction is orthogonal to it (Jacobi and
 * Davidson). Returns that vector's length, and in `along` the residual's part along it. */
static WideReal deflate(Refinement *refinement, Scalar *along)
{
    Solver *solver = refinement->solver;
    const Block *block = &solver->block;
    const Index order = solver->op->order;
    Scalar *residual = solver->scalars[0], *own = solver->scalars[1];
    WideReal square = 0;
    for (Index i = 0; i < order; i++) {
        solver->wide[i] = block->has_row[i] ? refinement->pair->vector[i] / block->grades[i] : 0;
        square += wide_square(solver->wide[i]);
    }
    *along = 0;
    for (Index i = 0; i < order; i++) {
        own[i] = (Scalar)(solver->wide[i] / sqrtl(square));
        *along += conj(own[i]) * residual[i];
    }
    for (Index i = 0; i < order; i++)
        residual[i] -= *along * own[i];
    krylov_start(&solver->krylov, 0, own);
    return sqrtl(square);
}

static void add_correction(Refinement *refinement, const Scalar *correction, WideReal unit)
{
    const Solver *solver = refinement->solver;
    Eigenpair *pair = refinement->pair;
    const bool is_real = solver->is_real && cimagl(pair->value) == 0;
    for (Index i = 0; i < solver->op->order; i++) {
        const Wide entry = pair->vector[i] + correction[i] * unit * solver->block.grades[i];
        pair->vector[i] = solver->is_nonnegative ? fabsl(creall(entry)) : is_real ? creall(entry) : entry;
    }
}

static Status correct(Refinement *refinement, Index deadline)
{
    Solver *solver = refinement->solver;
    Krylov *krylov = &solver->krylov;
    Eigenpair *pair = refinement->pair;
    const WideReal unit = ldexpl(1, solver->block.exponent);
    const Index skipped = refinement->holds_value, widest = index_min(krylov->capacity, solver->block.order);
    const Scalar shift = (Scalar)(pair->value / unit);
    const double damping =
        solver->epsilon * (refinement->holds_value ? 16 : 0.125) * (solver->block.norm + cabs(shift));
    const double goal =
        fmax(fmin((double)(refinement->goal / refinement->length), 0.1), pow(solver->epsilon, 2.0 / 3));
    Scalar along = 0, *weights = solver->schur.values;
    const WideReal own_length = refinement->holds_value ? deflate(refinement, &along) : 0;
    const double across = normalize(solver->scalars[0], solver->op->order);
    krylov_start(krylov, skipped, solver->scalars[0]);
    weights[0] = 0;
    for (Index look = FIRST_LOOK;;) {
        TRY(solver_extend(solver, FOR_ROWS));
        const Index size = krylov->size;
        const bool is_last =
            size == widest || *krylov_entry(krylov, size, size - 1) == 0 || solver->iterations >= deadline;
        if (!is_last && size < look)
            continue;
        look += look / 2;
        const double rest = find_weights(solver, skipped, shift, damping, weights + skipped);
        TRY(agree(solver->cx));
        if (is_last || rest <= goal)
            break;
    }
    krylov_combine(krylov, weights, solver->scalars[0]);
    add_correction(refinement, solver->scalars[0], across * refinement->length / unit);
    if (refinement->holds_value) {
        Scalar change = -along;
        for (Index j = 1; j < krylov->size; j++)
            change += across * *krylov_entry(krylov, 0, j) * weights[j];
        pair->value += (cimagl(pair->value) == 0 && solver->is_real ? creal(change) : change) *
                       refinement->length / own_length;
    }
    return agree(solver->cx);
}

Status eigen_refine(Solver *solver, bool holds_value, Eigenpair *pair)
{
    Refinement refinement = {.solver = solver, .holds_value = holds_value, .pair = pair};
    const Index deadline = solver_deadline(solver);
    WideReal best = INFINITY;
    for (int setbacks = 0;;) {
        find_residual(&refinement);
        TRY(agree(solver->cx));
        if (refinement.length == 0)
            return STATUS_OK;
        setbacks = refinement.length < best / 2 ? 0 : setbacks + 1;
        best = setbacks == 0 ? refinement.length : best;
        if (setbacks > SETBACKS || solver->iterations >= deadline) {
            pair->is_unconfirmed = true;
            return STATUS_OK;
        }
        TRY(correct(&refinement, deadline));
    }
}
