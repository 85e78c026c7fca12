#include "matrix/diagonal.h"

#include "device/workspace.h"
#include "local/entrywise/inputs.h"

#include <stdlib.h>

void slab_add_diagonal(Context *cx, Slab slab, const Scalar *values)
{
    const Matrix A = matrix_by_rows(slab.matrix);
    const Range indices = range_intersection(slab.indices, range(0, A.columns));
    const View mine = matrix_sub(A, indices, range(0, A.columns));
    Index *places = allocate(cx->fault, mine.rows, sizeof *places);
    void *terms = allocate(cx->fault, mine.rows, type_size(mine.type));
    const Index first = layout_rows_before(A.layout, indices.begin);
    for (Index i = 0; places && terms && i < mine.rows; i++) {
        const Index row = layout_global_row(A.layout, first + i);
        places[i] = i * A.columns + row;
        scalar_put(mine.type, terms, i, values[row]);
    }
    Workspace work = workspace_on(cx->device);
    const View device_places = workspace_take(&work, TYPE_INDEX, 1, mine.rows);
    const View device_terms = workspace_take(&work, mine.type, 1, mine.rows);
    queue_write(cx->bulk, device_places, places);
    queue_write(cx->bulk, device_terms, terms);
    local_add_entries(cx->bulk, mine, device_places, device_terms);
    workspace_release(&work);
    free(places);
    free(terms);
}

static void add_to_slab(Context *cx, Slab slab, const void *values)
{
    slab_add_diagonal(cx, slab, values);
}

void matrix_add_diagonal(Context *cx, Matrix A, const Scalar *values)
{
    matrix_edit(cx, A,
                (Edit){add_to_slab, values, (size_t)index_min(A.rows, A.columns) * sizeof *values, false});
}
