#include "pblas/sweep.h"

#include "local/entrywise/entries.h"
#include "local/product/reservation.h"
#include "matrix/slabs/backing_store.h"
#include "runtime/stream.h"

#include <assert.h>

Sweep sweep_over(Context *cx, const Method *method, Matrix A)
{
    const Index extent = matrix_by_rows(A).rows;
    return (Sweep){.method = method,
                   .cx = cx,
                   .type = matrix_type(A),
                   .layout = A.layout,
                   .extent = extent,
                   .panel_extent = extent,
                   .factored = {0, extent},
                   .reached = {0, extent}};
}

void sweep_lay_out(Sweep *sweep, Workspace *work, Index entries)
{
    sweep->slots[0] = workspace_take(work, sweep->type, 1, entries);
    sweep->slots[1] =
        workspace_take(work, sweep->type, 1, sweep->panel_extent > sweep->layout.block ? entries : 0);
    if (sweep->method->units)
        sweep->signal = workspace_take(work, TYPE_INDEX, 1, 1);
}

static Index panel_count(const Sweep *sweep)
{
    return ceil_div(sweep->panel_extent, sweep->layout.block);
}

static Index block_start(const Sweep *sweep, Index block)
{
    return index_min(index_max(block, 0) * sweep->layout.block, sweep->panel_extent);
}

Range sweep_span(const Sweep *sweep, Index first, Index end)
{
    const Index count = panel_count(sweep);
    return sweep->runs_backward ? range(block_start(sweep, count - end), block_start(sweep, count - first))
                                : range(block_start(sweep, first), block_start(sweep, end));
}

Range sweep_indices_after(const Sweep *sweep, const Panel *panel)
{
    return sweep->runs_backward ? range(0, panel->indices.begin) : range(panel->indices.end, sweep->extent);
}

static Range indices_through(const Sweep *sweep, const Panel *panel)
{
    return sweep->runs_backward ? range(panel->indices.begin, sweep->extent) : range(0, panel->indices.end);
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

static Index measure(const Sweep *sweep, const Panel *panel)
{
    if (!sweep->method->replicates)
        return sweep->method->measure(sweep, panel);
    const bool has_message = sweep->layout.ranks > 1 || sweep_is_recalled(sweep, panel);
    return has_message ? submatrix_entries(sweep->method->replicates(sweep, panel)) : 0;
}

static Panel panel_after(const Sweep *sweep, const Panel *done)
{
    Panel next = {.number = done->number + 1,
                  .indices = sweep_span(sweep, done->number + 1, done->number + 2)};
    next.pivots = sweep->pivot_limit > 0 ? range(done->pivots.end, done->pivots.end) : next.indices;
    const View slot = sweep->slots[next.number % 2];
    next.message = view_columns(slot, range(0, measure(sweep, &next)));
    assert(next.message.columns <= slot.columns);
    return next;
}

static bool holds_any(const Sweep *sweep, Range indices)
{
    return range_size(layout_local_range(sweep->layout, indices)) > 0;
}

static void apply(Sweep *sweep, const Panel *panel, Range indices)
{
    indices = range_intersection(indices, sweep->reached);
    if (range_size(panel->indices) > 0 && sweep->method->apply && holds_any(sweep, indices))
        sweep->method->apply(sweep, panel, indices);
}

static void revisit(Sweep *sweep, const Panel *panel)
{
    if (range_size(panel->indices) > 0 && !sweep->recalls && sweep->method->revisit &&
        holds_any(sweep, indices_through(sweep, panel)))
        sweep->method->revisit(sweep, panel, indices_through(sweep, panel));
}

ReplicatedPanel sweep_replica(const Sweep *sweep, const Panel *panel)
{
    const Submatrix A = sweep->method->replicates(sweep, panel);
    const bool is_in_place = sweep_owns(sweep, panel) && !sweep_is_recalled(sweep, panel);
    return panel_replicated(A, is_in_place ? submatrix_view(A) : panel_in_message(A, panel->message, 0));
}

/* On the owner. Returns what is to be sent. */
static View factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    sweep->method->factor(sweep, queue, panel);
    if (!sweep->method->replicates || view_is_empty(panel->message))
        return panel->message;
    const Submatrix A = sweep->method->replicates(sweep, panel);
    if (!A.matrix.is_distributed_by_columns && stream_sends_in_place(submatrix_view(A)))
        return submatrix_view(A);
    local_copy(queue, submatrix_view(A), panel_in_message(A, panel->message, 0));
    return panel->message;
}

static void recall(Sweep *sweep, Queue *queue, const Panel *panel)
{
    if (!sweep->method->replicates) {
        sweep->method->recall(sweep, queue, panel);
        return;
    }
    const Submatrix A = sweep->method->replicates(sweep, panel);
    local_copy(queue, sweep_fetch(sweep, panel, A.matrix.is_distributed_by_columns ? A.rows : A.columns),
               panel_in_message(A, panel->message, 0));
}

/* The owner factors the panel and sends it, and the others stand ready for it. Nobody waits. */
static Message start_panel(Sweep *sweep, const Panel *panel)
{
    Context *cx = sweep->cx;
    Queue *queue = cx->bulk;
    View data = panel->message;
    if (sweep_owns(sweep, panel) && sweep_is_recalled(sweep, panel)) {
        recall(sweep, queue, panel);
        queue_after(cx->link, queue);
    } else if (sweep_owns(sweep, panel) && sweep->method->units) {
        queue = cx->fast;
        reservation_make(cx->bulk, queue, sweep->method->units(sweep, panel), sweep->signal);
        data = factor(sweep, queue, panel);
        reservation_release(queue, sweep->type);
    } else if (sweep_owns(sweep, panel)) {
        data = factor(sweep, queue, panel);
    }
    if (view_is_empty(data))
        return (Message){0};
    return stream_post(cx, queue, data, layout_owner(sweep->layout, panel->indices.begin));
}

static void receive_panel(Sweep *sweep, Panel *panel, Message message)
{
    Context *cx = sweep->cx;
    if (sweep->pivot_limit > 0)
        panel->pivots.end += stream_read_head(cx, message);
    stream_await(cx, message, cx->bulk);
    if (sweep_owns(sweep, panel) && sweep->method->units && !sweep_is_recalled(sweep, panel))
        reservation_close(cx->bulk, cx->fast);
    if (sweep->method->receive)
        sweep->method->receive(sweep, panel);
}

/* A slab's finished block leaves while the next is factored, where two queues may use one buffer. */
static void write_back(const Sweep *sweep, const Panel *done)
{
    Context *cx = sweep->cx;
    if (!sweep->iterator || cx->fast == cx->bulk)
        return;
    if (!sweep_is_recalled(sweep, done))
        slab_store_until(sweep->iterator, cx->link, done->indices.end);
    queue_after(cx->link, cx->fast);
}

static double work_of(const Sweep *sweep, Index extent)
{
    const Method *method = sweep->method;
    return method->operations ? method->operations(sweep, extent) * type_operations(sweep->type)
                              : (double)extent;
}

/* The work of a slab's first panels, where an earlier one counts 1, and its own reach ever fewer blocks. */
static double slab_work(const Sweep *sweep, Index panels)
{
    const Index own = ceil_div(range_size(sweep->factored), sweep->layout.block);
    const Index earlier = sweep->recalls ? index_max(range_size(panels_of_run(sweep)) - own, 0) : panels;
    const double begun = (double)index_max(panels - earlier, 0);
    return (double)index_min(panels, earlier) + begun - begun * begun / (double)(2 * own);
}

/* Over a slab these are shares, which its iterator turns into operations. */
static Status report_step(const Sweep *sweep, const Panel *next)
{
    const Range panels = panels_of_run(sweep);
    const bool is_whole = range_size(sweep->factored) == sweep->extent;
    const double done = is_whole ? work_of(sweep, range_size(sweep_span(sweep, 0, next->number)))
                                 : slab_work(sweep, next->number - panels.begin);
    return context_step(sweep->cx, sweep->method->name, done,
                        is_whole ? work_of(sweep, sweep->panel_extent)
                                 : slab_work(sweep, range_size(panels)));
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

        apply(sweep, &done, next.indices);
        *message = start_panel(sweep, &next);
        apply(sweep, &done, sweep_indices_after(sweep, &next));
        revisit(sweep, &done);
        write_back(sweep, &done);
        receive_panel(sweep, &next, *message);

        done = next;
        status = report_step(sweep, &next);
    }
    if (status == STATUS_OK) {
        apply(sweep, &done, sweep_indices_after(sweep, &done));
        revisit(sweep, &done);
    }
    for (Index k = done.number + 1; k <= done.number + 2; k++)
        stream_reclaim(cx, messages[k % 2], cx->bulk);
    queue_phase(cx->bulk, PHASE_OTHER);
    return agree(cx);
}

Status sweep_slab(Sweep *sweep, Range indices)
{
    sweep->factored = sweep->reached = indices;
    sweep->recalls = true;
    return sweep_run(sweep);
}

Status sweep_panels_of(Sweep *sweep, Range indices)
{
    sweep->factored = indices;
    return sweep_run(sweep);
}

void sweep_through(Sweep *sweep, Workspace *work, SlabIterator *iterator)
{
    const Matrix by_rows = matrix_by_rows(iterator->A);
    sweep->iterator = iterator;
    sweep->arrival = workspace_take(work, sweep->type, sweep_width(sweep), by_rows.columns);
    iterator->kind = SLAB_UPDATE;
    iterator->task = sweep->method->name;
    iterator->subject = sweep;
    if (work->device)
        queue_after(sweep->cx->link, sweep->cx->bulk);
}

View sweep_fetch(Sweep *sweep, const Panel *panel, Range along)
{
    Context *cx = sweep->cx;
    const Index width = range_size(panel->indices), length = range_size(along);
    const bool is_across = view_is_column_major(matrix_by_rows(sweep->iterator->A).local);
    const View band = is_across ? view_transposed(view_reshaped(sweep->arrival, 0, length, width))
                                : view_reshaped(sweep->arrival, 0, width, length);
    backing_read_patch(cx, sweep->iterator->backing, cx->link, panel->indices, along, band);
    queue_after(cx->bulk, cx->link);
    return sweep->iterator->A.is_distributed_by_columns ? view_transposed(band) : band;
}
