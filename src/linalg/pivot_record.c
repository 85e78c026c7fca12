#include "linalg/pivot_record.h"

#include "linalg/panel.h"
#include "local/entries.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

PivotRecord record_create(Context *cx, Matrix A, bool skips_columns)
{
    const Index columns = skips_columns ? A.columns : index_min(A.rows, A.columns);
    const Index block = index_min(A.layout.block, columns), plan_rows = PLAN_ROWS * ceil_div(columns, block);
    return (PivotRecord){.cx = cx,
                         .A = A,
                         .columns = columns,
                         .block = block,
                         .is_read_each_step = skips_columns || A.layout.ranks > 1,
                         .plans = lane_scratch(cx->fast, "plans", TYPE_INDEX, plan_rows, block + 1),
                         .candidates = lane_scratch(cx->fast, "candidates", matrix_type(A), 1, columns),
                         .host_plans = allocate(cx->fault, plan_rows * (block + 1), sizeof(Index))};
}

void record_destroy(PivotRecord *record)
{
    free(record->host_plans);
}

static Step describe_step(const PivotRecord *record, Index number, Index row)
{
    const Index begin = index_min(number * record->block, record->columns);
    const Index width = row < record->A.rows ? index_min(record->block, record->columns - begin) : 0;
    const Index plan_start = number * PLAN_ROWS * (record->block + 1);
    return (Step){.number = number,
                  .row = row,
                  .columns = range(begin, begin + width),
                  .count = width,
                  /* The rank that has just given up a block of rows has the least to update. */
                  .root = (int)((number + record->A.layout.ranks - 1) % record->A.layout.ranks),
                  .plan = view_reshaped(record->plans, plan_start, PLAN_ROWS, width + 1),
                  .host_plan = width > 0 ? record->host_plans + plan_start : NULL};
}

Step record_step_after(const PivotRecord *record, const Step *step)
{
    Step next = describe_step(record, step ? step->number + 1 : 0, step ? step->row + step->count : 0);
    const View top = lane_scratch(record->cx->link, next.number % 2 ? "odd top" : "even top",
                                  matrix_type(record->A), record->block + 1, record->block);
    next.top = view_reshaped(top, 0, step_width(&next) + 1, step_width(&next));
    return next;
}

void record_keep(PivotRecord *record, const Step *step)
{
    const Index width = step_width(step);
    local_copy(record->cx->fast, view_rows(step->top, range(width, width + 1)),
               view_columns(record->candidates, step->columns));
    record->steps = step->number + 1;
}

/* Replays one step's moves on the permutation. `held` has room for the step's pivots. */
static void replay(const Step *step, Pivots *pivots, Index *held)
{
    const Index *sources = step_host_list(step, PLAN_SOURCE),
                *refuges = step_host_list(step, PLAN_DISPLACED_TO);
    Index *rows = pivots->permutation + step->row, count = 0;
    for (Index j = 0; j < step_width(step); j++)
        if (sources[j] >= 0) {
            held[count++] = rows[sources[j]];
            pivots->columns[pivots->rank++] = step->columns.begin + j;
        }
    for (Index i = 0; i < count; i++)
        if (refuges[i] >= 0)
            rows[refuges[i]] = rows[i];
    memcpy(rows, held, (size_t)count * sizeof *rows);
}

Status record_read(PivotRecord *record, Pivots *pivots)
{
    Context *cx = record->cx;
    Index *held = allocate(cx->fault, record->block, sizeof *held);
    if (!record->is_read_each_step)
        lane_read(cx->bulk, record->plans, record->host_plans);
    const Index searched = index_min(record->steps * record->block, record->columns);
    memset(pivots->candidates, 0, (size_t)record->A.columns * sizeof(Scalar));
    values_download(cx, view_columns(record->candidates, range(0, searched)), pivots->candidates);

    pivots->rank = 0;
    for (Index i = 0; i < record->A.rows; i++)
        pivots->permutation[i] = i;
    for (Index number = 0; number < record->steps && held && !faulted(cx->fault); number++) {
        const Step step = describe_step(record, number, pivots->rank);
        panel_confirm(cx, &step);
        if (!faulted(cx->fault))
            replay(&step, pivots, held);
    }
    free(held);
    return agree(cx);
}
