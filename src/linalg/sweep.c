#include "linalg/sweep.h"

#include "local/room.h"
#include "matrix/slabs/home.h"
#include "matrix/stream.h"

#include <assert.h>

Sweep sweep_over(Context *cx, const Method *method, Matrix A)
{
    const Index lines = matrix_by_lines(A).rows;
    return (Sweep){.method = method,
                   .cx = cx,
                   .type = matrix_type(A),
                   .layout = A.layout,
                   .lines = lines,
                   .panel_lines = lines,
                   .factored = {0, lines},
                   .reached = {0, lines}};
}

void sweep_lay_out(Sweep *sweep, Workspace *work, Index entries)
{
    sweep->slots[0] = workspace_take(work, sweep->type, 1, entries);
    sweep->slots[1] =
        workspace_take(work, sweep->type, 1, sweep->panel_lines > sweep->layout.block ? entries : 0);
    if (sweep->method->units)
        sweep->signal = workspace_take(work, TYPE_INDEX, 1, 1);
}

static Index panel_count(const Sweep *sweep)
{
    return ceil_div(sweep->panel_lines, sweep->layout.block);
}

static Index block_start(const Sweep *sweep, Index block)
{
    return index_min(index_max(block, 0) * sweep->layout.block, sweep->panel_lines);
}

Range sweep_span(const Sweep *sweep, Index first, Index end)
{
    const Index count = panel_count(sweep);
    return sweep->runs_backward ? range(block_start(sweep, count - end), block_start(sweep, count - first))
                                : range(block_start(sweep, first), block_start(sweep, end));
}

static Range lines_after(const Sweep *sweep, const Panel *panel)
{
    return sweep->runs_backward ? range(0, panel->lines.begin) : range(panel->lines.end, sweep->lines);
}

static Range lines_through(const Sweep *sweep, const Panel *panel)
{
    return sweep->runs_backward ? range(panel->lines.begin, sweep->lines) : range(0, panel->lines.end);
}

/* The numbers of the panels that this run makes or recalls. */
static Range panels_of_run(const Sweep *sweep)
{
    const Index count = panel_count(sweep), block = sweep->layout.block;
    const Range blocks = range(index_min(sweep->factored.begin / block, count),
                               index_min(ceil_div(sweep->factored.end, block), count));
    const Range own = sweep->runs_backward ? range(count - blocks.end, count - blocks.begin) : blocks;
    return range(sweep->recalls ? 0 : own.begin, own.end);
}

static bool is_last(const Sweep *sweep, const Panel *panel)
{
    return panel->number + 1 == panels_of_run(sweep).end ||
           (sweep->pivot_limit > 0 && panel->pivots.end == sweep->pivot_limit);
}

static Panel panel_after(const Sweep *sweep, const Panel *done)
{
    Panel next = {.number = done->number + 1, .lines = sweep_span(sweep, done->number + 1, done->number + 2)};
    next.pivots = sweep->pivot_limit > 0 ? range(done->pivots.end, done->pivots.end) : next.lines;
    const View slot = sweep->slots[next.number % 2];
    next.message = view_columns(slot, range(0, sweep->method->measure(sweep, &next)));
    assert(next.message.columns <= slot.columns);
    return next;
}

static bool holds_any(const Sweep *sweep, Range lines)
{
    return range_size(layout_local_range(sweep->layout, lines)) > 0;
}

static void apply(Sweep *sweep, const Panel *panel, Range lines)
{
    lines = range_overlap(lines, sweep->reached);
    if (range_size(panel->lines) > 0 && sweep->method->apply && holds_any(sweep, lines))
        sweep->method->apply(sweep, panel, lines);
}

static void revisit(Sweep *sweep, const Panel *panel)
{
    if (range_size(panel->lines) > 0 && !sweep->recalls && sweep->method->revisit &&
        holds_any(sweep, lines_through(sweep, panel)))
        sweep->method->revisit(sweep, panel, lines_through(sweep, panel));
}

/* The owner factors the panel and sends it, and the others stand ready for it. Nobody waits. */
static Message start_panel(Sweep *sweep, const Panel *panel)
{
    Context *cx = sweep->cx;
    Lane *lane = cx->bulk;
    if (sweep_owns(sweep, panel) && sweep_is_recalled(sweep, panel)) {
        sweep->method->recall(sweep, lane, panel);
        lane_after(cx->link, lane);
    } else if (sweep_owns(sweep, panel) && sweep->method->units) {
        lane = cx->fast;
        room_make(cx->bulk, lane, sweep->method->units(sweep, panel), sweep->signal);
        sweep->method->factor(sweep, lane, panel);
        room_release(lane, sweep->type);
    } else if (sweep_owns(sweep, panel)) {
        sweep->method->factor(sweep, lane, panel);
    }
    if (view_is_empty(panel->message))
        return (Message){0};
    const bool is_redirected = sweep_owns(sweep, panel) && sweep->method->outgoing;
    return stream_post(cx, lane, is_redirected ? sweep->method->outgoing(sweep, panel) : panel->message,
                       layout_owner(sweep->layout, panel->lines.begin));
}

static void receive_panel(Sweep *sweep, Panel *panel, Message message)
{
    Context *cx = sweep->cx;
    if (sweep->pivot_limit > 0)
        panel->pivots.end += stream_read_head(cx, message);
    stream_await(cx, message, cx->bulk);
    if (sweep_owns(sweep, panel) && sweep->method->units && !sweep_is_recalled(sweep, panel))
        room_close(cx->bulk, cx->fast);
    if (sweep->method->receive)
        sweep->method->receive(sweep, panel);
}

/* A slab's finished block leaves while the next is factored, where two lanes may use one buffer. */
static void send_home(const Sweep *sweep, const Panel *done)
{
    Context *cx = sweep->cx;
    if (!sweep->visit || cx->fast == cx->bulk)
        return;
    if (!sweep_is_recalled(sweep, done))
        visit_store_until(sweep->visit, cx->link, done->lines.end);
    lane_after(cx->link, cx->fast);
}

static double work_of(const Sweep *sweep, Index lines)
{
    const Method *method = sweep->method;
    return method->operations ? method->operations(sweep, lines) * type_operations(sweep->type)
                              : (double)lines;
}

/* The work of a slab's first panels, where an earlier one counts 1, and its own reach ever fewer lines. */
static double slab_work(const Sweep *sweep, Index panels)
{
    const Index own = ceil_div(range_size(sweep->factored), sweep->layout.block);
    const Index earlier = sweep->recalls ? index_max(range_size(panels_of_run(sweep)) - own, 0) : panels;
    const double begun = (double)index_max(panels - earlier, 0);
    return (double)index_min(panels, earlier) + begun - begun * begun / (double)(2 * own);
}

/* Over a slab these are shares, which its visit turns into operations. */
static Status report_step(const Sweep *sweep, const Panel *next)
{
    const Range panels = panels_of_run(sweep);
    const bool is_whole = range_size(sweep->factored) == sweep->lines;
    const double done = is_whole ? work_of(sweep, range_size(sweep_span(sweep, 0, next->number)))
                                 : slab_work(sweep, next->number - panels.begin);
    return context_step(sweep->cx, sweep->method->name, done,
                        is_whole ? work_of(sweep, sweep->panel_lines) : slab_work(sweep, range_size(panels)));
}

Status sweep_run(Sweep *sweep)
{
    Context *cx = sweep->cx;
    Message messages[2] = {{0}};
    Panel done = {.number = panels_of_run(sweep).begin - 1};
    Status status = STATUS_OK;
    while (status == STATUS_OK && !is_last(sweep, &done)) {
        Panel next = panel_after(sweep, &done);
        Message *message = &messages[next.number % 2];
        stream_reclaim(cx, *message, cx->bulk);

        apply(sweep, &done, next.lines);
        *message = start_panel(sweep, &next);
        apply(sweep, &done, lines_after(sweep, &next));
        revisit(sweep, &done);
        send_home(sweep, &done);
        receive_panel(sweep, &next, *message);

        done = next;
        status = report_step(sweep, &next);
    }
    if (status == STATUS_OK) {
        apply(sweep, &done, lines_after(sweep, &done));
        revisit(sweep, &done);
    }
    for (Index k = done.number + 1; k <= done.number + 2; k++)
        stream_reclaim(cx, messages[k % 2], cx->bulk);
    lane_phase(cx->bulk, PHASE_OTHER);
    return agree(cx);
}

Status sweep_slab(Sweep *sweep, Range lines)
{
    sweep->factored = sweep->reached = lines;
    sweep->recalls = true;
    return sweep_run(sweep);
}

Status sweep_panels_of(Sweep *sweep, Range lines)
{
    sweep->factored = lines;
    return sweep_run(sweep);
}

void sweep_through(Sweep *sweep, Workspace *work, Visit *visit)
{
    const Matrix lines = matrix_by_lines(visit->A);
    sweep->visit = visit;
    sweep->arrival = workspace_take(work, sweep->type, sweep_width(sweep), lines.columns);
    visit->kind = VISIT_CHANGES;
    visit->task = sweep->method->name;
    visit->subject = sweep;
    if (work->device)
        lane_after(sweep->cx->link, sweep->cx->bulk);
}

View sweep_fetch(Sweep *sweep, const Panel *panel, Range along)
{
    Context *cx = sweep->cx;
    const Index width = range_size(panel->lines), length = range_size(along);
    const bool is_across = view_is_column_major(matrix_by_lines(sweep->visit->A).local);
    const View lines = is_across ? view_transposed(view_reshaped(sweep->arrival, 0, length, width))
                                 : view_reshaped(sweep->arrival, 0, width, length);
    home_read_patch(cx, sweep->visit->home, cx->link, panel->lines, along, lines);
    lane_after(cx->bulk, cx->link);
    return sweep->visit->A.is_dealt_by_columns ? view_transposed(lines) : lines;
}
