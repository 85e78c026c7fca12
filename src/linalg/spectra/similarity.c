/* The similarity transformation A <- D^-1 A D, with D the row sums, drives all row sums of a non-negative
 * matrix to its eigenvalue. With x the product of the D's, the row sums are (A x)[i] / x[i]: so A is only
 * read, and by Collatz and Wielandt the least and the greatest of them enclose the eigenvalue.
 *
 * x starts as ones. A second x, from an uneven start, rides along as its imaginary part. */
#include "base/random.h"
#include "linalg/spectra/solver.h"
#include "matrix/vectors.h"

#include <float.h>

enum {
    SETTLED_GAP = 8, /* in unit roundoffs */
    PATIENCE = 16,   /* rounds in which the gap has to shrink by PROGRESS */
    PROGRESS = 4
};

typedef enum { COURSE_RUNNING, COURSE_CONVERGED, COURSE_STALLED } CourseState;

typedef struct {
    CourseState state;
    double gap, milestone;
} Course;

/* Sums that are zero, or so small that their terms may have underflowed, prove nothing. */
static bool is_trustworthy(Comparison sums, ScalarType type)
{
    const double epsilon = type_epsilon(type), tiny = type_is_double(type) ? DBL_MIN : FLT_MIN;
    return sums.smallest * epsilon * epsilon > tiny * fmax(sums.largest, 1);
}

static void follow(const Solver *solver, Index round, Comparison sums, Course *course)
{
    const double gap = sums.high - sums.low, roundoff = solver->epsilon * sums.low;
    const bool is_settled =
        gap + 2 * POWER_ROUNDING * solver->epsilon * sums.high <= solver->options.tolerance * sums.low ||
        gap <= SETTLED_GAP * roundoff || (gap >= course->gap && gap <= 2 * POWER_ROUNDING * roundoff);
    const bool is_slow = round % PATIENCE == 0 && gap * PROGRESS > course->milestone;
    if (!is_trustworthy(sums, solver->op->type) || (is_slow && !is_settled))
        course->state = COURSE_STALLED;
    else if (is_settled)
        course->state = COURSE_CONVERGED;
    course->milestone = round % PATIENCE == 0 ? gap : course->milestone;
    course->gap = gap;
}

static void take_bracket(const Solver *solver, Comparison sums, int exponent, Eigenpair *pair)
{
    pair->value = ldexpl(sums.quotient, exponent);
    pair->has_bracket = is_trustworthy(sums, solver->op->type);
    pair->bracket[0] = ldexpl(sums.low * (1 - POWER_ROUNDING * solver->epsilon), exponent);
    pair->bracket[1] = ldexpl(sums.high * (1 + POWER_ROUNDING * solver->epsilon), exponent);
}

static void download(Solver *solver, View y)
{
    values_download(solver->cx, y, solver->scalars[0]);
    comm_broadcast(solver->cx->comm, solver->scalars[0], (size_t)y.columns * sizeof(Scalar), 0);
}

/* Whether the second vector is a multiple of the first, as nearly as their gaps and the slowest rate allow.
 */
static bool starts_agree(const Solver *solver, const Eigenpair *pair)
{
    double low = INFINITY, high = 0;
    for (Index i = 0; i < solver->op->order; i++) {
        const double ratio = cimag(solver->scalars[0][i]) / (double)creall(pair->vector[i]);
        low = fmin(low, ratio);
        high = fmax(high, ratio);
    }
    const double gap = solver->options.tolerance + 2 * POWER_ROUNDING * solver->epsilon;
    return high - low <= fmin(2 * PATIENCE * gap, 0.1) * low;
}

static void start(Solver *solver, View x)
{
    for (Index i = 0; i < x.columns; i++) {
        const double draw = random_fraction(solver->options.seed, (uint64_t)i);
        solver->scalars[0][i] = CMPLX(1, exp2(-4 * draw - (double)i / (double)x.columns));
    }
    values_upload(solver->cx, solver->scalars[0], x);
}

Status eigen_by_similarity(Solver *solver, Eigenpair *pair, bool *is_determined)
{
    Operator *op = solver->op;
    const int exponent = safe_exponent(op->scan.largest);
    const Index deadline = solver_deadline(solver);
    Course first = {COURSE_RUNNING, INFINITY, INFINITY}, second = first;
    double scale = 1;
    if (op->scan.largest == 0) { /* the bracket is [0, 0] */
        pair->converged = pair->has_bracket = true;
        for (Index i = 0; i < op->order; i++)
            pair->vector[i] = 1;
        return solver_end_iteration(solver);
    }
    operator_grade(op, NULL, exponent);
    start(solver, krylov_vector(&solver->krylov, 0));
    for (Index round = 0; solver->iterations < deadline; round++) {
        const View x = krylov_vector(&solver->krylov, round % 2),
                   y = krylov_vector(&solver->krylov, 1 - round % 2);
        Comparison sums[2];
        operator_apply(op, scale, x, y);
        local_compare(&op->workspace, scale, x, y, sums);
        comm_broadcast(solver->cx->comm, sums, sizeof sums, 0);
        TRY(solver_end_iteration(solver));
        if (second.state == COURSE_RUNNING)
            follow(solver, round, sums[1], &second);
        if (first.state == COURSE_RUNNING) {
            follow(solver, round, sums[0], &first);
            take_bracket(solver, sums[0], exponent, pair);
            solver->share_done = fmin(
                log(first.gap / sums[0].high) / log(fmax(solver->options.tolerance, solver->epsilon)), 0.99);
        }
        if (first.state == COURSE_CONVERGED && (!pair->converged || second.state == COURSE_CONVERGED))
            download(solver, y);
        for (Index i = 0; first.state == COURSE_CONVERGED && !pair->converged && i < op->order; i++)
            pair->vector[i] = creal(solver->scalars[0][i]);
        pair->converged = first.state == COURSE_CONVERGED;
        if (first.state == COURSE_STALLED || (pair->converged && second.state != COURSE_RUNNING))
            break;
        scale = ldexp(1, -ilogb(sums[0].largest));
    }
    *is_determined = pair->converged && second.state == COURSE_CONVERGED && starts_agree(solver, pair);
    return agree(solver->cx);
}
