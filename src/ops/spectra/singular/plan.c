/* The block of a singular value decomposition, and the memory that it takes. */
#include "linalg/least_squares/qr.h"
#include "linalg/spectra/hermitian/hermitian.h"
#include "linalg/spectra/standard_form.h"
#include "matrix/slabs/iterator.h"
#include "matrix/transpose.h"
#include "ops/spectra/singular/decomposition.h"

static double row_bytes(ScalarType type, Index columns)
{
    return (double)matrix_padded_stride(type, columns) * (double)type_size(type);
}

/* The vectors, with the most that a check, the phases or a pseudo-inverse takes beside them. */
static double finishing_bytes(Context *cx, const Decomposition *d, Matrix A)
{
    const Settings *settings = d->task->settings;
    const ScalarType type = matrix_type(A);
    const Matrix U = matrix_shape(cx, type, A.rows, d->count, A.layout.block, false);
    const Matrix V = matrix_shape(cx, type, A.columns, d->count, A.layout.block, false);
    const double vectors = (double)(U.local.rows + V.local.rows) * row_bytes(type, d->count);
    if (d->route == FIND_VALUES)
        return 0;
    if (settings->verify != VERIFY_FULL && !settings->pseudo)
        return vectors + matrix_phases_bytes(U);
    const Matrix right = matrix_shape(cx, type, d->count, A.columns, A.layout.block, false);
    const double square = (double)V.local.rows * row_bytes(type, d->count);
    const double product = fmax(pblas_gemm_bytes(cx, right, A), pblas_gemm_bytes(cx, U, V));
    if (d->route == FIND_ALL)
        return vectors + square * (1 + matrix_transpose_share(cx, d->count, A.layout.block)) + product;
    /* A residual, and the panels of A's adjoint. */
    const double panels = 2 * (double)index_min(A.layout.block, A.rows) * row_bytes(type, A.columns);
    return 2 * vectors + panels + fmax(product, pblas_gemm_bytes(cx, V, U));
}

/* Of the memory beside A, about what more ranks would share, in units of A. */
static double shared_copies(const Decomposition *d, Matrix A)
{
    const double squareness = (double)A.columns / (double)A.rows;
    if (d->route == FIND_LEADING)
        return (d->count > 1) + 2 * squareness;
    if (singular_takes_tree(A, A.columns))
        return d->route == FIND_ALL;
    return d->route == FIND_ALL ? fmax(3 + squareness, 1 + 4 * squareness) : fmax(1, 3 * squareness);
}

static Need measure(Context *cx, Plan plan, const void *problem)
{
    const Decomposition *d = problem;
    const Task *task = d->task;
    const Index m = index_max(task->rows, task->columns), n = index_min(task->rows, task->columns);
    const Matrix A = matrix_shape(cx, task->type, m, n, plan.block, false);
    const double solving = d->route == FIND_ALL      ? singular_triples_bytes(cx, A)
                           : d->route == FIND_VALUES ? singular_values_bytes(cx, A)
                                                     : singular_leading_bytes(cx, A, d->count);
    const double row = row_bytes(task->type, n), shared = shared_copies(d, A) * row;
    /* Three images of the probes, and partial sums. */
    const double probes = (3 * THIN_VECTORS + (double)n / 32) * (double)type_size(task->type);
    const double rest = fmax(solving, finishing_bytes(cx, d, A)) - shared * (double)A.local.rows;
    return (Need){.in_core = {task->type, m, plan.block, row + shared + probes, row,
                              fmax(rest, 0) + slab_vector_bytes(task->type, n, n)}};
}

/* The block of the tree, for a matrix that is tall enough; else 0. */
static Index tree_block(const Decomposition *d, Index m, Index n)
{
    const Index width = d->count, chosen = ceil_div(index_min(d->task->settings->block, m), width);
    const Index merged = qr_triangles_merged(chosen, width);
    return m / width >= 2 * merged && m / n >= 2 * index_min(merged, FEWEST_MERGED) ? merged * width : 0;
}

/* The block is the depth of the products, which the integer ones want larger. */
static Index product_block(const Task *task, Index n)
{
    const bool may_deepen = !task->settings->block && task->settings->arithmetic != ARITHMETIC_NATIVE;
    double deep = may_deepen ? (double)integer_lone_block(task->cx->bulk, task->type, n) : 0;
    comm_reduce_all(task->cx->comm, &deep, 1, REDUCE_MIN);
    return index_max(task_block_for(task, n), (Index)deep);
}

Status decomposition_plan(const Decomposition *d)
{
    Task *task = d->task;
    const Index m = index_max(task->rows, task->columns), n = index_min(task->rows, task->columns);
    TRY(task_plan(task, (PlanRequest){.block = product_block(task, n),
                                      .depth = hermitian_depth(task->cx, task->type, n),
                                      .integers = INTEGERS_IF_FASTER,
                                      .product_rows = n / 2,
                                      .product_columns = n / 2,
                                      .product_depth = n,
                                      .fixed_block = tree_block(d, m, n),
                                      .may_halve_block = true,
                                      .needs_devices = true,
                                      .measure = measure,
                                      .problem = d}));
    task->outcome->flops = singular_operations(
        matrix_shape(task->cx, task->type, m, n, task->plan.block, false), d->count, d->route != FIND_VALUES);
    return singular_ready(task->cx, task->type);
}
