/* Arnoldi's method with Krylov-Schur restarts, in complex arithmetic for every matrix. */
#include "base/random.h"
#include "linalg/spectra/solver.h"

#include <string.h>

enum {
    FIRST_SPAN = 48, /* of the basis; it doubles while there is no convergence */
    RESTARTS_PER_SPAN = 8,
    FIRST_LOOK = 12,
    RIVALS = 6,         /* the leading Ritz values that must be shown not to win */
    TOLERANCE_SHARE = 4 /* a search aims this far under the tolerance, so that two agree within it */
};

/* Any fixed or real vector is orthogonal to the answer, or makes moduli seem to tie, for some common matrix.
 */
static void start(Solver *solver, const Scalar *given)
{
    const Index order = solver->op->order;
    const uint64_t seed = solver->options.seed, first = (uint64_t)(2 * order * solver->draws++);
    Scalar *vector = solver->scalars[0];
    for (Index i = 0; i < order; i++) {
        const Scalar drawn = CMPLX(2 * random_fraction(seed, first + 2 * (uint64_t)i) - 1,
                                   2 * random_fraction(seed, first + 2 * (uint64_t)i + 1) - 1);
        vector[i] = !solver->block.has_row[i] ? 0 : given ? given[i] : drawn;
    }
    normalize(vector, order);
    krylov_start(&solver->krylov, 0, vector);
}

/* A matrix that stretches every vector alike has eigenvalues of one modulus. An eigenvalue that stood out
 * would change a length by about an N-th of its lead. */
static bool keeps_lengths(const Solver *solver)
{
    const Krylov *krylov = &solver->krylov;
    const double spread = fmin(32 * solver->epsilon, 8 * sqrt(solver->epsilon) / (double)solver->block.order);
    return krylov->size >= FIRST_LOOK && krylov->size < solver->block.order &&
           krylov->longest - krylov->shortest <= spread * krylov->longest;
}

/* Where all moduli tie, the real part decides. The Perron root leads by its real part too, and stands out
 * more that way where the matrix is periodic. */
static double standing(const Solver *solver, Search search, Index k)
{
    const Scalar value = solver->schur.values[k];
    return search.target                                     ? -cabs(value - *search.target)
           : solver->is_nonnegative || keeps_lengths(solver) ? creal(value)
                                                             : cabs(value);
}

/* Puts the first `count` Ritz values in order of standing, but the winner first. */
static void sort(Solver *solver, Search search, Index count)
{
    Fault *fault = solver->cx->fault;
    const Schur schur = solver->schur;
    const bool is_by_modulus = !search.target && !solver->is_nonnegative && !keeps_lengths(solver);
    for (Index place = 0; place < count; place++) {
        Index best = place;
        for (Index k = place + 1; k < schur.order; k++)
            best = standing(solver, search, k) > standing(solver, search, best) ? k : best;
        if (place == 0 && is_by_modulus)
            best = choose_dominant(schur.values, schur.order, solver->epsilon);
        schur_move(fault, schur, best, place);
    }
    if (!search.target && !is_by_modulus && !solver->is_nonnegative && count > 1)
        schur_move(fault, schur, choose_dominant(schur.values, 2, solver->epsilon), 0);
}

/* Whether a Ritz value that is still moving might yet tie with the winner, or pass it. */
static bool has_open_rival(const Solver *solver, Search search, const double *residuals, Index count)
{
    const double modulus = cabs(solver->schur.values[0]), margin = sqrt(solver->epsilon) * modulus;
    const double settled =
        fmax(fmax(margin, solver->options.tolerance * modulus), solver->epsilon * solver->krylov.longest);
    for (Index k = 1; k < count && !search.target; k++)
        if (residuals[k] > settled &&
            standing(solver, search, k) + residuals[k] >= standing(solver, search, 0) - margin)
            return true;
    return false;
}

static RitzPair assess(Solver *solver, Search search, Index sorted)
{
    Fault *fault = solver->cx->fault;
    const Krylov *krylov = &solver->krylov;
    const Index size = krylov->size, rivals = index_min(size, RIVALS);
    for (Index j = 0; j < size; j++)
        memcpy(solver->schur.T + j * size, krylov_entry(krylov, 0, j), (size_t)size * sizeof(Scalar));
    schur_factor(fault, solver->schur);
    if (faulted(fault))
        return (RitzPair){0};
    sort(solver, search, index_max(sorted, rivals));
    double residuals[RIVALS] = {0};
    schur_last_entries(fault, solver->schur, rivals, residuals);
    for (Index k = 0; k < rivals; k++)
        residuals[k] *= cabs(*krylov_entry(krylov, size, size - 1));

    const Condition condition = schur_first_condition(fault, solver->schur);
    const double roundoff = solver->epsilon * krylov->longest, residual = fmax(residuals[0], roundoff);
    RitzPair pair = {.is_complete = size == solver->block.order,
                     .value = solver->schur.values[0],
                     .residual = residual,
                     .error = condition.value * residual,
                     .vector_error = fmin(condition.vector * residual, 1)};
    const double allowed = solver->options.tolerance * cabs(pair.value) / TOLERANCE_SHARE;
    pair.converged = (residuals[0] <= roundoff || pair.error <= allowed) &&
                     !has_open_rival(solver, search, residuals, rivals);
    return pair;
}

/* Rank 0 solves the projected problem for all. */
static Status look(Solver *solver, Search search, Index kept, RitzPair *pair)
{
    Comm *comm = solver->cx->comm;
    const Index size = solver->schur.order = solver->krylov.size;
    RitzPair found = comm_rank(comm) == 0 ? assess(solver, search, kept) : (RitzPair){0};
    TRY(agree(solver->cx));
    comm_broadcast(comm, &found, sizeof found, 0);
    comm_broadcast(comm, solver->schur.T, (size_t)(size * kept) * sizeof(Scalar), 0);
    comm_broadcast(comm, solver->schur.Q, (size_t)(size * index_max(kept, 1)) * sizeof(Scalar), 0);
    found.vector = pair->vector;
    *pair = found;
    /* Digits come at a steady rate, and a second search takes as long as the first. */
    const double goal = fmax(solver->options.tolerance, solver->epsilon);
    solver->share_done =
        fmax(solver->share_done, fmin(log(pair->error / cabs(pair->value)) / log(goal), 1) / 2);
    return STATUS_OK;
}

Status eigen_by_arnoldi(Solver *solver, Search search, RitzPair *pair)
{
    Krylov *krylov = &solver->krylov;
    const Index began = solver->iterations, deadline = solver_deadline(solver);
    const Index widest = index_min(krylov->capacity, solver->block.order);
    Index span = index_min(FIRST_SPAN, widest), restarts = 0;
    start(solver, search.start);
    pair->converged = false;
    while (!pair->converged && solver->iterations < deadline) {
        TRY(solver_extend(solver, search.direction));
        const Index size = krylov->size;
        const bool is_last = *krylov_entry(krylov, size, size - 1) == 0 || solver->iterations == deadline;
        if (!is_last && size < span && (restarts > 0 || size % FIRST_LOOK != 0))
            continue;
        /* Once restarts have cost half as much as spanning the whole space would, that is the surer way. */
        const bool spans_all = widest == solver->block.order && 2 * (solver->iterations - began) >= widest;
        const bool grows =
            size == span && span < widest && (spans_all || (restarts + 1) % RESTARTS_PER_SPAN == 0);
        const Index kept =
            size == span && !grows && !is_last ? index_min(size / 2, krylov->workspace.spare.rows) : 0;
        TRY(look(solver, search, kept, pair));
        restarts += size == span;
        if (grows)
            span = spans_all && 3 * span >= widest ? widest : index_min(2 * span, widest);
        else if (kept > 0 && !pair->converged)
            krylov_restart(krylov, solver->schur.T, solver->schur.Q, kept);
    }
    if (pair->converged) {
        krylov_combine(krylov, solver->schur.Q, pair->vector);
        normalize(pair->vector, solver->op->order);
    }
    return agree(solver->cx);
}
