/* The similarity transformation A <- D^-1 A D, with D the row sums, drives all row sums of a non-negative
 * matrix to its eigenvalue. With x the product of the D's, the row sums are (A x)[i] / x[i]: so A is only
 * read, and by Collatz and Wielandt the least and the greatest of them enclose the eigenvalue. */
#include "linalg/eigen/eigen.h"
#include "local/entries.h"
#include "local/power.h"

#include <float.h>
#include <math.h>

enum {
    SETTLED_GAP = 8, /* in unit roundoffs */
    PATIENCE = 16,   /* rounds in which the gap has to shrink by PROGRESS */
    PROGRESS = 4
};

static void take_bracket(Eigenpair *pair, Comparison sums, double epsilon)
{
    pair->has_bracket = true;
    pair->bracket[0] = sums.low * (1 - POWER_ROUNDING * epsilon);
    pair->bracket[1] = sums.high * (1 + POWER_ROUNDING * epsilon);
    pair->value = sums.quotient;
    pair->error = pair->bracket[1] - pair->bracket[0];
}

/* Sums that are zero, or so small that their terms may have underflowed, prove nothing. */
static bool is_trustworthy(Comparison sums, ScalarType type)
{
    const double epsilon = type_epsilon(type), tiny = type_is_double(type) ? DBL_MIN : FLT_MIN;
    return sums.smallest * epsilon * epsilon > tiny * fmax(sums.largest, 1);
}

Status eigen_by_similarity(const EigenProblem *problem, Eigenpair *pair)
{
    Context *cx = problem->cx;
    const ScalarType type = type_real(matrix_type(problem->A));
    const double epsilon = type_epsilon(type);
    const View both = lane_scratch(cx->bulk, "scalings", type, 2, problem->A.rows);
    local_fill(cx->bulk, both, MASK_ALL, 1);
    double scale = 1, previous_gap = INFINITY, milestone = INFINITY;

    for (Index round = 0; pair->iterations < problem->iteration_limit; round++) {
        const View x = view_rows(both, range(round % 2, round % 2 + 1));
        const View y = view_rows(both, range(1 - round % 2, 2 - round % 2));
        eigen_product(cx, problem->A, scale, x, y);
        Comparison sums = local_compare(cx->bulk, scale, x, y);
        TRY(eigen_step(problem, pair, &sums, sizeof sums));

        const bool is_zero_matrix = round == 0 && sums.largest == 0;
        if (!is_zero_matrix && !is_trustworthy(sums, type)) {
            pair->value = sums.quotient;
            return STATUS_OK;
        }
        take_bracket(pair, sums, epsilon);
        const double gap = sums.high - sums.low, roundoff = epsilon * sums.low;
        pair->converged = pair->error <= problem->tolerance * sums.low || gap <= SETTLED_GAP * roundoff ||
                          (gap >= previous_gap && gap <= 2 * POWER_ROUNDING * roundoff);
        if (pair->converged)
            return eigen_take_vector(problem, pair, is_zero_matrix ? x : y);
        if (round % PATIENCE == 0 && gap * PROGRESS > milestone)
            return STATUS_OK;
        milestone = round % PATIENCE == 0 ? gap : milestone;
        previous_gap = gap;
        scale = ldexp(1, -ilogb(sums.largest));
    }
    return STATUS_OK;
}
