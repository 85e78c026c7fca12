#include "ops/spectra/eigenproblem.h"

#include "linalg/spectra/pencil.h"
#include "linalg/spectra/standard_form.h"
#include "ops/spectra/hermitian_operand.h"

#include <float.h>

void eigenproblem_close(Eigenproblem *problem)
{
    matrix_destroy(&problem->A);
    matrix_destroy(&problem->V);
    matrix_destroy(&problem->metric.U);
}

static Status refuse_overflow(Task *task)
{
    return fault_set(task->cx->fault, STATUS_NO_RESULT,
                     "an eigenvalue is too large for %s; make the matrix smaller with --scale",
                     type_name(task->type));
}

/* By the norms of its rows, which are in the problem. */
static int bring_into_range(const Eigenproblem *problem, Matrix A)
{
    const int exponent = exponent_into_range(largest_of(problem->norms.largest, A.rows), matrix_type(A));
    matrix_scale_by_power(problem->task->cx, A, exponent);
    return exponent;
}

static double spread_of(const double *sizes, Index count)
{
    double least = INFINITY;
    for (Index i = 0; i < count; i++)
        least = sizes[i] > 0 && sizes[i] < least ? sizes[i] : least;
    return largest_of(sizes, count) / least;
}

/* Where B's scales might take A's largest entry near underflow, A is first made larger, as far as nothing can
 * overflow. Returns the exponent of that. */
static int lift_for_scales(const Eigenproblem *problem, Matrix A)
{
    const double largest = largest_of(problem->norms.largest, A.rows);
    if (largest == 0 || !isfinite(largest))
        return 0;
    const int size = ilogb(largest), limit = (type_is_double(matrix_type(A)) ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    const int least = size - 2 * ilogb(largest_of(problem->metric.inverse_scales, A.rows));
    const int most = size + 2 * ilogb(fmax(largest_of(problem->metric.scales, A.rows), 1));
    const int exponent = (int)index_max(index_min(-limit / 2 - least, limit - most), 0);
    matrix_scale_by_power(problem->task->cx, A, exponent);
    return exponent;
}

Status eigenproblem_load_A(Eigenproblem *problem, Matrix into)
{
    Task *task = problem->task;
    TRY(task_load_hermitian(task, 0, into, problem->norms));
    int lift = 0;
    if (is_generalized(problem)) {
        lift = lift_for_scales(problem, into);
        /* The entries then have the eigenvalues' size, so they overflow only if those do. */
        matrix_scale(task->cx, into, PART_ALL, problem->metric.scales, problem->metric.scales);
        matrix_norms(task->cx, into, MASK_ALL, FOR_ROWS, NULL, problem->norms);
        TRY(agree(task->cx));
        if (!isfinite(largest_of(problem->norms.largest, into.rows)))
            return refuse_overflow(task);
    }
    problem->row_spread = spread_of(problem->norms.largest, into.rows);
    problem->exponent = lift + bring_into_range(problem, into);
    return agree(task->cx);
}

static Status create(Task *task, Matrix *matrix)
{
    *matrix = matrix_create(task->cx, task->type, task->rows, task->rows, task->plan.block);
    return agree(task->cx);
}

Status eigenproblem_load(void *state)
{
    Eigenproblem *problem = state;
    eigenproblem_close(problem);
    if (is_generalized(problem)) {
        TRY(create(problem->task, &problem->metric.U));
        TRY(metric_load(&problem->metric, problem->metric.U, problem->norms));
    }
    TRY(create(problem->task, &problem->A));
    TRY(eigenproblem_load_A(problem, problem->A));
    return is_generalized(problem) ? STATUS_OK : eigh_probes_take(&problem->probes, problem->A);
}

static Status reduce(Eigenproblem *problem)
{
    Context *cx = problem->task->cx;
    TRY(metric_factor(&problem->metric));
    if (problem->damage == DAMAGE_FACTOR)
        matrix_damage(cx, problem->metric.U);
    TRY(metric_reduce(&problem->metric, &problem->A, problem->damage));
    matrix_norms(cx, problem->A, MASK_ALL, FOR_ROWS, NULL, problem->norms);
    problem->reduced_exponent = bring_into_range(problem, problem->A);
    return eigh_probes_take(&problem->probes, problem->A);
}

static Status transform_back(Eigenproblem *problem)
{
    matrix_destroy(&problem->A);
    return pencil_transform_back(problem->task->cx, problem->metric.U, &problem->V);
}

/* Integer products suit orthogonal factors, but a triangle only if its entries are of like size. */
static Status natively(Status (*step)(Eigenproblem *), Eigenproblem *problem)
{
    Products *products = &problem->task->cx->products;
    const Arithmetic planned = products->arithmetic;
    products->arithmetic = ARITHMETIC_NATIVE;
    const Status status = step(problem);
    products->arithmetic = planned;
    return status;
}

static Status diagonalize(Eigenproblem *problem)
{
    Context *cx = problem->task->cx;
    const EighProbes *probes = &problem->probes;
    if (problem->damage == DAMAGE_MATRIX)
        matrix_damage(cx, problem->A);
    if (!problem->forms_vectors)
        return eigh_find_values(probes, problem->A, problem->values);
    return hermitian_eigenpairs_carrying(cx, problem->A, probes->T, probes->carried,
                                         damaged_range(problem->damage, problem->wanted, probes->order),
                                         problem->values, &problem->V);
}

Status eigenproblem_solve(Eigenproblem *problem)
{
    Task *task = problem->task;
    if (is_generalized(problem))
        TRY(natively(reduce, problem));
    TRY(diagonalize(problem));
    if (problem->forms_vectors && is_generalized(problem))
        TRY(natively(transform_back, problem));
    if (problem->forms_vectors)
        TRY(matrix_fix_phases(task->cx, problem->V, NULL));
    damage_pairs(task->cx, problem->damage, problem->wanted, task->rows, problem->values, problem->V);
    return STATUS_OK;
}

Status eigenproblem_probe(Eigenproblem *problem, double *ratio)
{
    const Metric *metric = &problem->metric;
    double of_values = 0, of_pairs = 0, of_metric = 0;
    if (problem->probes.carried)
        TRY(eigh_values_ratio(&problem->probes, problem->values, &of_values));
    if (problem->forms_vectors)
        TRY(eigh_pairs_ratio(&problem->probes,
                             (Eigenpairs){problem->V, metric->U, problem->values, problem->wanted},
                             &of_pairs));
    if (is_generalized(problem)) {
        of_pairs /= sqrt(metric_condition(metric)); /* U V is no nearer to the standard problem's vectors */
        of_metric = metric_ratio(
            metric, ldexp(spectral_norm(problem->values, problem->task->rows), -problem->reduced_exponent));
    }
    *ratio = larger(of_values, larger(of_pairs, of_metric));
    return STATUS_OK;
}

Status eigenvalues_narrow(Task *task, double *values, Index count, Dataset *dataset)
{
    const ScalarType real = type_real(task->type);
    void *stored = task_array(task, count, type_size(real));
    TRY(agree(task->cx));
    *dataset = (Dataset){"/eigenvalues", 1, .values = stored, .type = real, .rows = count, .columns = 1};
    double largest = 0;
    for (Index j = 0; j < count; j++) {
        scalar_put(real, stored, j, values[j] + 0);
        values[j] = creal(scalar_get(real, stored, j));
        largest = larger(largest, fabs(values[j]));
    }
    return comm_any(task->cx->comm, !isfinite(largest)) ? refuse_overflow(task) : STATUS_OK;
}
