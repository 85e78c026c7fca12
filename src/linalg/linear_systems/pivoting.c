#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/moves.h"
#include "local/panel/pivot_group.h"
#include "local/panel/triangle.h"
#include "local/product/reservation.h"
#include "runtime/engines.h"

/* A head holds a panel's count of pivots and its plan, then its top. A slot holds its group's heads; if there
 * are several, the group's L11; and then all the multipliers. */
enum { ALIGNMENT = 32, NARROWEST_PIECE = 4096, PIECES_OF_SLABS = 4 };

static Index top_offset(ScalarType type, Index width)
{
    const Index bytes = (1 + PLAN_ROWS * (width + 1)) * (Index)sizeof(Index);
    return round_up(ceil_div(bytes, (Index)type_size(type)), ALIGNMENT);
}

static Index head_size(ScalarType type, Index width)
{
    return top_offset(type, width) + round_up((width + 1) * width, ALIGNMENT);
}

/* An even, padded row length keeps pairs aligned and rows in different cache sets. */
static Index padded(Index length)
{
    return round_up(length, ALIGNMENT) + ALIGNMENT / 2;
}

static Index L11_offset(const Sweep *sweep, Index depth)
{
    const Index width = index_min(sweep->layout.block, depth);
    return ceil_div(depth, width) * head_size(sweep->type, width);
}

/* A card copies rows with gaps only if they lie at multiples of their stride. */
static Index multipliers_offset(const Sweep *sweep, Index depth, Index stride)
{
    const Index heads = L11_offset(sweep, depth);
    return depth > sweep->layout.block ? round_up(heads + depth * padded(depth), stride) : heads;
}

static bool is_alone(const Sweep *sweep, const Panel *panel)
{
    return range_size(panel->group) <= sweep->layout.block;
}

static Range rows_reached(const Pivoting *p, const Panel *panel)
{
    return range(p->elimination->reaches_above ? 0 : panel->pivots.begin, p->A.rows);
}

static Range columns_reached(const Pivoting *p, const Panel *panel)
{
    return range_intersection(range(p->elimination->reaches_above ? 0 : panel->indices.end, p->sweep.extent),
                              p->sweep.reached);
}

/* Transposed, in these rows of A. */
static View multipliers_of(const Pivoting *p, const Panel *panels, Range rows)
{
    const Panel group = sweep_group_of(&p->sweep, panels);
    const Range all = rows_reached(p, &group);
    const Index depth = range_size(group.indices), stride = padded(range_size(all));
    return view_sub(view_reshaped(panels->slot, multipliers_offset(&p->sweep, depth, stride), depth, stride),
                    panel_in_group(panels, panels->indices),
                    range(rows.begin - all.begin, rows.end - all.begin));
}

static View group_L11(const Pivoting *p, const Panel *panel)
{
    const Index depth = range_size(panel->group);
    return view_columns(view_reshaped(panel->slot, L11_offset(&p->sweep, depth), depth, padded(depth)),
                        range(0, depth));
}

View pivoting_head(const Pivoting *p, const Panel *panel)
{
    const Index block = p->sweep.layout.block, earlier = (panel->indices.begin - panel->group.begin) / block;
    return view_reshaped(panel->slot, earlier * head_size(p->sweep.type, block), 1,
                         head_size(p->sweep.type, range_size(panel->indices)));
}

Panel pivoting_panel_at(const Pivoting *p, const Panel *panels, Index column)
{
    Panel panel = *panels;
    if (!is_alone(&p->sweep, panels))
        panel.indices = panel.pivots = block_range(p->A, column / p->A.layout.block, panels->indices.end);
    return panel;
}

PivotPanel pivoting_parts(const Pivoting *p, const Panel *panel)
{
    const View head = pivoting_head(p, panel);
    const Index width = range_size(panel->indices);
    const View count = view_reshaped(view_dense(head.buffer, TYPE_INDEX, 1, 1),
                                     head.offset * (Index)type_size(head.type) / (Index)sizeof(Index), 1, 1);
    return (PivotPanel){.count = count,
                        .plan = view_reshaped(count, 1, PLAN_ROWS, width + 1),
                        .top = view_reshaped(head, top_offset(head.type, width), width + 1, width),
                        .transposed = multipliers_of(p, panel, rows_reached(p, panel))};
}

void pivoting_place(const Sweep *sweep, Panel *panel)
{
    const Pivoting *p = (const Pivoting *)sweep;
    const View multipliers = multipliers_of(p, panel, rows_reached(p, panel));
    panel->message = pivoting_head(p, panel);
    if (is_alone(sweep, panel))
        panel->message.columns += multipliers.rows * multipliers.row_stride;
    else
        panel->sequel = multipliers;
}

PivotPanel pivoting_search(Pivoting *p, Queue *queue, const Panel *panel)
{
    const Range reached = rows_reached(p, panel);
    const PivotPanel whole = pivoting_parts(p, panel);
    PivotPanel searched = whole;
    searched.transposed =
        view_columns(whole.transposed, range(panel->pivots.begin - reached.begin, range_size(reached)));
    queue_phase(queue, PHASE_PANEL);
    local_transpose_rows(queue, matrix_sub(p->A, reached, panel->indices), MAP_IDENTITY, whole.transposed);
    local_pivot_panel(&p->search, searched, p->threshold);
    return whole;
}

Index pivoting_units(const Sweep *sweep, const Panel *panel)
{
    const Pivoting *p = (const Pivoting *)sweep;
    const View updated = matrix_sub(p->A, rows_reached(p, panel), columns_reached(p, panel));
    return index_max(local_pivot_units(sweep->cx->fast, p->A.rows - panel->pivots.begin),
                     reservation_fair_share(sweep->cx->bulk, (double)range_size(panel->indices),
                                            2 * (double)updated.columns));
}

static Applying applying_of(const Pivoting *p, const Panel *panels, UpdateWork work, Queue *queue)
{
    const Range own = panel_in_group(panels, panels->indices);
    const Range rows = range(p->elimination->reaches_above ? 0 : panels->pivots.end, p->A.rows);
    return (Applying){*panels,
                      {engine_on(work.update, queue), engine_on(work.solve, queue), work.pivot_rows},
                      is_alone(&p->sweep, panels) ? panel_triangles(pivoting_parts(p, panels))
                                                  : view_sub(group_L11(p, panels), own, own),
                      .multipliers = left_operand(view_transposed(multipliers_of(p, panels, rows)))};
}

/* The earlier panels' multipliers take this one's exchanges. */
static void join_group(const Pivoting *p, Queue *queue, const Panel *panel)
{
    Panel earlier = *panel;
    earlier.indices = range(panel->group.begin, panel->indices.begin);
    const Range own = panel_in_group(panel, panel->indices);
    queue_phase(queue, PHASE_SWAP);
    local_join_pivots(queue, pivoting_parts(p, panel),
                      multipliers_of(p, &earlier, range(panel->pivots.begin, p->A.rows)),
                      view_sub(group_L11(p, panel), own, range(0, own.end)), p->elimination->reaches_above);
}

void pivoting_receive(Sweep *sweep, const Panel *panel)
{
    Pivoting *p = (Pivoting *)sweep;
    Queue *queue = sweep_queue(sweep, panel);
    if (!is_alone(sweep, panel))
        join_group(p, queue, panel);
    record_keep(&p->record, queue, pivoting_parts(p, panel));
    if (sweep->iterator && sweep_owns(sweep, panel) && !sweep_is_recalled(sweep, panel))
        pivoting_keep_head(p, panel);
    if (!sweep_ends_group(sweep, panel))
        return;
    const Panel group = sweep_group_of(sweep, panel);
    p->group = applying_of(p, &group, p->deep, queue);
    Range rest = columns_reached(p, &group);
    Piece first;
    if (pivoting_next_piece(p, &group, p->deep.pivot_rows, &rest, &first) && range_size(rest) == 0)
        p->group.whole = first;
}

bool pivoting_next_piece(const Pivoting *p, const Panel *panels, View pivot_rows, Range *columns,
                         Piece *piece)
{
    const Range local = layout_local_range(p->A.layout, *columns);
    const Index count = index_min(range_size(local), pivot_rows.columns);
    if (count == 0 || range_size(panels->pivots) == 0)
        return false;
    const Index end =
        count < range_size(local) ? layout_global_row(p->A.layout, local.begin + count) : columns->end;
    *piece = (Piece){range(columns->begin, end),
                     view_sub(pivot_rows, range(0, range_size(panels->indices)), range(0, count))};
    columns->begin = end;
    return true;
}

Piece piece_within(const Pivoting *p, Piece piece, Range columns)
{
    columns = range_intersection(columns, piece.columns);
    const Range local = layout_local_range(p->A.layout, columns);
    const Index origin = layout_rows_before(p->A.layout, piece.columns.begin);
    return (Piece){columns, view_columns(piece.W, range(local.begin - origin, local.end - origin))};
}

void pivoting_take_rows(Pivoting *p, Queue *queue, const Panel *panels, Piece piece)
{
    queue_phase(queue, PHASE_SWAP);
    for (Index first = 0; first < piece.W.rows; first += p->A.layout.block) {
        const Panel panel = pivoting_panel_at(p, panels, panels->indices.begin + first);
        const PivotPanel parts = pivoting_parts(p, &panel);
        const View rows = matrix_sub(p->A, range(panel.pivots.begin, p->A.rows), piece.columns);
        const View W = view_rows(piece.W, range(first, first + range_size(panel.indices)));
        local_move_rows(queue, W.rows, rows_listed(rows, panel_list(parts, PLAN_SOURCE)), rows_in_order(W));
        local_move_rows(queue, range_size(panel.pivots), rows_in_order(rows),
                        rows_listed(rows, panel_list(parts, PLAN_DISPLACED_TO)));
    }
}

static void solve(Pivoting *p, const Applying *a, Piece piece)
{
    pivoting_take_rows(p, a->work.solve.queue, &a->panels, piece);
    queue_phase(a->work.solve.queue, PHASE_SOLVE);
    p->elimination->solve(p, a, piece);
}

/* A solve is a chain of short kernels, so it serves all the slices if it can. The next group's columns go
 * ahead where a chain of panels waits for them. */
static void solve_ahead(Pivoting *p, Applying *a, const Update *update)
{
    if (update->slice > 0 || a->is_solved)
        return;
    a->is_solved = p->sweep.group == 1;
    solve(p, a, a->is_solved ? a->whole : piece_within(p, a->whole, update->indices));
}

void pivoting_apply(Sweep *sweep, const Update *update)
{
    Pivoting *p = (Pivoting *)sweep;
    Applying inner =
        update->is_deep ? (Applying){0} : applying_of(p, &update->panels, p->inner, update->queue);
    Applying *a = update->is_deep ? &p->group : &inner;
    const bool is_whole = a->whole.W.columns > 0;
    if (is_whole)
        solve_ahead(p, a, update);
    Range columns = update_share(update, sweep->layout, update->indices, WORK_EVEN);
    for (Piece piece; pivoting_next_piece(p, &a->panels, a->work.pivot_rows, &columns, &piece);) {
        if (!is_whole)
            solve(p, a, piece);
        queue_phase(update->queue, PHASE_UPDATE);
        p->elimination->update(p, a, is_whole ? piece_within(p, a->whole, piece.columns) : piece);
    }
}

static UpdateWork update_work_create(Workspace *work, Engine update, ScalarType type, Index depth,
                                     Index columns)
{
    return (UpdateWork){update,
                        engine_beside(work, &update, type, depth, triangle_depth(update.queue, type, depth)),
                        view_columns(workspace_take(work, type, depth, padded(columns)), range(0, columns))};
}

static Pivoting lay_out(Context *cx, Workspace *work, const Elimination *elimination, Matrix A,
                        double threshold)
{
    const bool reaches_above = elimination->reaches_above;
    const ScalarType type = matrix_type(A);
    Pivoting p = {.sweep = sweep_over(cx, &elimination->method, A),
                  .elimination = elimination,
                  .A = A,
                  .threshold = threshold};
    if (threshold >= 0) {
        p.sweep.pivot_limit = A.rows;
    } else {
        p.sweep.panel_extent = index_min(A.rows, A.columns);
        sweep_form_groups(&p.sweep);
    }
    const Index width = sweep_width(&p.sweep), depth = sweep_depth(&p.sweep),
                inner = sweep_inner_depth(&p.sweep);
    const Index piece = index_max(
        index_min(context_piece(cx, A.local.columns),
                  A.slabs ? index_max(A.rows / PIECES_OF_SLABS, depth) : index_max(A.rows, NARROWEST_PIECE)),
        1);
    sweep_lay_out(&p.sweep, work,
                  multipliers_offset(&p.sweep, depth, 1) + (depth + (p.sweep.group > 1)) * padded(A.rows));
    const Engine searching = context_engine(cx, work, cx->fast, type, width, index_max(A.rows, width),
                                            pivot_depth(cx->fast, type, width));
    p.search = pivot_work_create(work, searching, A.rows);
    p.deep = update_work_create(work, context_tall_engine(cx, work, cx->bulk, type, A.rows, piece, depth),
                                type, depth, piece);
    if (inner > 0)
        p.inner = update_work_create(work, context_engine(cx, work, cx->bulk, type, A.rows, inner, inner),
                                     type, inner, inner);
    if (reaches_above && depth >= p.deep.update.integer_depth) {
        const Engine native = engine_as_native(p.deep.update);
        p.pivot_block = engine_beside(work, &native, type, depth, depth);
    }
    if (A.slabs)
        p.head = workspace_take(work, type, 1, head_size(type, width));
    p.record = record_create(cx, work, type, width, ceil_div(p.sweep.panel_extent, width));
    return p;
}

double elimination_bytes(Context *cx, Matrix A, bool skips_columns)
{
    Workspace work = WORKSPACE_MEASURED;
    SlabIterator iterator = slab_iterator(cx, A);
    const Elimination largest = {.method = {.units = pivoting_units}, .reaches_above = !skips_columns};
    Pivoting p = lay_out(cx, &work, &largest, A, skips_columns ? 0 : NO_THRESHOLD);
    if (A.slabs)
        sweep_through(&p.sweep, &work, &iterator);
    return work.bytes;
}

Status pivoting_run(Context *cx, const Elimination *elimination, Matrix A, double threshold, Pivots *pivots)
{
    Workspace work = workspace_on(cx->device);
    Pivoting p = lay_out(cx, &work, elimination, A, threshold);
    record_begin(&p.record, pivots, A.rows, A.columns);
    SlabIterator iterator = slab_iterator(cx, A);
    if (A.slabs) {
        sweep_through(&p.sweep, &work, &iterator);
        pivoting_run_in_slabs(&p, &iterator, pivots);
    } else if (sweep_run(&p.sweep) == STATUS_OK) {
        record_replay(&p.record);
    }
    workspace_release(&work);
    return agree(cx);
}
