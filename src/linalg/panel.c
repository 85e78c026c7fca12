#include "linalg/panel.h"

#include "local/entries.h"
#include "local/moves.h"
#include "local/room.h"
#include "matrix/transfer.h"

static Range panel_rows(const PanelRoute *route, const Step *step)
{
    return range(step->row, route->A.rows);
}

static View own_piece(const PanelRoute *route, const Step *step)
{
    return matrix_sub(route->A, panel_rows(route, step), step->columns);
}

static bool is_root(const PanelRoute *route, const Step *step)
{
    return route->A.layout.rank == step->root;
}

/* On the root, packed[r] holds rank r's rows; elsewhere packed[root] holds this rank's. */
static void lay_out_pieces(PanelRoute *route, const Step *step)
{
    const Layout layout = route->A.layout;
    const Index own = own_piece(route, step).rows;
    const View all =
        lane_scratch(route->cx->link, "panel pieces", matrix_type(route->A),
                     is_root(route, step) ? route->A.rows - step->row - own : own, step_width(step));
    Index used = 0;
    for (Index rank = 0; rank < layout.ranks; rank++) {
        Index rows = rank == step->root ? own : 0;
        if (is_root(route, step) && rank != step->root)
            rows = range_size(layout_local_range(layout_of_rank(layout, rank), panel_rows(route, step)));
        rows = rank == layout.rank ? 0 : rows;
        route->packed[rank] = view_rows(all, range(used, used + rows));
        route->none[rank] = view_rows(all, range(0, 0));
        used += rows;
    }
}

void panel_take(PanelRoute *route, const Step *step)
{
    Context *cx = route->cx;
    lane_phase(cx->fast, PHASE_PANEL);
    if (route->A.layout.ranks == 1)
        return;
    lay_out_pieces(route, step);
    if (!is_root(route, step))
        local_copy(cx->fast, own_piece(route, step), route->packed[step->root]);
    lane_after(cx->link, cx->fast);
}

static void factor_on_root(PanelRoute *route, const Step *step)
{
    Lane *fast = route->cx->fast;
    const Layout layout = route->A.layout;
    const Index rows = route->A.rows - step->row;
    /* Padded, so that the panel's columns do not share cache sets. */
    const View transposed = view_columns(
        lane_scratch(fast, "panel", matrix_type(route->A), step_width(step), round_up(rows, 32) + 16),
        range(0, rows));

    lane_phase(fast, PHASE_PANEL);
    for (Index rank = 0; rank < layout.ranks; rank++)
        local_transpose_rows(fast, rank == layout.rank ? own_piece(route, step) : route->packed[rank],
                             row_map(layout_of_rank(layout, rank), step->row, step->row), transposed);
    local_pivot_panel(fast, (PivotPanel){transposed, step->top, step->plan}, route->threshold);
    for (Index rank = 0; rank < layout.ranks; rank++)
        local_transpose_back(fast, transposed,
                             rank == layout.rank ? own_piece(route, step) : route->packed[rank],
                             row_map(layout_of_rank(layout, rank), step->row, step->row));
    room_release(fast, matrix_type(route->A));
}

void panel_factor(PanelRoute *route, const Step *step)
{
    const bool receives = is_root(route, step);
    transfer_exchange(route->cx, receives ? route->none : route->packed,
                      receives ? route->packed : route->none);
    if (receives)
        factor_on_root(route, step);
}

void panel_await(PanelRoute *route)
{
    if (route->A.layout.ranks > 1)
        lane_after(route->cx->link, route->cx->fast);
}

void panel_confirm(Context *cx, const Step *step)
{
    if (step_host_list(step, PLAN_SOURCE)[step_width(step)] != 0)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "the pivot search stalled, because the GPU did not run all of its work-groups at once; "
                  "give the job the whole card, or use --kernels gpu");
}

Status panel_return(PanelRoute *route, Step *step, bool needs_plan)
{
    Context *cx = route->cx;
    const bool sends = is_root(route, step);
    if (!needs_plan)
        return STATUS_OK;
    if (sends)
        lane_read(route->A.layout.ranks > 1 ? cx->link : cx->fast, step->plan, step->host_plan);
    comm_broadcast(cx->comm, step->host_plan, view_bytes(step->plan), step->root);
    panel_confirm(cx, step);
    TRY(agree(cx));
    step->count = step_host_list(step, PLAN_CURSOR)[step_width(step)];

    transfer_broadcast(cx, step->top, step->root);
    transfer_exchange(cx, sends ? route->packed : route->none, sends ? route->none : route->packed);
    if (!sends) {
        lane_phase(cx->fast, PHASE_PANEL);
        local_copy(cx->fast, route->packed[step->root], own_piece(route, step));
        lane_write(cx->fast, step->plan, step->host_plan);
    }
    return STATUS_OK;
}
