#include "ops/spectra/eigenproblem.h"

#include "linalg/linear_systems/cholesky.h"
#include "linalg/spectra/pencil.h"
#include "linalg/spectra/standard_form.h"
#include "local/entrywise/phases.h"
#include "matrix/mirror.h"

/* Sets of probes, and the weights of a scaling. */
enum { VECTORS_AT_ONCE = 4 * THIN_VECTORS };

static Index vector_count(const Eigenproblem *problem)
{
    return problem->forms_vectors ? range_size(problem->wanted) : 0;
}

static Need measure(Context *cx, Plan plan, const void *state)
{
    const Eigenproblem *problem = state;
    const ScalarType type = problem->task->type;
    const Index n = problem->task->rows, k = vector_count(problem);
    const Matrix A = matrix_shape(cx, type, n, n, plan.block, false),
                 V = matrix_shape(cx, type, n, k, plan.block, true);
    const double size = (double)type_size(type), row = (double)matrix_padded_stride(type, n) * size;
    const double share = (double)A.local.rows * row, operands = is_generalized(problem) ? 2 : 1;
    /* V lies by columns, or by rows. */
    const double vectors =
        size * fmax((double)n * (double)index_max(matrix_padded_stride(type, V.local.columns), 2),
                    (double)A.local.rows * (double)matrix_padded_stride(type, k));

    double most = operands * share + fmax(hermitian_bytes(cx, A, k), matrix_mirror_bytes(A));
    if (k > 0)
        most = fmax(most, share + vectors + matrix_phases_bytes(V));
    if (is_generalized(problem))
        most = fmax(most, share + fmax(share, vectors) + fmax(pencil_bytes(cx, A), cholesky_bytes(cx, A)));
    if (problem->checks_fully)
        most = fmax(most, vectors + eigenproblem_residual_bytes(problem, cx, A));
    most += size * ((double)problem->spare_columns * (double)A.local.rows + VECTORS_AT_ONCE * (double)n);

    /* The part that more ranks would divide among them. */
    const double matrices = fmin(operands + (k > 0) + (double)k / (double)n, most / fmax(share, 1));
    return (Need){.in_core = {type, n, plan.block, matrices * row, row, fmax(most - matrices * share, 0)}};
}

/* Triangular solves are only as deep as a block, so a generalized problem takes no less than they would. */
static Index choose_block(const Eigenproblem *problem)
{
    const Task *task = problem->task;
    const Index usual = hermitian_block(task->cx, task->rows),
                common = round_up(task_block_for(task, task->rows), HERMITIAN_BLOCK);
    if (task->settings->block)
        return common;
    if (is_generalized(problem))
        return index_max(usual, common);
    return context_has_gpu(task->cx) ? usual : HERMITIAN_BLOCK; /* which shares out the rows most evenly */
}

bool eigenproblem_fits(const Eigenproblem *problem)
{
    const Task *task = problem->task;
    const Index block = choose_block(problem);
    const Plan native = native_plan(block);
    Context trial = *task->cx;
    trial.products = native.products;
    return context_holds(task->cx, measure(&trial, native, problem).in_core);
}

/* Of LAPACK's one-stage method. Divide and conquer is left out, as its work depends on the matrix. */
static double textbook_operations(const Eigenproblem *problem)
{
    const double n = (double)problem->task->rows, k = (double)vector_count(problem);
    return n * n * (4 * n / 3 + 2 * k + (is_generalized(problem) ? 4 * n / 3 + k : 0));
}

Status eigenproblem_open(Eigenproblem *problem)
{
    Task *task = problem->task;
    const Index n = task->rows;
    TRY(task_plan(task, (PlanRequest){.block = choose_block(problem),
                                      .fixed_block = choose_block(problem),
                                      .depth = hermitian_depth(task->cx, task->type, n),
                                      .integers = INTEGERS_IF_FASTER,
                                      .product_rows = n / 2,
                                      .product_columns = n / 2,
                                      .product_depth = n,
                                      .needs_devices = true,
                                      .measure = measure,
                                      .problem = problem}));
    if (problem->forms_vectors)
        phases_prepare(task->cx->device, task->type);
    TRY(hermitian_ready(task->cx, task->type));
    task_count_operations(task, textbook_operations(problem));

    double *reals = task_array(task, 3 * n, sizeof *reals);
    TRY(agree(task->cx));
    problem->values = reals;
    problem->norms = (Norms){reals + n, reals + 2 * n};
    problem->damage = damage_due(task);
    if (is_generalized(problem))
        TRY(metric_create(&problem->metric, task));
    return eigh_probes_create(&problem->probes, task, n, vector_count(problem) < n);
}
