/* One rank solves a whole triangle or slab at once. Several take turns, block by block (ring.c, fan_in.c).
 * All add in the same order. */
#include "pblas/trsv.h"

#include "local/entrywise/entries.h"
#include "matrix/slabs/iterator.h"

#include <stdlib.h>

static const char task[] = "substitution";

bool pblas_has_rough_solves(const Context *cx)
{
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        if (cx->placements[rank].device.family == FAMILY_TENSOR)
            return true;
    return false;
}

static Index block_count(const ThinSolve *solve)
{
    return ceil_div(solve->X.columns, solve->X.layout.block);
}

/* From the numbers of blocks to their places along the indices, or back. */
static Range turned(const ThinSolve *solve, Range blocks)
{
    const Index count = block_count(solve);
    return solve->T.part & PART_ABOVE ? range(count - blocks.end, count - blocks.begin) : blocks;
}

Range thin_span(const ThinSolve *solve, Index first, Index end)
{
    const Index count = block_count(solve), block = solve->X.layout.block, n = solve->X.columns;
    const Index begin = index_min(index_max(first, 0), count);
    const Range places = turned(solve, range(begin, index_min(index_max(end, begin), count)));
    return range(index_min(places.begin * block, n), index_min(places.end * block, n));
}

static size_t block_bytes(Matrix X)
{
    return (size_t)(X.rows * index_min(X.layout.block, X.columns)) * type_size(matrix_type(X));
}

void *thin_passed(const ThinSolve *solve, Index number)
{
    return solve->passed + (size_t)(number % solve->X.layout.ranks) * block_bytes(solve->X);
}

Index thin_next_own(const ThinSolve *solve, Index number)
{
    while (thin_exists(solve, number) && thin_owner(solve, number) != solve->X.layout.rank)
        number++;
    return number;
}

/* Of the blocks before that one. */
static double operations_before(const ThinSolve *solve, Index number)
{
    const Matrix X = solve->X;
    const double done = (double)range_size(thin_span(solve, 0, number));
    return type_operations(matrix_type(X)) * (double)X.rows * done * (2 * (double)X.columns - done);
}

Status thin_step(const ThinSolve *solve, Range blocks, Index number)
{
    const double earlier = operations_before(solve, blocks.begin);
    return context_step(solve->cx, task, operations_before(solve, number) - earlier,
                        operations_before(solve, blocks.end) - earlier);
}

/* A slab of rows takes the unknowns before it, and a slab of columns gives its own to the rows after it. */
static Status solve_alone(const ThinSolve *solve, Range blocks)
{
    const Substituter *substituter = &solve->substituter;
    const Triangular T = solve->T;
    const Range own = thin_span(solve, blocks.begin, blocks.end), before = thin_span(solve, 0, blocks.begin),
                after = thin_span(solve, blocks.end, block_count(solve));
    const View triangle = matrix_sub(T.matrix, own, own), x = thin_own(solve, own);
    if (!T.matrix.is_distributed_by_columns)
        local_subtract_solved(substituter, matrix_sub(T.matrix, own, before), thin_own(solve, before), x);
    if (view_is_empty(T.product.y))
        local_substitute(substituter, triangle, x);
    else
        local_substitute_and_apply(substituter, triangle, x, T.product.x, T.product.y);
    if (T.matrix.is_distributed_by_columns)
        local_subtract_solved(substituter, matrix_sub(T.matrix, after, own), x, thin_own(solve, after));
    return thin_step(solve, blocks, blocks.end);
}

static Status solve_slab(const ThinSolve *solve, Range indices)
{
    const Index block = solve->X.layout.block;
    const Range blocks = turned(solve, range(indices.begin / block, ceil_div(indices.end, block)));
    const Phase before = queue_phase(solve->cx->bulk, PHASE_SOLVE);
    const Status status = solve->X.layout.ranks == 1                  ? solve_alone(solve, blocks)
                          : solve->T.matrix.is_distributed_by_columns ? thin_solve_by_fan_in(solve, blocks)
                                                                      : thin_solve_in_ring(solve, blocks);
    queue_phase(solve->cx->bulk, before);
    return status;
}

static Status solve_by_slabs(ThinSolve solve)
{
    if (!solve.T.matrix.slabs)
        return solve_slab(&solve, range(0, solve.X.columns));
    SlabIterator iterator = slab_iterator(solve.cx, solve.T.matrix);
    iterator.part = (solve.T.part & PART_ALL) | PART_DIAGONAL;
    iterator.runs_backward = solve.T.part & PART_ABOVE;
    iterator.task = task;
    iterator.all_operations = operations_before(&solve, block_count(&solve));
    while (slab_next(&iterator)) {
        solve.T.matrix = iterator.slab.matrix;
        solve_slab(&solve, iterator.slab.indices);
    }
    return agree(solve.cx);
}

static void prepare_messages(ThinSolve *solve, Workspace *work)
{
    const Matrix X = solve->X;
    const ScalarType type = matrix_type(X);
    if (solve->T.matrix.is_distributed_by_columns) {
        solve->whole = workspace_take(work, type, X.columns, X.rows);
        solve->near =
            workspace_take(work, type, index_min(X.layout.ranks * X.layout.block, X.columns), X.rows);
    } else {
        solve->whole = workspace_take(work, type, X.rows, X.columns);
    }
    solve->passed = allocate(solve->cx->fault, X.layout.ranks, block_bytes(X));
    solve->sends_beside = device_info(solve->cx->device)->family != FAMILY_CPU;
}

Status pblas_trsv(Context *cx, Triangular T, Matrix B)
{
    const ScalarType type = matrix_type(B);
    const Layout layout = B.layout;
    assert(view_is_empty(T.product.y) || (layout.ranks == 1 && !T.matrix.slabs));
    Workspace work = workspace_on(cx->device);
    ThinSolve solve = {cx, T, matrix_transposed(B),
                       .substituter =
                           substituter_create(&work, cx->bulk, type, T.part, layout.block, B.local.rows)};
    solve.substituter.is_rough = T.is_rough;
    if (layout.ranks > 1)
        prepare_messages(&solve, &work);
    const bool is_copied = B.local.row_stride != 1;
    if (is_copied) {
        solve.X.local = workspace_take(&work, type, B.columns, B.local.rows);
        local_copy(cx->bulk, view_transposed(B.local), solve.X.local);
    }
    Status status = agree(cx);
    if (status == STATUS_OK)
        status = solve_by_slabs(solve);
    if (is_copied)
        local_copy(cx->bulk, view_transposed(solve.X.local), B.local);
    free(solve.passed);
    workspace_release(&work);
    return status;
}
