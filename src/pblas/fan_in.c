/* Substitution with a triangle that is distributed by columns, where the triangle is too large to send for a
 * few right-hand sides. The owner of block j forms that block's contributions T[:, j] X_j to all later
 * blocks.
 *
 * The near ones, for the blocks before its next turn, go out at once. It forms the far ones while the other
 * ranks take their turns, and sends them with its next message. Every block takes its contributions in the
 * order of j, so the rank count changes no bit. */
#include "pblas/trsv.h"

#include "local/entrywise/entries.h"
#include "local/panel/triangle.h"

/* The vectors are the rows of each view. */
typedef struct {
    ThinSolve solve;
    View far;     /* of this rank's last block, with an entry for each of T's rows */
    View pending; /* a block for each rank: its near contribution to this rank's next block */
} FanIn;

static Range near_rows(const Sweep *sweep, const Panel *panel)
{
    return sweep_span(sweep, panel->number + 1, panel->number + sweep->layout.ranks);
}

static Range rows_from(const Sweep *sweep, Index number)
{
    return sweep_span(sweep, number, sweep->extent);
}

static bool has_far(const Sweep *sweep, const Panel *panel)
{
    return panel->number >= sweep->layout.ranks;
}

static Range far_rows(const Sweep *sweep, const Panel *panel)
{
    return has_far(sweep, panel) ? rows_from(sweep, panel->number + 1) : range(0, 0);
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    return (range_size(near_rows(sweep, panel)) + range_size(far_rows(sweep, panel))) *
           ((const ThinSolve *)sweep)->X.rows;
}

static View near_in_message(const ThinSolve *solve, const Panel *panel)
{
    return view_reshaped(panel->message, 0, solve->X.rows, range_size(near_rows(&solve->sweep, panel)));
}

static View far_in_message(const ThinSolve *solve, const Panel *panel)
{
    return view_reshaped(panel->message, solve->X.rows * near_in_message(solve, panel).columns, solve->X.rows,
                         range_size(far_rows(&solve->sweep, panel)));
}

static View pending_from(const FanIn *f, Index number, Index count)
{
    const Index first = number % f->solve.sweep.layout.ranks * sweep_width(&f->solve.sweep);
    return view_columns(f->pending, range(first, first + count));
}

static void contribute(const ThinSolve *solve, const Panel *panel, Range rows, View to)
{
    queue_phase(solve->substituter.queue, PHASE_UPDATE);
    local_apply_solved(&solve->substituter, matrix_sub(solve->T.matrix, rows, panel->indices),
                       thin_solve_entries(solve, panel->indices), to);
}

static void take(const ThinSolve *solve, View contribution, RowMap map, Range rows)
{
    local_subtract_rows(solve->substituter.queue, view_transposed(contribution), map,
                        view_transposed(thin_solve_entries(solve, rows)));
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const FanIn *f = (const FanIn *)sweep;
    const ThinSolve *solve = &f->solve;
    if (has_far(sweep, panel))
        take(solve, view_columns(f->far, panel->indices), MAP_IDENTITY, panel->indices);
    for (Index j = index_max(panel->number - sweep->layout.ranks + 1, 0); j < panel->number; j++)
        take(solve, pending_from(f, j, range_size(panel->indices)), MAP_IDENTITY, panel->indices);
    thin_solve_diagonal(solve, panel->indices);
    contribute(solve, panel, near_rows(sweep, panel), near_in_message(solve, panel));
    local_copy(queue, view_columns(f->far, far_rows(sweep, panel)), far_in_message(solve, panel));
}

static void receive(Sweep *sweep, const Panel *panel)
{
    const FanIn *f = (const FanIn *)sweep;
    const ThinSolve *solve = &f->solve;
    const Range near = near_rows(sweep, panel), far = far_rows(sweep, panel);
    take(solve, far_in_message(solve, panel), row_map(sweep->layout, far.begin, far.begin), far);
    const Range mine = layout_local_range(sweep->layout, near);
    if (range_size(mine) > 0) {
        const Index first = layout_global_row(sweep->layout, mine.begin) - near.begin;
        local_copy(sweep->cx->bulk,
                   view_columns(near_in_message(solve, panel), range(first, first + range_size(mine))),
                   pending_from(f, panel->number, range_size(mine)));
    }
    if (sweep_owns(sweep, panel)) {
        const Range rows = rows_from(sweep, panel->number + sweep->layout.ranks);
        contribute(solve, panel, rows, view_columns(f->far, rows));
    }
}

static const Method fan_in = {
    .name = "substitution", .measure = measure, .factor = factor, .receive = receive};

Status solve_by_fan_in(ThinSolve solve, Workspace *work)
{
    const Matrix X = solve.X;
    FanIn f = {solve, workspace_take(work, matrix_type(X), X.rows, X.columns),
               workspace_take(work, matrix_type(X), X.rows, X.layout.ranks * sweep_width(&solve.sweep))};
    f.solve.sweep.method = &fan_in;
    sweep_lay_out(&f.solve.sweep, work, 2 * X.rows * X.columns);
    return thin_solve_by_slabs(&f.solve, sweep_panels_of);
}
