#include "linalg/center.h"

#include "local/differences.h"
#include "local/entries.h"
#include "matrix/vectors.h"

#include <stdlib.h>

void matrix_add_means(Context *cx, Matrix A, Range rows, Direction direction, Scalar *means)
{
    const bool of_rows = direction == FOR_ROWS;
    const Index tallest = index_min(A.layout.block, A.rows), width = of_rows ? tallest : A.columns;
    Workspace work = workspace_on(cx->device);
    const View ones = workspace_take(&work, matrix_type(A), 1, of_rows ? A.columns : tallest);
    const View sums = workspace_take(&work, matrix_type(A), 1, width);
    Scalar *found = allocate(cx->fault, width, sizeof *found);
    local_fill(cx->bulk, ones, MASK_ALL, 1);
    const bool may_start = agree(cx) == STATUS_OK && found;
    for (Index first = rows.begin; may_start && first < rows.end; first += A.layout.block) {
        const Range block = range(first, index_min(first + A.layout.block, rows.end));
        const Range summed = of_rows ? block : range(0, A.columns);
        const View part = view_columns(sums, range(0, range_size(summed)));
        if (layout_owns(A.layout, first)) {
            local_apply(cx->bulk, matrix_sub(A, block, range(0, A.columns)), MASK_ALL, direction,
                        of_rows ? ones : view_columns(ones, range(0, range_size(block))), part);
            values_download(cx, part, found);
        }
        comm_broadcast(cx->comm, found, (size_t)part.columns * sizeof *found, layout_owner(A.layout, first));
        for (Index i = 0; i < part.columns; i++)
            means[summed.begin + i] += found[i] / (double)(of_rows ? A.columns : A.rows);
    }
    free(found);
    workspace_release(&work);
}

void matrix_subtract_means(Context *cx, Matrix A, Range rows, Direction direction, const Scalar *means)
{
    const bool of_rows = direction == FOR_ROWS;
    const View held = matrix_sub(A, rows, range(0, A.columns)),
               target = of_rows ? view_transposed(held) : held;
    const Index first = layout_rows_before(A.layout, rows.begin);
    Scalar *values = allocate(cx->fault, target.columns, sizeof *values);
    if (!values)
        return;
    for (Index i = 0; i < target.columns; i++)
        values[i] = means[of_rows ? layout_global_row(A.layout, first + i) : i];
    Workspace work = workspace_on(cx->device);
    const View row = workspace_take(&work, target.type, 1, target.columns);
    values_upload(cx, values, row);
    local_subtract_row(cx->bulk, target, row);
    workspace_release(&work);
    free(values);
}
