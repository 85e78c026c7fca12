/* The vector of --add-diagonal. */
#include "ops/task.h"

#include "operand/fetch.h"
#include "ops/matching.h"

#include <inttypes.h>

Status task_read_added_diagonal(Task *task, Index count)
{
    Source *source = task->sources[ADDED_DIAGONAL];
    if (!source)
        return STATUS_OK;
    const SourceInfo *first = task_operand(task, 0), *V = &source->info;
    if (first->factor)
        return fault_set(task->cx->fault, STATUS_USAGE,
                         "--add-diagonal cannot apply to the stored factors in %s; give it to the step that "
                         "factors the matrix",
                         first->name);
    if (index_min(V->rows, V->columns) != 1 || V->rows * V->columns != count)
        return fault_set(task->cx->fault, STATUS_INPUT,
                         "--add-diagonal needs a vector of %" PRId64
                         " values, one for each entry of the diagonal, "
                         "but %s is %" PRId64 " x %" PRId64 "%s",
                         count, V->name, V->rows, V->columns,
                         V->rows == count + 1        ? V->advice.one_row_fewer
                         : V->rows * V->columns == 1 ? MARKED("; --shift adds one number to all")
                         : V->rows == count          ? "; FILE.csv:NAME picks a column"
                                                     : "");
    TRY(task_match_diagonal(task, &source, count));
    return source_fetch_exactly(task->cx, source, false, task->type, &task->added_diagonal,
                                &task->added_remainders);
}
