/* The dominant pair of one class of rows, and how far to trust it. A second search from another start finds
 * the same value unless rounding moves it, and the same vector unless there are several. */
#include "linalg/spectra/solver.h"

#include <string.h>

enum {
    GRADINGS = 6,
    GAIN = 4 /* by which new grades must lessen the error to be worth another try */
};

typedef struct {
    Solver *solver;
    RitzPair found, other;
    bool is_unconfirmed;
} Inquiry;

static bool is_sensitive(const Solver *solver, const RitzPair *pair)
{
    return eigen_is_sensitive(solver->op->type, solver->options.tolerance, pair->value, pair->error);
}

/* A real matrix's values come in conjugate pairs, of which the upper one counts. */
static Status search(Solver *solver, Search how, RitzPair *pair)
{
    TRY(eigen_by_arnoldi(solver, how, pair));
    if (!solver->is_real || cimag(pair->value) >= 0)
        return STATUS_OK;
    pair->value = conj(pair->value);
    for (Index i = 0; i < solver->op->order; i++)
        pair->vector[i] = conj(pair->vector[i]);
    return STATUS_OK;
}

/* The sine of the angle between two vectors of length 1. */
static double distance(const Scalar *a, const Scalar *b, Index count)
{
    Wide inner_product = 0;
    WideReal square = 0;
    for (Index i = 0; i < count; i++)
        inner_product += conj(a[i]) * b[i];
    for (Index i = 0; i < count; i++)
        square += wide_square(b[i] - inner_product * a[i]);
    return (double)sqrtl(square);
}

static Status search_again(Inquiry *inquiry)
{
    Solver *solver = inquiry->solver;
    RitzPair *found = &inquiry->found, *other = &inquiry->other;
    TRY(search(solver, (Search){FOR_ROWS, NULL, NULL}, other));
    if (other->converged && cabs(other->value - found->value) > 16 * (found->error + other->error)) {
        const Scalar values[] = {found->value, other->value};
        if (choose_dominant(values, 2, solver->epsilon) == 1) {
            const RitzPair loser = *found;
            *found = *other;
            *other = loser;
        }
        TRY(search(solver, (Search){FOR_ROWS, NULL, &found->value}, other));
    }
    inquiry->is_unconfirmed = !other->converged;
    if (other->converged) {
        found->error = fmax(found->error, cabs(other->value - found->value) / 2);
        found->vector_error =
            fmax(found->vector_error, distance(found->vector, other->vector, solver->op->order));
    }
    return STATUS_OK;
}

/* Arnoldi's estimate sees only the part of the left vector that lies in its basis. */
static Status search_left(Inquiry *inquiry)
{
    Solver *solver = inquiry->solver;
    RitzPair *found = &inquiry->found, *left = &inquiry->other;
    for (Index i = 0; i < solver->op->order; i++)
        left->vector[i] = conj(found->vector[i]);
    TRY(eigen_by_arnoldi(solver, (Search){FOR_COLUMNS, left->vector, &found->value}, left));
    Wide inner_product = 0;
    for (Index i = 0; left->converged && i < solver->op->order; i++)
        inner_product += left->vector[i] * found->vector[i];
    if (left->converged)
        found->error =
            fmax(found->error, found->residual / fmax((double)cabsl(inner_product), solver->epsilon));
    return STATUS_OK;
}

/* Adds weight times the logarithm of |B| |v| + |value| |v|, which is like |v| but is not small where an entry
 * of v merely cancels. FOR_COLUMNS it is the left vector's. */
static void add_envelope(Solver *solver, Direction direction, const RitzPair *pair, double weight,
                         double *logarithms)
{
    const Block *block = &solver->block;
    Operator *op = solver->op;
    for (Index i = 0; i < op->order; i++) {
        const WideReal grade =
            block->has_row[i] && direction == FOR_COLUMNS ? 1 / block->grades[i] : block->grades[i];
        solver->wide[i] = (cabs(pair->vector[i]) + solver->epsilon) * grade;
    }
    operator_sum_terms(op, direction, solver->wide, block->has_row);
    const WideReal modulus = ldexpl(cabs(pair->value), block->exponent);
    for (Index i = 0; i < op->order; i++)
        if (block->has_row[i])
            logarithms[i] += weight * (double)log2l(op->terms[i].size + modulus * creall(solver->wide[i]));
}

/* No grades make the value less sensitive than those that give both of its vectors the same moduli. */
static Status regrade(Inquiry *inquiry)
{
    Solver *solver = inquiry->solver;
    double *logarithms = memset(solver->reals[0], 0, (size_t)solver->op->order * sizeof *logarithms);
    add_envelope(solver, FOR_ROWS, &inquiry->found, 0.5, logarithms);
    add_envelope(solver, FOR_COLUMNS, &inquiry->other, -0.5, logarithms);
    return eigen_take_grades(solver, logarithms);
}

/* The pair is made real if that costs no residual. Perron's is real and non-negative in any case. */
static void make_real(const Solver *solver, RitzPair *pair)
{
    const Index order = solver->op->order;
    fix_phase(pair->vector, order);
    double imaginary = 0;
    for (Index i = 0; i < order; i++)
        imaginary = hypot(imaginary, cimag(pair->vector[i]));
    const double turn = fabs(cimag(pair->value));
    const double cost = solver->is_real ? turn * imaginary : turn + 2 * solver->block.norm * imaginary;
    if (!solver->is_nonnegative && cost > 16 * pair->residual * sqrt(1 - imaginary * imaginary))
        return;
    pair->value = creal(pair->value);
    for (Index i = 0; i < order; i++)
        pair->vector[i] = solver->is_nonnegative ? cabs(pair->vector[i]) : creal(pair->vector[i]);
}

/* As a pair of A. */
static void publish(Inquiry *inquiry, Eigenpair *pair)
{
    const Solver *solver = inquiry->solver;
    const Block *block = &solver->block;
    const WideReal unit = ldexpl(1, block->exponent);
    RitzPair found = inquiry->found;
    found.vector = memcpy(solver->scalars[0], found.vector, (size_t)solver->op->order * sizeof(Scalar));
    if (found.converged)
        make_real(solver, &found);
    *pair = (Eigenpair){.method = BY_ARNOLDI,
                        .converged = found.converged,
                        .value = found.value * unit,
                        .error = found.error * unit,
                        .vector_error = found.vector_error,
                        .is_unconfirmed = inquiry->is_unconfirmed,
                        .vector = pair->vector,
                        .grades = pair->grades,
                        .norm = block->norm * unit};
    for (Index i = 0; i < solver->op->order; i++) {
        pair->vector[i] = found.vector[i] * block->grades[i];
        pair->grades[i] = block->grades[i];
    }
}

/* A positive start has a part along Perron's vector, and keeps it positive where rounding cannot tell it from
 * others. */
static Status search_first(Inquiry *inquiry)
{
    Solver *solver = inquiry->solver;
    for (Index i = 0; i < solver->op->order; i++)
        inquiry->other.vector[i] = 1;
    return search(solver, (Search){FOR_ROWS, solver->is_nonnegative ? inquiry->other.vector : NULL, NULL},
                  &inquiry->found);
}

Status eigen_of_block(Solver *solver, Eigenpair *pair)
{
    Inquiry inquiry = {solver, {.vector = solver->scalars[1]}, {.vector = solver->scalars[2]}, false};
    const RitzPair *found = &inquiry.found;
    TRY(eigen_balance(solver));
    for (int grading = 0; grading < GRADINGS; grading++) {
        TRY(search_first(&inquiry));
        inquiry.is_unconfirmed = false;
        if (found->converged && !found->is_complete)
            TRY(search_again(&inquiry));
        const bool is_in_doubt = found->converged && is_sensitive(solver, found);
        if (is_in_doubt)
            TRY(search_left(&inquiry));
        const WideReal error = ldexpl(found->error, solver->block.exponent);
        const bool gains = grading == 0 || GAIN * error < pair->error || error > 1e-3 * cabsl(pair->value);
        if (grading == 0 || (found->converged && error < pair->error))
            publish(&inquiry, pair);
        if (!is_in_doubt || !gains || !inquiry.other.converged)
            break;
        TRY(regrade(&inquiry));
    }
    return STATUS_OK;
}
