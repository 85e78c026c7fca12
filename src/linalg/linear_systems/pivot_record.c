#include "linalg/linear_systems/pivot_record.h"

#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

enum { WAITING_LIMIT = 256 };

PivotRecord record_create(Context *cx, Workspace *work, ScalarType type, Index width, Index panels)
{
    const Index capacity = index_min(panels, WAITING_LIMIT);
    return (PivotRecord){.cx = cx,
                         .plans = workspace_take(work, TYPE_INDEX, capacity, PLAN_ROWS * (width + 1)),
                         .candidates = workspace_take(work, type, capacity, width),
                         .width = width};
}

void record_begin(PivotRecord *record, Pivots *pivots, Index rows, Index columns)
{
    record->pivots = pivots;
    record->columns = range(0, 0);
    pivots->rank = 0;
    for (Index i = 0; i < rows; i++)
        pivots->permutation[i] = i;
    memset(pivots->candidates, 0, (size_t)columns * sizeof(Scalar));
}

void record_keep(PivotRecord *record, Queue *queue, PivotPanel panel)
{
    if (record->waiting == record->plans.rows) {
        queue_after(record->cx->bulk, queue);
        record_replay(record);
    }
    const Range row = range(record->waiting, record->waiting + 1);
    local_keep_pivots(queue, panel, view_rows(record->plans, row), view_rows(record->candidates, row));
    record->waiting++;
    record->columns.end += panel.top.columns;
}

/* Makes one panel's moves on the permutation. Its list of targets is not needed, and holds the pivot rows. */
static void replay(Index *plan, Range columns, Pivots *pivots)
{
    const Index width = range_size(columns);
    const Index *sources = plan + PLAN_SOURCE * (width + 1),
                *displaced_to = plan + PLAN_DISPLACED_TO * (width + 1);
    Index *held = plan + PLAN_TARGET * (width + 1), *rows = pivots->permutation + pivots->rank, count = 0;
    const Index found = plan[PLAN_CURSOR * (width + 1) + width];
    for (Index j = 0; j < width && count < found; j++)
        if (sources[j] >= 0) {
            held[count++] = rows[sources[j]];
            pivots->columns[pivots->rank++] = columns.begin + j;
        }
    for (Index i = 0; i < count; i++)
        if (displaced_to[i] >= 0)
            rows[displaced_to[i]] = rows[i];
    memcpy(rows, held, (size_t)count * sizeof *rows);
}

void record_replay(PivotRecord *record)
{
    Context *cx = record->cx;
    const View waiting = view_rows(record->plans, range(0, record->waiting));
    Index *plans = allocate(cx->fault, waiting.rows * waiting.columns, sizeof *plans);
    if (plans)
        queue_read(cx->bulk, waiting, plans);
    values_download(cx, view_reshaped(record->candidates, 0, 1, range_size(record->columns)),
                    record->pivots->candidates + record->columns.begin);
    for (Index k = 0; plans && k < waiting.rows && !faulted(cx->fault); k++) {
        const Index begin = record->columns.begin + k * record->width;
        const Range columns = range(begin, index_min(begin + record->width, record->columns.end));
        Index *plan = plans + k * waiting.columns;
        if (plan[PLAN_SOURCE * (range_size(columns) + 1) + range_size(columns)] != 0)
            fault_set(cx->fault, STATUS_RESOURCE,
                      "the pivot search stalled, because the GPU did not run all of its work-groups at once; "
                      "give the job the whole card, or use --kernels gpu");
        else
            replay(plan, columns, record->pivots);
        if (record->on_panel && !faulted(cx->fault))
            record->on_panel(record->listener, columns);
    }
    free(plans);
    record->waiting = 0;
    record->columns.begin = record->columns.end;
}
