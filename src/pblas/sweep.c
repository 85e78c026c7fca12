#include "pblas/sweep.h"

#include "device/mark.h"
#include "local/product/reservation.h"
#include "pblas/sweep_groups.h"
#include "runtime/stream.h"
#include "runtime/turns.h"

Sweep sweep_over(Context *cx, const Method *method, Matrix A)
{
    const Index extent = matrix_by_rows(A).rows;
    return (Sweep){.method = method,
                   .cx = cx,
                   .type = matrix_type(A),
                   .layout = A.layout,
                   .extent = extent,
                   .panel_extent = extent,
                   .group = 1,
                   .factored = {0, extent},
                   .reached = {0, extent}};
}

void sweep_lay_out(Sweep *sweep, Workspace *work, Index entries)
{
    sweep->slots[0] = workspace_take(work, sweep->type, 1, entries);
    sweep->slots[1] =
        workspace_take(work, sweep->type, 1, sweep_panel_count(sweep) > sweep->group ? entries : 0);
    if (sweep->method->units)
        sweep->signal = workspace_take(work, TYPE_INDEX, 1, 1);
}

static Range indices_through(const Sweep *sweep, const Panel *panel)
{
    return sweep->runs_backward ? range(panel->indices.begin, sweep->extent) : range(0, panel->indices.end);
}

/* The numbers of the panels that this run makes or recalls. */
static Range panels_of_run(const Sweep *sweep)
{
    const Index count = sweep_panel_count(sweep), block = sweep->layout.block;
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

/* A rank that waits for messages, or for the backing store, does a slice of the deep update at each panel.
 * Otherwise that is one product, and the next group is made beside it. */
static bool is_sliced(const Sweep *sweep)
{
    return sweep->layout.ranks > 1 || sweep->recalls;
}

static bool makes_groups_beside(const Sweep *sweep)
{
    return sweep->group > 1 && sweep->method->units && !is_sliced(sweep);
}

static Queue *inner_queue(const Sweep *sweep)
{
    return makes_groups_beside(sweep) ? sweep->cx->fast : sweep->cx->bulk;
}

Queue *sweep_queue(const Sweep *sweep, const Panel *panel)
{
    return sweep_ends_group(sweep, panel) ? sweep->cx->bulk : inner_queue(sweep);
}

/* Whether a message may come or go while kernels work on the rest of its slot. */
static bool shares_slots(const Sweep *sweep)
{
    return sweep->cx->fast != sweep->cx->bulk || view_host_memory(sweep->slots[0]);
}

static bool concerns(const Sweep *sweep, const Update *update)
{
    return range_size(update->panels.indices) > 0 &&
           range_size(layout_local_range(sweep->layout, update->indices)) > 0;
}

static void apply(Sweep *sweep, Update update, Range indices)
{
    update.indices = range_intersection(indices, sweep->reached);
    if (sweep->method->apply && concerns(sweep, &update))
        sweep->method->apply(sweep, &update);
}

/* A group's work on the blocks after `reached`, and on the finished ones. */
static void apply_to_rest(Sweep *sweep, Update deep, const Panel *reached)
{
    apply(sweep, deep, sweep_indices_after(sweep, reached));
    deep.indices = indices_through(sweep, &deep.panels);
    if (!sweep->recalls && sweep->method->revisit && concerns(sweep, &deep))
        sweep->method->revisit(sweep, &deep);
}

static Update deep_update(const Sweep *sweep, const Panel *last)
{
    return (Update){sweep_group_of(sweep, last), .queue = sweep->cx->bulk, .is_deep = true, .slices = 1};
}

static void apply_inside_group(Sweep *sweep, const Panel *done, Range parts)
{
    const Index count = sweep_place_in_group(sweep, done) + 1, span = count & -count, next = done->number + 1;
    Update update = {*done, .queue = inner_queue(sweep), .slices = 1};
    update.panels.indices = update.panels.pivots = sweep_span(sweep, next - span, next);
    update.panels.parts = parts;
    apply(sweep, update, range_intersection(sweep_span(sweep, next, next + span), done->group));
}

/* The state of a run. */
typedef struct {
    Sweep *sweep;
    Panel done; /* without indices before the first */
    Update deep;
    Index stage; /* the parts that are made and sent together */
    Message messages[2][PANEL_PARTS];
} Run;

static bool factors_beside(const Sweep *sweep, const Panel *panel)
{
    return sweep->method->units && !sweep->is_staged && sweep_owns(sweep, panel) &&
           !sweep_is_recalled(sweep, panel);
}

/* Whether the fast queue's share of the device ends with this panel. */
static bool ends_reservation(const Sweep *sweep, const Panel *panel)
{
    return factors_beside(sweep, panel) && (!makes_groups_beside(sweep) || sweep_ends_group(sweep, panel));
}

/* On the owner. Returns the queue that fills the messages. */
static Queue *make_panel(Sweep *sweep, const Panel *panel)
{
    Context *cx = sweep->cx;
    if (sweep_is_recalled(sweep, panel)) {
        sweep->method->recall(sweep, cx->bulk, panel);
        queue_after(cx->link, cx->bulk);
        return cx->bulk;
    }
    Queue *queue = factors_beside(sweep, panel) ? cx->fast : cx->bulk;
    if (factors_beside(sweep, panel) &&
        (!makes_groups_beside(sweep) || panel->indices.begin == panel->group.begin)) {
        const Panel panels = makes_groups_beside(sweep) ? sweep_group_of(sweep, panel) : *panel;
        reservation_make(cx->bulk, queue, sweep->method->units(sweep, &panels), sweep->signal);
    }
    sweep->method->factor(sweep, queue, panel);
    if (ends_reservation(sweep, panel))
        reservation_release(queue, sweep->type);
    return queue;
}

/* A group's panels may arrive as soon as their slot is free, and need not wait for the bulk queue. */
static Queue *arrival_queue(const Sweep *sweep)
{
    return sweep->group > 1 && sweep->layout.ranks > 1 ? sweep->cx->fast : sweep->cx->bulk;
}

/* The owner makes these parts and sends them, and the others stand ready for them. Nobody waits. */
static void start_panel(Run *run, Panel panel, Range parts)
{
    Sweep *sweep = run->sweep;
    panel.parts = parts;
    Queue *queue = sweep_owns(sweep, &panel) ? make_panel(sweep, &panel) : arrival_queue(sweep);
    const View data[PANEL_PARTS] = {panel.message, panel.sequel};
    for (Index part = parts.begin; part < parts.end && !makes_groups_beside(sweep); part++)
        if (!view_is_empty(data[part]))
            run->messages[panel.number % 2][part] =
                stream_post(sweep->cx, queue, data[part], layout_owner(sweep->layout, panel.indices.begin));
}

static void reclaim(Run *run, Index number)
{
    for (Index part = 0; part < PANEL_PARTS; part++)
        stream_reclaim(run->sweep->cx, run->messages[number % 2][part], run->sweep->cx->bulk);
}

static void receive_panel(Run *run, Panel *panel, Range parts)
{
    Sweep *sweep = run->sweep;
    Context *cx = sweep->cx;
    const Message *messages = run->messages[panel->number % 2];
    if (range_size(parts) == 0 || range_size(panel->indices) == 0)
        return;
    if (sweep->pivot_limit > 0)
        panel->pivots.end += stream_read_head(cx, messages[0]);
    for (Index part = parts.begin; part < parts.end; part++)
        stream_await(cx, messages[part], cx->bulk);
    if (parts.begin == 0)
        reclaim(run, panel->number + 1); /* the panel before */
    if (parts.end < PANEL_PARTS)
        return;
    if (sweep->group > 1 && !shares_slots(sweep))
        reclaim(run, panel->number);
    if (ends_reservation(sweep, panel))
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

/* The group that has just ended updates these blocks of the next one. Its other work is shared out over the
 * steps. */
static void begin_group(Run *run, const Panel *next, Range indices)
{
    Sweep *sweep = run->sweep;
    run->deep = deep_update(sweep, &run->done);
    apply(sweep, run->deep, indices);
    if (is_sliced(sweep))
        run->deep.slices = index_min(sweep->group, panels_of_run(sweep).end - next->number);
}

/* Whether a group's first panel is begun before all of the last one has come. Its owner then packs the group
 * twice, which pays only once the updates are too short to hide the link. */
static bool stages_cross(const Run *run, const Panel *next)
{
    enum { CROSSING_ROWS = 16384 };
    const Sweep *sweep = run->sweep;
    return run->stage < PANEL_PARTS && next->cut == run->done.cut && next->cut < sweep->extent &&
           sweep->extent - next->indices.begin <= CROSSING_ROWS * sweep->layout.ranks;
}

static void apply_to_first_block(Sweep *sweep, const Panel *done, const Panel *next, Range parts)
{
    Update deep = deep_update(sweep, done);
    deep.panels.parts = parts;
    apply(sweep, deep, next->indices);
}

/* Stage by stage, the next panel's block takes what it still lacks, and the panel leaves. */
static void bring_on(Run *run, const Panel *next)
{
    Sweep *sweep = run->sweep;
    const bool has_done = range_size(run->done.indices) > 0,
               is_inside = has_done && sweep_place_in_group(sweep, next) > 0,
               crosses = has_done && !is_inside && stages_cross(run, next);
    if (!is_inside)
        queue_after(arrival_queue(sweep), sweep->cx->bulk);
    if (has_done && !is_inside && !crosses) {
        receive_panel(run, &run->done, range(run->stage, PANEL_PARTS));
        begin_group(run, next, next->group);
    }
    for (Range parts = {0, run->stage}; parts.begin < PANEL_PARTS;
         parts = range(parts.end, parts.end + run->stage)) {
        if ((is_inside || crosses) && parts.begin > 0)
            receive_panel(run, &run->done, parts);
        if (is_inside)
            apply_inside_group(sweep, &run->done, parts);
        if (crosses)
            apply_to_first_block(sweep, &run->done, next, parts);
        start_panel(run, *next, parts);
    }
    if (crosses)
        begin_group(run, next, range_intersection(sweep_indices_after(sweep, next), next->group));
}

/* Ranks that share a card take turns with their slices. The owner's comes first, since all wait for its
 * panel, and the next owner's last. */
static void apply_slice(Run *run, const Panel *next)
{
    Sweep *sweep = run->sweep;
    const Panel group = sweep_group_of(sweep, next);
    const Turn turn = sweep->group > 1 && !sweep->recalls
                          ? turn_begin(sweep->cx, layout_owner(sweep->layout, next->indices.begin),
                                       sweep->runs_backward ? 1 : -1)
                          : NO_TURN;
    apply_to_rest(sweep, run->deep, &group);
    turn_end(sweep->cx, turn);
    run->deep.slice++;
}

static Status step(Run *run)
{
    Sweep *sweep = run->sweep;
    Panel next = sweep_panel_after(sweep, &run->done);
    bring_on(run, &next);
    if (run->deep.slice < run->deep.slices)
        apply_slice(run, &next);
    write_back(sweep, &run->done);
    receive_panel(run, &next, range(0, run->stage));
    run->done = next;
    /* A step holds the host back, which must first queue all that runs beside an unsliced update. */
    const bool reports = is_sliced(sweep) || sweep_ends_group(sweep, &next) || is_last(sweep, &next);
    return reports ? report_step(sweep, &next) : STATUS_OK;
}

static void finish(Run *run)
{
    Sweep *sweep = run->sweep;
    receive_panel(run, &run->done, range(run->stage, PANEL_PARTS));
    if (sweep_ends_group(sweep, &run->done)) {
        const Update deep = deep_update(sweep, &run->done);
        apply_to_rest(sweep, deep, &deep.panels);
    } else {
        apply_inside_group(sweep, &run->done, range(0, PANEL_PARTS));
    }
}

Status sweep_run(Sweep *sweep)
{
    Run run = {sweep, .done = {.number = panels_of_run(sweep).begin - 1},
               .stage = sweep->is_staged && shares_slots(sweep) ? 1 : PANEL_PARTS};
    Status status = STATUS_OK;
    while (status == STATUS_OK && !is_last(sweep, &run.done))
        status = step(&run);
    if (status == STATUS_OK && range_size(run.done.indices) > 0)
        finish(&run);
    reclaim(&run, run.done.number + 1);
    reclaim(&run, run.done.number + 2);
    queue_phase(sweep->cx->bulk, PHASE_OTHER);
    return agree(sweep->cx);
}
