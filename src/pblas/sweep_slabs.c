/* A sweep over a matrix that is out of core. */
#include "pblas/sweep.h"

#include "matrix/slabs/backing_store.h"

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
