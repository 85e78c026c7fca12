/* Substitution with a triangle that is distributed by columns, where the triangle is too large to send for a
 * few right-hand sides. The owner of block j forms that block's contributions T[:, j] X_j to all later
 * blocks.
 *
 * The near ones, for the blocks before its next turn, go out at once. It forms the far ones while the other
 * ranks take their turns, and sends them with its next message. Every block takes its contributions in the
 * order of j, so the rank count changes no bit. */
#include "pblas/trsm_steps.h"

#include "local/entrywise/entries.h"
#include "local/panel/triangle.h"
#include "local/reduction/thin.h"
#include "pblas/sweep.h"

typedef struct {
    Sweep sweep;
    Triangular T;
    Matrix B;
    Engine engine;
    View far;     /* of this rank's last block, with a row for each of B's */
    View pending; /* a block for each rank: its near contribution to this rank's next block */
    View spare;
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
           ((const FanIn *)sweep)->B.columns;
}

static View near_in_message(const FanIn *f, const Panel *panel)
{
    return view_reshaped(panel->message, 0, range_size(near_rows(&f->sweep, panel)), f->B.columns);
}

static View far_in_message(const FanIn *f, const Panel *panel)
{
    return view_reshaped(panel->message, near_in_message(f, panel).rows * f->B.columns,
                         range_size(far_rows(&f->sweep, panel)), f->B.columns);
}

static View own_rows(const FanIn *f, Range rows)
{
    return matrix_sub(f->B, rows, range(0, f->B.columns));
}

static View pending_from(const FanIn *f, Index number, Index rows)
{
    const Index first = number % f->sweep.layout.ranks * sweep_width(&f->sweep);
    return view_rows(f->pending, range(first, first + rows));
}

static void contribute(const FanIn *f, const Panel *panel, Range rows, View to)
{
    queue_phase(f->engine.queue, PHASE_UPDATE);
    local_apply(f->engine.queue, matrix_sub(f->T.matrix, rows, panel->indices), MASK_ALL, FOR_ROWS,
                view_transposed(own_rows(f, panel->indices)), view_transposed(to));
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const FanIn *f = (const FanIn *)sweep;
    const View B1 = own_rows(f, panel->indices);
    if (has_far(sweep, panel))
        local_subtract_rows(queue, view_rows(f->far, panel->indices), MAP_IDENTITY, B1);
    for (Index j = index_max(panel->number - sweep->layout.ranks + 1, 0); j < panel->number; j++)
        local_subtract_rows(queue, pending_from(f, j, B1.rows), MAP_IDENTITY, B1);
    solve_diagonal_block(&f->engine, f->T, panel->indices, B1, f->spare);
    contribute(f, panel, near_rows(sweep, panel), near_in_message(f, panel));
    local_copy(queue, view_rows(f->far, far_rows(sweep, panel)), far_in_message(f, panel));
}

static void receive(Sweep *sweep, const Panel *panel)
{
    const FanIn *f = (const FanIn *)sweep;
    Queue *bulk = sweep->cx->bulk;
    const Range near = near_rows(sweep, panel), far = far_rows(sweep, panel);
    local_subtract_rows(bulk, far_in_message(f, panel), row_map(sweep->layout, far.begin, far.begin),
                        own_rows(f, far));
    const Range mine = layout_local_range(sweep->layout, near);
    if (range_size(mine) > 0) {
        const Index first = layout_global_row(sweep->layout, mine.begin) - near.begin;
        local_copy(bulk, view_rows(near_in_message(f, panel), range(first, first + range_size(mine))),
                   pending_from(f, panel->number, range_size(mine)));
    }
    if (sweep_owns(sweep, panel)) {
        const Range rows = rows_from(sweep, panel->number + sweep->layout.ranks);
        contribute(f, panel, rows, view_rows(f->far, rows));
    }
}

static const Method fan_in = {
    .name = "substitution", .measure = measure, .factor = factor, .receive = receive};

Status solve_by_fan_in(Context *cx, Triangular T, Matrix B)
{
    const ScalarType type = matrix_type(B);
    Workspace work = workspace_on(cx->device);
    FanIn f = {.sweep = sweep_over(cx, &fan_in, B), .T = T, .B = B};
    f.sweep.runs_backward = T.part & PART_ABOVE;
    const Index width = sweep_width(&f.sweep);
    sweep_lay_out(&f.sweep, &work, 2 * B.rows * B.columns);
    f.engine = engine_create(&work, cx->bulk, type, width, B.columns, width);
    f.far = workspace_take(&work, type, B.rows, B.columns);
    f.pending = workspace_take(&work, type, B.layout.ranks * width, B.columns);
    f.spare = workspace_take(&work, type, width, B.columns);
    const Status status = T.matrix.slabs ? sweep_by_slabs_of(&f.sweep, &f.T) : sweep_run(&f.sweep);
    workspace_release(&work);
    return status;
}
