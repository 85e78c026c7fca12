/* Arnoldi's errors are relative to the largest entries of A and of the vector, which can swamp the eigenvalue
 * of a badly scaled or triangular matrix. D^-1 A D has the same eigenvalues, and with D near the moduli of
 * the eigenvector this one is about as well conditioned as any scaling makes it. */
#include "linalg/eigen/eigen.h"
#include "matrix/vectors.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { ATTEMPTS = 6, GAIN = 4 /* by which an attempt must lessen the error to be worth another */ };

typedef struct {
    EigenProblem problem;
    Eigenpair trial;
    double *grades;
    Norms norms;
} Regrading;

/* |A| |v| + |lambda| |v| is like |v|, but is not small where an entry of v merely cancels. */
static void choose_grades(Regrading *regrading)
{
    EigenProblem *problem = &regrading->problem;
    const Index order = problem->A.rows;
    const ScalarType type = type_complex(matrix_type(problem->A));
    double *grades = regrading->grades, *inverses = regrading->norms.largest;
    for (Index i = 0; i < order; i++)
        grades[i] = cabs(regrading->trial.vector[i]);
    matrix_norms(problem->cx, problem->A, MASK_ALL, FOR_ROWS, grades, regrading->norms);
    for (Index i = 0; i < order; i++)
        grades[i] = regrading->norms.sums[i] + cabs(regrading->trial.value) * grades[i] + DBL_MIN;
    const double largest = largest_of(grades, order), least = sqrt(type_is_double(type) ? DBL_MIN : FLT_MIN);
    for (Index i = 0; i < order; i++) {
        grades[i] = ldexp(1, ilogb(fmax(grades[i] / largest, least)));
        inverses[i] = 1 / grades[i];
    }
    problem->grades = weights_upload(problem->cx, "grades", type, LAYOUT_WHOLE, grades, order);
    problem->inverse_grades =
        weights_upload(problem->cx, "inverse grades", type, LAYOUT_WHOLE, inverses, order);
}

/* Makes the trial a pair of A itself. Its residual grows where the vector is small on the largest grades. */
static void ungrade(Regrading *regrading)
{
    Eigenpair *trial = &regrading->trial;
    const Index order = regrading->problem.A.rows;
    double length = 0, spread = 0;
    for (Index i = 0; i < order; i++) {
        trial->vector[i] *= regrading->grades[i];
        length = hypot(length, cabs(trial->vector[i]));
        spread = hypot(spread, regrading->grades[i]);
    }
    for (Index i = 0; i < order; i++)
        trial->vector[i] /= length;
    trial->slack *= spread / sqrt((double)order) / length;
}

static Status try_grades(Regrading *regrading, Eigenpair *best)
{
    Eigenpair *trial = &regrading->trial;
    const size_t bytes = (size_t)regrading->problem.A.rows * sizeof *best->vector;
    const double allowed_slack = 2 * best->slack;
    memcpy(trial->vector, best->vector, bytes);
    trial->value = best->value;
    for (int attempt = 0; attempt < ATTEMPTS && eigen_is_sensitive(&regrading->problem, best); attempt++) {
        choose_grades(regrading);
        *trial = (Eigenpair){.iterations = best->iterations, .vector = trial->vector};
        TRY(eigen_by_arnoldi(&regrading->problem, trial));
        best->iterations = trial->iterations;
        if (!trial->converged)
            break;
        ungrade(regrading);
        const bool has_digits = best->error < 1e-3 * cabs(best->value),
                   gains = GAIN * trial->error < best->error;
        if (trial->error < GAIN * GAIN * best->error)
            best->scatter = trial->scatter = cabs(trial->value - best->value);
        if (trial->error < best->error && trial->slack <= allowed_slack) {
            Scalar *vector = memcpy(best->vector, trial->vector, bytes);
            *best = *trial;
            best->vector = vector;
        }
        if (has_digits && !gains)
            break;
    }
    return STATUS_OK;
}

Status eigen_regrade(const EigenProblem *problem, Eigenpair *pair)
{
    if (!eigen_is_sensitive(problem, pair))
        return STATUS_OK;
    const Index order = problem->A.rows;
    Scalar *vector = allocate(problem->cx->fault, order, sizeof *vector);
    double *reals = allocate(problem->cx->fault, 3 * order, sizeof *reals);
    Status status = agree(problem->cx);
    if (status == STATUS_OK && vector && reals)
        status = try_grades(
            &(Regrading){*problem, {.vector = vector}, reals, {reals + order, reals + 2 * order}}, pair);
    free(reals);
    free(vector);
    return status;
}
