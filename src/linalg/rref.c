#include "linalg/rref.h"

#include "linalg/triangular.h"
#include "local/entries.h"
#include "local/moves.h"
#include "matrix/vectors.h"

#include <stdlib.h>

Mask echelon_mask(Context *cx, Matrix R, const Pivots *pivots, int part)
{
    Index *steps = allocate(cx->fault, R.local.rows, sizeof *steps);
    for (Index i = 0; steps && i < R.local.rows; i++) {
        const Index row = layout_global_row(R.layout, i);
        steps[i] = row < pivots->rank ? pivots->columns[row] : R.columns;
    }
    const Mask mask = {part, MAP_IDENTITY, list_upload(cx, "steps", steps, R.local.rows)};
    free(steps);
    return mask;
}

/* A few blocks of columns at a time, so that the scratch stays small however many there are. */
static Status solve_free_columns(Context *cx, Matrix R, const Pivots *pivots, View pivot_list,
                                 const Index *free_columns)
{
    const Index count = R.columns - pivots->rank, batch = index_max(2 * R.layout.block, R.columns / 32);
    const View free_list = list_upload(cx, "free columns", free_columns, count);
    for (Index begin = 0; begin < count; begin += batch) {
        const Range taken = range(begin, index_min(begin + batch, count));
        /* Rows whose pivots lie right of all these columns are zero there, and stay so. */
        const Index rows = free_columns[taken.end - 1] - (taken.end - 1);
        const View own = matrix_sub(R, range(0, rows), range(0, R.columns)),
                   list = view_columns(free_list, taken);
        const Matrix F = {lane_scratch(cx->bulk, "free entries", own.type, own.rows, list.columns), rows,
                          list.columns, R.layout, false};
        local_gather_columns(cx->bulk, own, list, F.local);
        TRY(triangular_solve(cx, (Factor){R, PART_UPPER, pivot_list}, F, PART_ALL));
        local_scatter_columns(cx->bulk, F.local, list, own);
    }
    return STATUS_OK;
}

static void write_identity(Context *cx, Matrix R, const Pivots *pivots, View pivot_list)
{
    /* Zero strides make one stored zero stand for all of them. */
    View zeros = lane_scratch(cx->bulk, "zero", matrix_type(R), 1, 1);
    local_fill(cx->bulk, zeros, MASK_ALL, 0);
    zeros = (View){zeros.buffer, zeros.type, 0, layout_rows_before(R.layout, pivots->rank),
                   pivots->rank, 0,          0, false};
    local_scatter_columns(cx->bulk, zeros, pivot_list, R.local);

    Mask mask = echelon_mask(cx, R, pivots, PART_DIAGONAL);
    local_fill(cx->bulk, R.local, mask, 1);
    mask.part = PART_BELOW; /* substitution may have left -0 there */
    local_fill(cx->bulk, R.local, mask, 0);
}

Status reduce_echelon_form(Context *cx, Matrix R, const Pivots *pivots)
{
    Index *free_columns = allocate(cx->fault, R.columns - pivots->rank, sizeof *free_columns);
    for (Index j = 0, passed = 0; free_columns && j < R.columns; j++)
        if (passed < pivots->rank && pivots->columns[passed] == j)
            passed++;
        else
            free_columns[j - passed] = j;
    const View pivot_list = list_upload(cx, "pivot columns", pivots->columns, pivots->rank);
    Status status = agree(cx);
    if (status == STATUS_OK && free_columns)
        status = solve_free_columns(cx, R, pivots, pivot_list, free_columns);
    free(free_columns);
    TRY(status);
    write_identity(cx, R, pivots, pivot_list);
    return agree(cx);
}
