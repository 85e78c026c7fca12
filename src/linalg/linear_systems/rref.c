/*   X1 = U11^-1 F1      F0 -= U01 X1
 *
 * U is the pivot columns and F the free ones. A panel is the pivot columns of one block, the last block
 * first. */
#include "linalg/linear_systems/rref.h"

#include "linalg/linear_systems/pivot_columns.h"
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
    PivotColumns split;
    Engine engine;
    Matrix G, C; /* of the product */
} Reducer;

/* [U01; U11]. While R is reduced, a rank's columns stand in the split's order. */
static View U1_of(const Reducer *r, const Panel *panel)
{
    const Range rows = pivot_rows(&r->split, panel->indices);
    if (sweep_owns(&r->sweep, panel))
        return view_sub(r->split.R.local, range(0, rows.end), own_pivot_columns(&r->split, panel->indices));
    return view_reshaped(panel->message, 0, rows.end, range_size(rows));
}

static void substitute(Sweep *sweep, const Update *update)
{
    const Reducer *r = (const Reducer *)sweep;
    const Panel *panel = &update->panels;
    const Range rows = pivot_rows(&r->split, panel->indices), above = range(0, rows.begin);
    const View U1 = U1_of(r, panel), U01 = view_rows(U1, above), U11 = view_rows(U1, rows);
    const View F = view_columns(r->split.R.local, own_free_columns(&r->split, update->indices));
    const View F0 = view_rows(F, above), F1 = view_rows(F, rows);

    queue_phase(r->engine.queue, PHASE_SOLVE);
    local_trsm(&r->engine, U11, PART_UPPER, F1);
    queue_phase(r->engine.queue, PHASE_UPDATE);
    local_gemm(&r->engine, U01, F1, F0);
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    const PivotColumns *split = &((const Reducer *)sweep)->split;
    const Range rows = pivot_rows(split, panel->indices);
    const bool has_free_columns = sweep->extent - panel->indices.begin > split->pivots->rank - rows.begin;
    return sweep->layout.ranks > 1 && has_free_columns ? rows.end * range_size(rows) : 0;
}

static void send(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const View U1 = U1_of((const Reducer *)sweep, panel);
    if (!view_is_empty(panel->message))
        local_copy(queue, U1, view_reshaped(panel->message, 0, U1.rows, U1.columns));
}

static const Method back_substitution = {
    .name = "substitution", .measure = measure, .factor = send, .revisit = substitute};

/* Collective. The caller frees the split's order. */
static Status lay_out(Context *cx, Workspace *work, const Method *method, Matrix R, const Pivots *pivots,
                      Reducer *r)
{
    *r = (Reducer){.sweep = sweep_over(cx, method, R)};
    TRY(pivot_columns_find(cx, work, R, pivots, &r->split));
    r->sweep.panel_extent = pivots->rank > 0 ? pivots->columns[pivots->rank - 1] + 1 : 0;
    const Index depth = index_max(index_min(R.layout.block, pivots->rank), 1);
    sweep_lay_out(&r->sweep, work, method == &back_substitution && R.layout.ranks == 1 ? 0 : R.rows * depth);
    r->engine = engine_create(work, cx->bulk, matrix_type(R), R.rows,
                              index_min(R.local.columns, index_max(R.rows, NARROWEST_PIECE)), depth);
    return STATUS_OK;
}

/*   U = I   */
static void write_identity(Context *cx, const Reducer *r)
{
    const PivotColumns *split = &r->split;
    const Matrix R = split->R;
    local_fill(cx->bulk, view_sub(R.local, range(0, split->pivots->rank), range(0, split->own_pivots)),
               MASK_ALL, 0);
    for (Index k = R.layout.rank; k < matrix_block_count(R, r->sweep.panel_extent); k += R.layout.ranks) {
        const Range block = block_range(R, k, R.columns);
        const View U11 = view_sub(R.local, pivot_rows(split, block), own_pivot_columns(split, block));
        local_fill(cx->bulk, U11, MASK_OF(PART_DIAGONAL), 1);
    }
}

static Status reduce(Context *cx, Reducer *r)
{
    r->sweep.runs_backward = true;
    pivot_columns_reorder(cx, &r->split, false);
    TRY(sweep_run(&r->sweep));
    write_identity(cx, r);
    pivot_columns_reorder(cx, &r->split, true);
    clear_left_of_pivots(cx, r->split.R, r->split.pivots); /* substitution leaves -0 */
    return STATUS_OK;
}

Status reduce_echelon_form(Context *cx, Matrix R, const Pivots *pivots)
{
    Workspace work = workspace_on(cx->device);
    Reducer r;
    if (lay_out(cx, &work, &back_substitution, R, pivots, &r) == STATUS_OK)
        reduce(cx, &r);
    free(r.split.order);
    workspace_release(&work);
    return agree(cx);
}

/*   C -= G1 R1,   where G1 is a block's pivot columns of G, and R1 those pivots' rows of R   */
static View G1_of(const Reducer *r, const Panel *panel)
{
    return view_reshaped(panel->message, 0, r->G.rows, range_size(pivot_rows(&r->split, panel->indices)));
}

static void subtract(Sweep *sweep, const Update *update)
{
    const Reducer *r = (const Reducer *)sweep;
    const Panel *panel = &update->panels;
    const Range columns = update->indices;
    const Submatrix R1 = submatrix(r->split.R, pivot_rows(&r->split, panel->indices), columns);
    const Submatrix C = submatrix(r->C, range(0, r->C.rows), columns);

    queue_phase(r->engine.queue, PHASE_UPDATE);
    local_gemm(&r->engine, G1_of(r, panel), submatrix_view(R1), submatrix_view(C));
}

static Index measure_G1(const Sweep *sweep, const Panel *panel)
{
    const View G1 = G1_of((const Reducer *)sweep, panel);
    return G1.rows * G1.columns;
}

static void send_G1(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Reducer *r = (const Reducer *)sweep;
    const View list = view_columns(r->split.list, own_pivot_columns(&r->split, panel->indices));
    local_gather_columns(queue, r->G.local, list, G1_of(r, panel));
}

static const Method product = {
    .name = "product", .measure = measure_G1, .factor = send_G1, .apply = subtract, .revisit = subtract};

Status subtract_echelon_product(Context *cx, Matrix G, Matrix R, const Pivots *pivots, Matrix C)
{
    Workspace work = workspace_on(cx->device);
    Reducer r;
    if (lay_out(cx, &work, &product, R, pivots, &r) == STATUS_OK) {
        r.G = G;
        r.C = C;
        sweep_run(&r.sweep);
    }
    free(r.split.order);
    workspace_release(&work);
    return agree(cx);
}
