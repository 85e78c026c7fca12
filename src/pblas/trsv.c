/* One rank solves a whole triangle or slab at once. Several go block by block: where T is distributed by rows
 * they broadcast the unknowns, and otherwise their contributions (fan_in.c). All add in the same order. */
#include "pblas/trsv.h"

#include "local/entrywise/entries.h"

bool pblas_has_rough_solves(const Context *cx)
{
    for (int rank = 0; rank < comm_size(cx->comm); rank++)
        if (cx->placements[rank].device.family == FAMILY_TENSOR)
            return true;
    return false;
}

void thin_solve_diagonal(const ThinSolve *solve, Range indices)
{
    const Triangular T = solve->T;
    const View triangle = matrix_sub(T.matrix, indices, indices), x = thin_solve_entries(solve, indices);
    queue_phase(solve->substituter.queue, PHASE_SOLVE);
    if (view_is_empty(T.product.y))
        local_substitute(&solve->substituter, triangle, x);
    else
        local_substitute_and_apply(&solve->substituter, triangle, x, T.product.x, T.product.y);
}

static void subtract(const ThinSolve *solve, Range rows, Range columns, View unknowns)
{
    local_subtract_solved(&solve->substituter, matrix_sub(solve->T.matrix, rows, columns), unknowns,
                          thin_solve_entries(solve, rows));
}

/* A slab of rows takes the unknowns before it, and a slab of columns gives its own to the rows after it. */
static Status solve_alone(Sweep *sweep, Range indices)
{
    const ThinSolve *solve = (const ThinSolve *)sweep;
    const bool gives = solve->T.matrix.is_distributed_by_columns;
    const Range others =
        gives == sweep->runs_backward ? range(0, indices.begin) : range(indices.end, sweep->extent);
    queue_phase(sweep->cx->bulk, PHASE_SOLVE);
    if (!gives)
        subtract(solve, indices, others, thin_solve_entries(solve, others));
    thin_solve_diagonal(solve, indices);
    if (gives)
        subtract(solve, others, indices, thin_solve_entries(solve, indices));
    queue_phase(sweep->cx->bulk, PHASE_OTHER);
    return STATUS_OK;
}

static View unknowns_in_message(const ThinSolve *solve, const Panel *panel)
{
    return view_reshaped(panel->message, 0, solve->X.rows, range_size(panel->indices));
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    return range_size(sweep_indices_after(sweep, panel)) > 0
               ? range_size(panel->indices) * ((const ThinSolve *)sweep)->X.rows
               : 0;
}

static void recall(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const ThinSolve *solve = (const ThinSolve *)sweep;
    if (!view_is_empty(panel->message))
        local_copy(queue, thin_solve_entries(solve, panel->indices), unknowns_in_message(solve, panel));
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    thin_solve_diagonal((const ThinSolve *)sweep, panel->indices);
    recall(sweep, queue, panel);
}

static void apply(Sweep *sweep, const Update *update)
{
    const ThinSolve *solve = (const ThinSolve *)sweep;
    queue_phase(sweep->cx->bulk, PHASE_UPDATE);
    subtract(solve, update_share(update, sweep->layout, update->indices, WORK_EVEN), update->panels.indices,
             unknowns_in_message(solve, &update->panels));
}

static double operations(const Sweep *sweep, Index extent)
{
    return (double)((const ThinSolve *)sweep)->X.rows * (double)extent * (double)(2 * sweep->extent - extent);
}

static const Method fan_out = {.name = "substitution",
                               .measure = measure,
                               .factor = factor,
                               .recall = recall,
                               .apply = apply,
                               .operations = operations};

static double all_operations(const Sweep *sweep)
{
    return operations(sweep, sweep->extent) * type_operations(sweep->type);
}

Status thin_solve_by_slabs(ThinSolve *solve, Status (*step)(Sweep *sweep, Range indices))
{
    Sweep *sweep = &solve->sweep;
    Triangular *T = &solve->T;
    if (!T->matrix.slabs)
        return step(sweep, range(0, sweep->extent));
    SlabIterator iterator = slab_iterator(sweep->cx, T->matrix);
    iterator.part = (T->part & PART_ALL) | PART_DIAGONAL;
    iterator.runs_backward = sweep->runs_backward;
    iterator.task = sweep->method->name;
    iterator.all_operations = all_operations(sweep);
    while (slab_next(&iterator)) {
        T->matrix = iterator.slab.matrix;
        step(sweep, iterator.slab.indices);
    }
    return agree(sweep->cx);
}

static Status run(ThinSolve solve, Workspace *work)
{
    Sweep *sweep = &solve.sweep;
    assert(view_is_empty(solve.T.product.y) || (sweep->layout.ranks == 1 && !solve.T.matrix.slabs));
    if (sweep->layout.ranks == 1) {
        TRY(thin_solve_by_slabs(&solve, solve_alone));
        return context_step(sweep->cx, fan_out.name, all_operations(sweep), all_operations(sweep));
    }
    if (solve.T.matrix.is_distributed_by_columns)
        return solve_by_fan_in(solve, work);
    sweep_lay_out(sweep, work, sweep_width(sweep) * solve.X.rows);
    return thin_solve_by_slabs(&solve, sweep_slab);
}

Status pblas_trsv(Context *cx, Triangular T, Matrix B)
{
    const ScalarType type = matrix_type(B);
    Workspace work = workspace_on(cx->device);
    ThinSolve solve = {sweep_over(cx, &fan_out, B), T, matrix_transposed(B),
                       substituter_create(&work, cx->bulk, type, T.part, B.layout.block, B.local.rows)};
    solve.sweep.runs_backward = T.part & PART_ABOVE;
    solve.substituter.is_rough = T.is_rough;
    const bool is_copied = B.local.row_stride != 1;
    if (is_copied) {
        solve.X.local = workspace_take(&work, type, B.columns, B.local.rows);
        local_copy(cx->bulk, view_transposed(B.local), solve.X.local);
    }
    const Status status = run(solve, &work);
    if (is_copied)
        local_copy(cx->bulk, view_transposed(solve.X.local), B.local);
    workspace_release(&work);
    return status;
}
