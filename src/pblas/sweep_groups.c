#include "pblas/sweep_groups.h"

#include <assert.h>
#include <math.h>

Index sweep_panel_count(const Sweep *sweep)
{
    return ceil_div(sweep->panel_extent, sweep->layout.block);
}

void sweep_form_groups(Sweep *sweep)
{
    sweep->group =
        index_max(index_min(sweep->cx->products.depth / sweep->layout.block, sweep_panel_count(sweep)), 1);
}

Index sweep_inner_depth(const Sweep *sweep)
{
    Index power = 1;
    while (power < sweep->group)
        power *= 2;
    return power / 2 * sweep->layout.block;
}

static Index block_start(const Sweep *sweep, Index block)
{
    return index_min(index_max(block, 0) * sweep->layout.block, sweep->panel_extent);
}

Range sweep_span(const Sweep *sweep, Index first, Index end)
{
    const Index count = sweep_panel_count(sweep);
    return sweep->runs_backward ? range(block_start(sweep, count - end), block_start(sweep, count - first))
                                : range(block_start(sweep, first), block_start(sweep, end));
}

Range sweep_indices_after(const Sweep *sweep, const Panel *panel)
{
    return sweep->runs_backward ? range(0, panel->indices.begin) : range(panel->indices.end, sweep->extent);
}

/* Backwards the short group comes first, so the count starts as if it were whole. */
static Index place_of(const Sweep *sweep, Index number)
{
    const Index count = sweep_panel_count(sweep);
    return number + (sweep->runs_backward ? round_up(count, sweep->group) - count : 0);
}

Index sweep_place_in_group(const Sweep *sweep, const Panel *panel)
{
    return place_of(sweep, panel->number) % sweep->group;
}

bool sweep_ends_group(const Sweep *sweep, const Panel *panel)
{
    return sweep_place_in_group(sweep, panel) + 1 == sweep->group ||
           panel->number + 1 == sweep_panel_count(sweep);
}

Panel sweep_group_of(const Sweep *sweep, const Panel *panel)
{
    Panel all = *panel;
    if (sweep->group > 1)
        all.indices = all.pivots = panel->group;
    return all;
}

Panel sweep_panel_after(const Sweep *sweep, const Panel *done)
{
    Panel next = {.number = done->number + 1,
                  .indices = sweep_span(sweep, done->number + 1, done->number + 2),
                  .parts = {0, PANEL_PARTS}};
    const Index first = next.number - sweep_place_in_group(sweep, &next);
    next.pivots = sweep->pivot_limit > 0 ? range(done->pivots.end, done->pivots.end) : next.indices;
    next.group = sweep_span(sweep, first, first + sweep->group);
    next.slot = sweep->slots[place_of(sweep, next.number) / sweep->group % 2];
    if (sweep->method->place)
        sweep->method->place(sweep, &next);
    else
        next.message = view_columns(next.slot, range(0, sweep->method->measure(sweep, &next)));
    assert(sweep->method->place || next.message.columns <= next.slot.columns);
    return next;
}

/* In whole tiles of the product. */
static Index cut_at(const Update *update, Layout layout, Range indices, WorkShape shape, Index slice)
{
    const Index unit = device_info(queue_device(update->queue))->family == FAMILY_CPU ? 32 : 256;
    const Range own = layout_local_range(layout, indices);
    const double work = (double)slice / (double)update->slices;
    const double share = shape == WORK_FALLING  ? 1 - sqrt(1 - work)
                         : shape == WORK_RISING ? sqrt(work)
                                                : work;
    const Index cut = own.begin + unit * (Index)round(share * (double)range_size(own) / (double)unit);
    if (slice == 0)
        return indices.begin;
    return slice == update->slices || cut >= own.end ? indices.end : layout_global_row(layout, cut);
}

Range update_share(const Update *update, Layout layout, Range indices, WorkShape shape)
{
    return range(cut_at(update, layout, indices, shape, update->slice),
                 cut_at(update, layout, indices, shape, update->slice + 1));
}
