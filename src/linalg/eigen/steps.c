/* What the searches for an eigenpair share. */
#include "linalg/eigen/eigen.h"
#include "local/power.h"
#include "matrix/gather.h"
#include "matrix/vectors.h"

void eigen_product(Context *cx, Matrix A, double scale, View x, View y)
{
    const bool is_whole = A.layout.ranks == 1;
    const View mine = is_whole ? y : lane_scratch(cx->bulk, "my products", y.type, 1, A.local.rows);
    const Phase phase = lane_phase(cx->bulk, PHASE_UPDATE);
    local_power_product(cx->bulk, A.local, scale, x, mine);
    lane_phase(cx->bulk, phase);
    if (!is_whole)
        gather_vector(cx, mine, A.layout, y);
}

double eigen_product_flops(Matrix A)
{
    return 2 * type_operations(matrix_type(A)) * (double)A.rows * (double)A.columns;
}

/* A guess: digits come at a steady rate. */
static double share_done(const EigenProblem *problem, const Eigenpair *pair)
{
    const double goal = fmax(problem->tolerance, type_epsilon(matrix_type(problem->A)));
    const double of_digits = pair->error > 0 ? log(pair->error / cabs(pair->value)) / log(goal) : 0;
    return fmax(fmin(of_digits, 0.99), (double)pair->iterations / (double)problem->iteration_limit);
}

Status eigen_step(const EigenProblem *problem, Eigenpair *pair, void *findings, size_t bytes)
{
    comm_broadcast(problem->cx->comm, findings, bytes, 0);
    pair->iterations++;
    const double flops = eigen_product_flops(problem->A) * (double)pair->iterations;
    return context_step(problem->cx, "eigen", flops, flops / share_done(problem, pair));
}

Status eigen_take_vector(const EigenProblem *problem, Eigenpair *pair, View vector)
{
    values_download(problem->cx, vector, pair->vector);
    comm_broadcast(problem->cx->comm, pair->vector, (size_t)vector.columns * sizeof *pair->vector, 0);
    return agree(problem->cx);
}

bool eigen_is_sensitive(const EigenProblem *problem, const Eigenpair *pair)
{
    const double expected = fmax(problem->tolerance, pow(type_epsilon(matrix_type(problem->A)), 2.0 / 3));
    return !pair->has_bracket && pair->error > expected * cabs(pair->value);
}

Index eigen_choose(const Scalar *values, Index count, Index stride, double epsilon)
{
    Index best = 0;
    for (Index k = 1; k < count; k++)
        best = cabs(values[k * stride]) > cabs(values[best * stride]) ? k : best;
    const double margin = sqrt(epsilon) * cabs(values[best * stride]),
                 tie = cabs(values[best * stride]) - margin;
    for (Index k = 0; k < count; k++)
        if (cabs(values[k * stride]) >= tie && creal(values[k * stride]) > creal(values[best * stride]))
            best = k;
    const Scalar leader = values[best * stride];
    for (Index k = 0; k < count && cimag(leader) < -margin; k++) {
        const Scalar value = values[k * stride];
        if (cabs(value) >= tie && cimag(value) > 0 && creal(value) >= creal(leader) - margin)
            return k;
    }
    return best;
}
