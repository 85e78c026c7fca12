#include "linalg/center.h"

#include "local/differences.h"
#include "local/entries.h"
#include "matrix/slabs/visit.h"
#include "matrix/vectors.h"

#include <stdlib.h>
#include <string.h>

/* A mean is rounded like the entries, which may be far larger than their spread. The mean of what it leaves
 * is then subtracted too. */
enum { PASSES = 2 };

typedef struct {
    Index of_rows;
    Scalar values[];
} Means;

/* Each block's sums come from the rank that holds it, and are added in the order of the blocks. */
static void find_means(Context *cx, Matrix A, Means *means, Scalar *found)
{
    const bool of_rows = means->of_rows;
    const Index tallest = index_min(A.layout.block, A.rows);
    Workspace work = workspace_on(cx->device);
    const View ones = workspace_take(&work, matrix_type(A), 1, of_rows ? A.columns : tallest);
    const View sums = workspace_take(&work, matrix_type(A), 1, of_rows ? tallest : A.columns);
    local_fill(cx->bulk, ones, MASK_ALL, 1);
    for (Visit visit = visit_of(cx, A); visit_next(&visit);)
        for (Index first = visit.slab.lines.begin; first < visit.slab.lines.end; first += A.layout.block) {
            const Range block = block_range(A, first / A.layout.block, A.rows);
            const Range summed = of_rows ? block : range(0, A.columns);
            const View part = view_columns(sums, range(0, range_size(summed)));
            if (layout_owns(A.layout, first)) {
                local_apply(cx->bulk, matrix_sub(visit.slab.matrix, block, range(0, A.columns)), MASK_ALL,
                            of_rows ? FOR_ROWS : FOR_COLUMNS,
                            of_rows ? ones : view_columns(ones, range(0, range_size(block))), part);
                values_download(cx, part, found);
            }
            comm_broadcast(cx->comm, found, (size_t)part.columns * sizeof *found,
                           layout_owner(A.layout, first));
            for (Index i = 0; i < part.columns; i++)
                means->values[summed.begin + i] += found[i] / (double)(of_rows ? A.columns : A.rows);
        }
    workspace_release(&work);
}

static void subtract_means(Context *cx, Slab slab, const void *arguments)
{
    const Means *means = arguments;
    const Layout layout = slab.matrix.layout;
    const View target = means->of_rows ? view_transposed(slab_view(slab)) : slab_view(slab);
    const Index first = layout_rows_before(layout, slab.lines.begin);
    Scalar *values = allocate(cx->fault, target.columns, sizeof *values);
    if (!values)
        return;
    for (Index i = 0; i < target.columns; i++)
        values[i] = means->values[means->of_rows ? layout_global_row(layout, first + i) : i];
    Workspace work = workspace_on(cx->device);
    const View row = workspace_take(&work, target.type, 1, target.columns);
    values_upload(cx, values, row);
    local_subtract_row(cx->bulk, target, row);
    workspace_release(&work);
    free(values);
}

Status matrix_center(Context *cx, Matrix A, Direction direction)
{
    const Index count = direction == FOR_ROWS ? A.rows : A.columns;
    const size_t bytes = sizeof(Means) + (size_t)count * sizeof(Scalar);
    Means *means = allocate(cx->fault, 1, bytes);
    Scalar *found = allocate(cx->fault, count, sizeof *found);
    for (int pass = 0; pass < PASSES && agree(cx) == STATUS_OK && means && found; pass++) {
        memset(means, 0, bytes);
        means->of_rows = direction == FOR_ROWS;
        find_means(cx, A, means, found);
        matrix_edit(cx, A, (Edit){subtract_means, means, bytes, false});
    }
    free(means);
    free(found);
    return agree(cx);
}
