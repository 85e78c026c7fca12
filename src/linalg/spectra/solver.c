#include "linalg/spectra/solver.h"

#include "matrix/vectors.h"

enum { SAFE_EXPONENT = 16 };

Index solver_deadline(const Solver *solver)
{
    const EigenOptions *options = &solver->options;
    return solver->iterations + index_min(options->search_limit, options->total_limit - solver->iterations);
}

Status solver_end_iteration(Solver *solver)
{
    const double order = (double)solver->op->order;
    const double flops = 2 * type_operations(solver->op->type) * order * order * (double)++solver->iterations;
    const double of_limit = (double)solver->iterations / (double)solver->options.total_limit;
    return context_step(solver->cx, "eigen", flops, flops / fmax(fmax(solver->share_done, 0.01), of_limit));
}

static void apply_transposed(Solver *solver, View x, View y)
{
    const Block *block = &solver->block;
    const WideReal unit = ldexpl(1, -block->exponent);
    Scalar *values = solver->scalars[0];
    values_download(solver->cx, x, values);
    for (Index i = 0; i < x.columns; i++)
        solver->wide[i] = block->has_row[i] ? values[i] / block->grades[i] : 0;
    operator_sum_terms(solver->op, FOR_COLUMNS, solver->wide, block->has_row);
    for (Index i = 0; i < x.columns; i++)
        values[i] = (Scalar)(solver->op->terms[i].sum * block->grades[i] * unit);
    values_upload(solver->cx, values, y);
}

Status solver_extend(Solver *solver, Direction direction)
{
    Krylov *krylov = &solver->krylov;
    const View last = krylov_vector(krylov, krylov->size), next = krylov_vector(krylov, krylov->size + 1);
    if (direction == FOR_ROWS)
        operator_apply(solver->op, 1, last, next);
    else
        apply_transposed(solver, last, next);
    krylov_extend(krylov, solver->block.order);
    return solver_end_iteration(solver);
}

void solver_enter_class(Solver *solver, const Graph *graph, Index k)
{
    solver->block.order = range_size(graph_class(graph, k));
    for (Index i = 0; i < solver->op->order; i++)
        solver->block.has_row[i] = graph->class_of[i] == k;
}

int safe_exponent(WideReal norm)
{
    const int exponent = norm > 0 ? ilogbl(norm) : 0;
    return -SAFE_EXPONENT <= exponent && exponent <= SAFE_EXPONENT ? 0 : exponent;
}

double normalize(Scalar *vector, Index count)
{
    WideReal square = 0;
    for (Index i = 0; i < count; i++)
        square += wide_square(vector[i]);
    const double length = (double)sqrtl(square);
    for (Index i = 0; length > 0 && i < count; i++)
        vector[i] /= length;
    return length;
}

void fix_phase(Scalar *vector, Index count)
{
    Index top = 0;
    for (Index i = 0; i < count; i++)
        top = wide_square(vector[i]) > wide_square(vector[top]) ? i : top;
    const Scalar turn = conj(vector[top]) / cabs(vector[top]);
    for (Index i = 0; i < count; i++)
        vector[i] *= turn;
}

Index choose_dominant(const Scalar *values, Index count, double epsilon)
{
    Index best = 0;
    for (Index k = 1; k < count; k++)
        best = cabs(values[k]) > cabs(values[best]) ? k : best;
    const double margin = sqrt(epsilon) * cabs(values[best]), tie = cabs(values[best]) - margin;
    for (Index k = 0; k < count; k++)
        if (cabs(values[k]) >= tie && creal(values[k]) > creal(values[best]))
            best = k;
    for (Index k = 0; k < count && cimag(values[best]) < -margin; k++)
        if (cabs(values[k]) >= tie && cimag(values[k]) > 0 &&
            creal(values[k]) >= creal(values[best]) - margin)
            return k;
    return best;
}

bool eigen_is_sensitive(ScalarType type, double tolerance, Wide value, WideReal error)
{
    return error > fmax(tolerance, pow(type_epsilon(type), 2.0 / 3)) * cabsl(value);
}

bool eigen_is_undetermined(ScalarType type, double tolerance, double vector_error)
{
    return vector_error > fmax(8 * sqrt(type_epsilon(type)), fmin(sqrt(tolerance), 0.1));
}
