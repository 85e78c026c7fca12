#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"
#include "local/product/reservation.h"
#include "runtime/engines.h"

/* A message holds the count of pivots and the plan, then the top, then the multipliers. */
enum { ALIGNMENT = 32, NARROWEST_PIECE = 4096, PIECES_OF_SLABS = 4 };

static Index top_offset(ScalarType type, Index width)
{
    const Index bytes = (1 + PLAN_ROWS * (width + 1)) * (Index)sizeof(Index);
    return round_up(ceil_div(bytes, (Index)type_size(type)), ALIGNMENT);
}

static Index multipliers_offset(ScalarType type, Index width)
{
    return top_offset(type, width) + round_up((width + 1) * width, ALIGNMENT);
}

/* An even, padded row length keeps pairs aligned and rows in different cache sets. */
static Index padded(Index length)
{
    return round_up(length, ALIGNMENT) + ALIGNMENT / 2;
}

static Index message_size(ScalarType type, Index width, Index rows)
{
    return multipliers_offset(type, width) + width * padded(rows);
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

Index pivoting_measure(const Sweep *sweep, const Panel *panel)
{
    return message_size(sweep->type, range_size(panel->indices),
                        range_size(rows_reached((const Pivoting *)sweep, panel)));
}

PivotPanel pivoting_parts(const Pivoting *p, const Panel *panel)
{
    const View message = panel->message, indices = view_dense(message.buffer, TYPE_INDEX, 1, 1);
    const Index width = range_size(panel->indices), rows = range_size(rows_reached(p, panel));
    return (PivotPanel){
        .count = indices,
        .plan = view_reshaped(indices, 1, PLAN_ROWS, width + 1),
        .top = view_reshaped(message, top_offset(message.type, width), width + 1, width),
        .transposed =
            view_columns(view_reshaped(message, multipliers_offset(message.type, width), width, padded(rows)),
                         range(0, rows))};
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

void pivoting_receive(Sweep *sweep, const Panel *panel)
{
    Pivoting *p = (Pivoting *)sweep;
    p->applied = pivoting_parts(p, panel);
    const View all = view_transposed(p->applied.transposed);
    p->multipliers = left_operand(
        p->elimination->reaches_above ? all : view_rows(all, range(range_size(panel->pivots), all.rows)));
    p->solved = (Piece){0};
    record_keep(&p->record, p->applied);
    if (sweep->iterator && sweep_owns(sweep, panel) && !sweep_is_recalled(sweep, panel))
        pivoting_keep_head(p, panel);
}

bool pivoting_next_piece(const Pivoting *p, const Panel *panel, Range *columns, Piece *piece)
{
    const Range local = layout_local_range(p->A.layout, *columns);
    const Index count = index_min(range_size(local), p->pivot_rows.columns);
    if (count == 0 || range_size(panel->pivots) == 0)
        return false;
    const Index end =
        count < range_size(local) ? layout_global_row(p->A.layout, local.begin + count) : columns->end;
    *piece = (Piece){range(columns->begin, end),
                     view_sub(p->pivot_rows, range(0, range_size(panel->indices)), range(0, count))};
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

void pivoting_take_rows(Pivoting *p, const Panel *panel, Piece piece)
{
    Queue *bulk = p->sweep.cx->bulk;
    const View rows = matrix_sub(p->A, range(panel->pivots.begin, p->A.rows), piece.columns);
    queue_phase(bulk, PHASE_SWAP);
    local_move_rows(bulk, piece.W.rows, rows_listed(rows, panel_list(p->applied, PLAN_SOURCE)),
                    rows_in_order(piece.W));
    local_move_rows(bulk, range_size(panel->pivots), rows_in_order(rows),
                    rows_listed(rows, panel_list(p->applied, PLAN_DISPLACED_TO)));
}

/* A solve is a chain of short kernels, so if one piece can hold all columns that the panel reaches, it runs
 * once. */
static void solve_for(Pivoting *p, const Panel *panel, Piece piece)
{
    Range rest = columns_reached(p, panel);
    if (!pivoting_next_piece(p, panel, &rest, &p->solved) || range_size(rest) > 0)
        p->solved = piece;
    pivoting_take_rows(p, panel, p->solved);
    queue_phase(p->solve.queue, PHASE_SOLVE);
    p->elimination->solve(p, panel, p->solved);
}

void pivoting_apply(Sweep *sweep, const Panel *panel, Range columns)
{
    Pivoting *p = (Pivoting *)sweep;
    for (Piece piece; pivoting_next_piece(p, panel, &columns, &piece);) {
        if (range_size(range_intersection(piece.columns, p->solved.columns)) == 0)
            solve_for(p, panel, piece);
        queue_phase(p->update.queue, PHASE_UPDATE);
        p->elimination->update(p, panel, piece_within(p, p->solved, piece.columns));
    }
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
    if (threshold >= 0)
        p.sweep.pivot_limit = A.rows;
    else
        p.sweep.panel_extent = index_min(A.rows, A.columns);
    const Index width = sweep_width(&p.sweep);
    const Index piece = index_max(
        index_min(context_piece(cx, A.local.columns),
                  A.slabs ? index_max(A.rows / PIECES_OF_SLABS, width) : index_max(A.rows, NARROWEST_PIECE)),
        1);
    sweep_lay_out(&p.sweep, work, message_size(type, width, A.rows));
    const Engine searching = context_engine(cx, work, cx->fast, type, width, index_max(A.rows, width),
                                            pivot_depth(cx->fast, type, width));
    p.search = pivot_work_create(work, searching, A.rows);
    p.update = context_tall_engine(cx, work, cx->bulk, type, A.rows, piece, width);
    p.solve = engine_beside(work, &p.update, type, width, triangle_depth(cx->bulk, type, width));
    if (reaches_above && width >= p.update.integer_depth) {
        const Engine native = engine_as_native(p.update);
        p.pivot_block = engine_beside(work, &native, type, width, width);
    }
    p.pivot_rows = view_columns(workspace_take(work, type, width, padded(piece)), range(0, piece));
    p.identity = workspace_take(work, type, reaches_above ? width : 0, width);
    if (A.slabs)
        p.head = workspace_take(work, type, 1, multipliers_offset(type, width));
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
    local_copy_part(cx->bulk, p.identity, MASK_OF(PART_UNIT), p.identity);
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
