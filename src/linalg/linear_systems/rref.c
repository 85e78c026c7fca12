/*   X1 = U11^-1 F1      F0 -= U01 X1
 *
 * U is the pivot columns and F the free ones. A panel is the pivot columns of one block, the last block
 * first. */
#include "linalg/linear_systems/rref.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"
#include "matrix/vectors.h"
#include "pblas/sweep.h"

#include <stdlib.h>

enum { NARROWEST_PIECE = 4096 };

Mask echelon_mask(Context *cx, Workspace *work, Matrix R, const Pivots *pivots, int part)
{
    Index *steps = allocate(cx->fault, R.rows, sizeof *steps);
    for (Index i = 0; steps && i < R.rows; i++)
        steps[i] = i < pivots->rank ? pivots->columns[i] : R.columns;
    const Mask mask = matrix_steps_mask(R, part, list_upload(cx, work, steps, R.rows));
    free(steps);
    return mask;
}

void clear_left_of_pivots(Context *cx, Matrix R, const Pivots *pivots)
{
    Workspace work = workspace_on(cx->device);
    local_fill(cx->bulk, R.local, echelon_mask(cx, &work, R, pivots, PART_BELOW), 0);
    workspace_release(&work);
}

typedef struct {
    Sweep sweep;
    Matrix R;
    const Pivots *pivots;
    Index *order; /* this rank's columns: the first `own_pivots` have a pivot, the others none */
    Index own_pivots;
    View list; /* the same, on the device */
    Engine engine;
    Matrix G, C; /* of the product */
} Reducer;

/* The places in a rising list of the values in a range. */
static Range places_of(const Index *list, Index count, Range values)
{
    Index ends[2] = {values.begin, values.end};
    for (int end = 0; end < 2; end++) {
        Range left = range(0, count);
        while (range_size(left) > 0) {
            const Index middle = (left.begin + left.end) / 2;
            left = list[middle] < ends[end] ? range(middle + 1, left.end) : range(left.begin, middle);
        }
        ends[end] = left.begin;
    }
    return range(ends[0], ends[1]);
}

static Range pivot_rows(const Reducer *e, Range columns)
{
    return places_of(e->pivots->columns, e->pivots->rank, columns);
}

/* As places in `order`. */
static Range own_pivot_columns(const Reducer *e, Range columns)
{
    return places_of(e->order, e->own_pivots, layout_local_range(e->R.layout, columns));
}

static Range own_free_columns(const Reducer *e, Range columns)
{
    const Range places = places_of(e->order + e->own_pivots, e->R.local.columns - e->own_pivots,
                                   layout_local_range(e->R.layout, columns));
    return range(e->own_pivots + places.begin, e->own_pivots + places.end);
}

/* While it is reduced, a rank's columns stand in `order`. */
static View pivot_columns(const Reducer *e, const Panel *panel)
{
    const Range rows = pivot_rows(e, panel->indices);
    if (sweep_owns(&e->sweep, panel))
        return view_sub(e->R.local, range(0, rows.end), own_pivot_columns(e, panel->indices));
    return view_reshaped(panel->message, 0, rows.end, range_size(rows));
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    const Reducer *e = (const Reducer *)sweep;
    const Range rows = pivot_rows(e, panel->indices);
    const bool has_free_columns = sweep->extent - panel->indices.begin > e->pivots->rank - rows.begin;
    return sweep->layout.ranks > 1 && has_free_columns ? rows.end * range_size(rows) : 0;
}

static void send(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const View U = pivot_columns((const Reducer *)sweep, panel);
    if (!view_is_empty(panel->message))
        local_copy(queue, U, view_reshaped(panel->message, 0, U.rows, U.columns));
}

static void substitute(Sweep *sweep, const Panel *panel, Range columns)
{
    const Reducer *e = (const Reducer *)sweep;
    const Range rows = pivot_rows(e, panel->indices), above = range(0, rows.begin);
    const View U = pivot_columns(e, panel), F = view_columns(e->R.local, own_free_columns(e, columns));
    queue_phase(e->engine.queue, PHASE_SOLVE);
    local_trsm(&e->engine, view_rows(U, rows), PART_UPPER, view_rows(F, rows));
    queue_phase(e->engine.queue, PHASE_UPDATE);
    local_gemm(&e->engine, view_rows(U, above), view_rows(F, rows), view_rows(F, above));
}

static const Method reduction = {
    .name = "substitution", .measure = measure, .factor = send, .revisit = substitute};

/* Collective. The caller frees `order`. */
static Status lay_out(Context *cx, Workspace *work, const Method *method, Matrix R, const Pivots *pivots,
                      Reducer *e)
{
    *e = (Reducer){.sweep = sweep_over(cx, method, R), .R = R, .pivots = pivots};
    e->order = allocate(cx->fault, R.local.columns, sizeof *e->order);
    TRY(agree(cx));
    for (Index i = 0; i < pivots->rank; i++)
        if (layout_owns(R.layout, pivots->columns[i]))
            e->order[e->own_pivots++] = layout_rows_before(R.layout, pivots->columns[i]);
    for (Index j = 0, passed = 0; j < R.local.columns; j++)
        if (passed < e->own_pivots && e->order[passed] == j)
            passed++;
        else
            e->order[e->own_pivots + j - passed] = j;
    e->list = list_upload(cx, work, e->order, R.local.columns);

    e->sweep.panel_extent = pivots->rank > 0 ? pivots->columns[pivots->rank - 1] + 1 : 0;
    const Index depth = index_max(index_min(R.layout.block, pivots->rank), 1);
    sweep_lay_out(&e->sweep, work, method == &reduction && R.layout.ranks == 1 ? 0 : R.rows * depth);
    e->engine = engine_create(work, cx->bulk, matrix_type(R), R.rows,
                              index_min(R.local.columns, index_max(R.rows, NARROWEST_PIECE)), depth);
    return STATUS_OK;
}

/* Into `order` or back, a few rows at a time. */
static void reorder_columns(Context *cx, const Reducer *e, bool goes_back)
{
    const Index rank = e->pivots->rank, height = index_min(e->R.layout.block, ceil_div(rank, 8));
    if (e->own_pivots == 0 || e->order[e->own_pivots - 1] == e->own_pivots - 1)
        return;
    Workspace work = workspace_on(cx->device);
    const View spare = workspace_take(&work, matrix_type(e->R), height, e->R.local.columns);
    for (Index first = 0; first < rank; first += height) {
        const View rows = view_rows(e->R.local, range(first, index_min(first + height, rank)));
        const View moved = view_rows(spare, range(0, rows.rows));
        (goes_back ? local_scatter_columns : local_gather_columns)(cx->bulk, rows, e->list, moved);
        local_copy(cx->bulk, moved, rows);
    }
    workspace_release(&work);
}

static void write_identity(Context *cx, const Reducer *e)
{
    const Matrix R = e->R;
    local_fill(cx->bulk, view_sub(R.local, range(0, e->pivots->rank), range(0, e->own_pivots)), MASK_ALL, 0);
    for (Index k = R.layout.rank; k < matrix_block_count(R, e->sweep.panel_extent); k += R.layout.ranks) {
        const Range block = block_range(R, k, R.columns);
        local_fill(cx->bulk, view_sub(R.local, pivot_rows(e, block), own_pivot_columns(e, block)),
                   MASK_OF(PART_DIAGONAL), 1);
    }
}

static Status reduce(Context *cx, Reducer *e)
{
    e->sweep.runs_backward = true;
    reorder_columns(cx, e, false);
    TRY(sweep_run(&e->sweep));
    write_identity(cx, e);
    reorder_columns(cx, e, true);
    clear_left_of_pivots(cx, e->R, e->pivots); /* substitution leaves -0 */
    return STATUS_OK;
}

Status reduce_echelon_form(Context *cx, Matrix R, const Pivots *pivots)
{
    Workspace work = workspace_on(cx->device);
    Reducer e;
    if (lay_out(cx, &work, &reduction, R, pivots, &e) == STATUS_OK)
        reduce(cx, &e);
    free(e.order);
    workspace_release(&work);
    return agree(cx);
}

static View columns_of_G(const Reducer *e, const Panel *panel)
{
    return view_reshaped(panel->message, 0, e->G.rows, range_size(pivot_rows(e, panel->indices)));
}

static Index measure_G(const Sweep *sweep, const Panel *panel)
{
    const Reducer *e = (const Reducer *)sweep;
    return e->G.rows * range_size(pivot_rows(e, panel->indices));
}

static void send_G(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Reducer *e = (const Reducer *)sweep;
    local_gather_columns(queue, e->G.local, view_columns(e->list, own_pivot_columns(e, panel->indices)),
                         columns_of_G(e, panel));
}

static void subtract(Sweep *sweep, const Panel *panel, Range columns)
{
    const Reducer *e = (const Reducer *)sweep;
    queue_phase(e->engine.queue, PHASE_UPDATE);
    local_gemm(&e->engine, columns_of_G(e, panel), matrix_sub(e->R, pivot_rows(e, panel->indices), columns),
               matrix_sub(e->C, range(0, e->C.rows), columns));
}

static const Method product = {
    .name = "product", .measure = measure_G, .factor = send_G, .apply = subtract, .revisit = subtract};

Status subtract_echelon_product(Context *cx, Matrix G, Matrix R, const Pivots *pivots, Matrix C)
{
    Workspace work = workspace_on(cx->device);
    Reducer e;
    if (lay_out(cx, &work, &product, R, pivots, &e) == STATUS_OK) {
        e.G = G;
        e.C = C;
        sweep_run(&e.sweep);
    }
    free(e.order);
    workspace_release(&work);
    return agree(cx);
}
