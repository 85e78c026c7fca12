/*   [U11 U12] = U11^-H [A11 A12]      A22 -= U12^H U12 */
#include "linalg/linear_systems/cholesky.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"
#include "local/product/reservation.h"
#include "matrix/mirror.h"
#include "matrix/vectors.h"
#include "pblas/product.h"
#include "pblas/sweep.h"
#include "pblas/update.h"
#include "runtime/engines.h"
#include "runtime/stream.h"

typedef struct {
    Sweep sweep;
    Matrix A;
    Engine deep, inner, panel;
    /* Of the group that is being applied. */
    ReplicatedPanel U12;
    LeftOperand U12_adjoint;
    View mark;
    bool writes_L;
} Cholesky;

/* About half of what lies beyond the group. It has two leading bits, so that it stays the same for several
 * groups. Shorter rows are not worth a second message. */
static Index sequel_columns(const Sweep *sweep, const Panel *panel)
{
    enum { SHORTEST_STAGE = 128 };
    const Index most = (sweep->extent - panel->group.end) * 3 / 5;
    Index unit = SHORTEST_STAGE;
    while (most / unit > 3)
        unit *= 2;
    return sweep->is_staged ? most / unit * unit : 0;
}

static Range columns_of(const Sweep *sweep, const Panel *panel, Range parts)
{
    const Index cuts[] = {0, panel->cut, sweep->extent};
    return range(cuts[parts.begin], cuts[parts.end]);
}

/* A slab needs no column before its own diagonal. */
static Submatrix U12_of(const Sweep *sweep, const Panel *panels, Range parts)
{
    const Range columns = range(index_max(panels->indices.end, sweep->reached.begin), sweep->extent);
    return submatrix(((const Cholesky *)sweep)->A, panels->indices,
                     range_intersection(columns, columns_of(sweep, panels, parts)));
}

/* The slot holds the group's rows, from the first panel's U12 on. */
static View in_slot(const Sweep *sweep, const Panel *panel, Submatrix U)
{
    const Index first = index_max(index_min(panel->group.begin + sweep->layout.block, panel->group.end),
                                  sweep->reached.begin);
    return view_sub(view_reshaped(panel->slot, 0, range_size(panel->group), sweep->extent - first),
                    panel_in_group(panel, U.rows), range(U.columns.begin - first, U.columns.end - first));
}

/* Whether this rank reads the panel's whole group in its own rows. */
static bool is_in_place(const Sweep *sweep, const Panel *panel)
{
    return sweep->group == 1 ? sweep_owns(sweep, panel) && !sweep_is_recalled(sweep, panel)
                             : sweep->layout.ranks == 1 && !sweep->recalls;
}

static bool needs_slot(const Sweep *sweep, const Panel *panel)
{
    const View rows = submatrix_view(U12_of(sweep, panel, range(0, PANEL_PARTS)));
    return !is_in_place(sweep, panel) || (sweep->layout.ranks > 1 && !stream_sends_in_place(rows));
}

static void place(const Sweep *sweep, Panel *panel)
{
    panel->cut = sweep->extent - sequel_columns(sweep, panel);
    const Submatrix left = U12_of(sweep, panel, range(0, 1)), right = U12_of(sweep, panel, range(1, 2));
    if (needs_slot(sweep, panel)) {
        panel->message = in_slot(sweep, panel, left);
        panel->sequel = in_slot(sweep, panel, right);
    } else if (sweep->layout.ranks > 1) {
        panel->message = submatrix_view(left);
    }
}

/* In a group U12 is solved for by itself, so that stages change no bit. */
static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Cholesky *c = (const Cholesky *)sweep;
    const Engine engine = engine_on(c->panel, queue);
    const Range block = panel->indices;
    const View A11 = matrix_sub(c->A, block, block);
    const Submatrix A12 = U12_of(sweep, panel, panel->parts);

    queue_phase(queue, PHASE_PANEL);
    if (panel->parts.begin == 0)
        local_cholesky_rows(
            &engine, sweep->group > 1 ? A11 : matrix_sub(c->A, block, range(block.begin, sweep->extent)),
            block.begin, c->mark);
    if (sweep->group > 1)
        local_trsm(&engine, view_adjoint(A11), PART_LOWER, submatrix_view(A12));
    if (needs_slot(sweep, panel))
        local_copy(queue, submatrix_view(A12), in_slot(sweep, panel, A12));
}

static void recall(Sweep *sweep, Queue *queue, const Panel *panel)
{
    local_copy(queue, sweep_fetch(sweep, panel, U12_of(sweep, panel, panel->parts).columns), panel->message);
}

static ReplicatedPanel replica_of(const Sweep *sweep, const Panel *panels)
{
    const Submatrix U12 = U12_of(sweep, panels, range(0, PANEL_PARTS));
    return panel_replicated(U12,
                            is_in_place(sweep, panels) ? submatrix_view(U12) : in_slot(sweep, panels, U12));
}

static LeftOperand adjoint_for(const Cholesky *c, ReplicatedPanel U12, Range rows)
{
    return (LeftOperand){view_adjoint(U12.view), row_map(c->A.layout, rows.begin, U12.columns.begin), true,
                         false};
}

static void update_columns(const Cholesky *c, const Engine *engine, LeftOperand *U12_adjoint,
                           ReplicatedPanel U12, Submatrix A22)
{
    const Index origin = U12.columns.begin;
    local_gemm_in_columns(engine, U12_adjoint, U12.view, matrix_sub(c->A, A22.rows, U12.columns),
                          range(A22.columns.begin - origin, A22.columns.end - origin));
}

/* Slices of rows share a U12 that stays packed, as an integer one does. Slices of columns share U12^H. */
static void update(Sweep *sweep, const Update *update)
{
    Cholesky *c = (Cholesky *)sweep;
    const Panel *panels = &update->panels;
    Submatrix A22 = submatrix(c->A, update->indices, range(update->indices.begin, sweep->extent));
    const Engine inner = engine_on(c->inner, update->queue);

    if (!update->is_deep && !sweep->is_staged) {
        ReplicatedPanel U12 = replica_of(sweep, panels);
        pblas_local_herk(&inner, &U12, A22);
    } else if (!update->is_deep || range_size(panels->parts) < PANEL_PARTS) {
        const ReplicatedPanel U12 = replica_of(sweep, panels);
        LeftOperand U12_adjoint = adjoint_for(c, U12, A22.rows);
        A22.columns = range_intersection(A22.columns, columns_of(sweep, panels, panels->parts));
        update_columns(c, update->is_deep ? &c->deep : &inner, &U12_adjoint, U12, A22);
    } else if (update->slices == 1 || c->U12.view.rows >= c->deep.integer_depth) {
        A22.rows = update_share(update, c->A.layout, A22.rows, WORK_FALLING);
        pblas_local_herk(&c->deep, &c->U12, A22);
    } else {
        if (update->slice == 0)
            c->U12_adjoint = adjoint_for(c, c->U12, A22.rows);
        A22.columns = update_share(update, LAYOUT_WHOLE, A22.columns, WORK_RISING);
        update_columns(c, &c->deep, &c->U12_adjoint, c->U12, A22);
    }
}

/*   L11 = U11^H      L21 = U12^H      Every rank sees U12, so this takes no further message. */
static void write_L(const Cholesky *c, Queue *queue, ReplicatedPanel U12)
{
    const View A11 = submatrix_view(submatrix(c->A, U12.rows, U12.rows));
    const Submatrix A21 = submatrix(c->A, U12.columns, U12.rows);

    queue_phase(queue, PHASE_OTHER);
    local_mirror(queue, A11, (Patch){A11, MAP_IDENTITY, MAP_IDENTITY}, true, NO_VIEW, NO_VIEW);
    local_transpose_back(queue, view_conjugated(U12.view), submatrix_view(A21),
                         row_map(c->A.layout, A21.rows.begin, A21.rows.begin));
}

static void receive(Sweep *sweep, const Panel *last)
{
    Cholesky *c = (Cholesky *)sweep;
    if (!sweep_ends_group(sweep, last))
        return;
    Panel panel = sweep_group_of(sweep, last);
    c->U12 = replica_of(sweep, &panel);
    for (Index first = last->group.begin; c->writes_L && first < last->group.end;
         first += sweep->layout.block) {
        panel.indices = block_range(c->A, first / sweep->layout.block, sweep->extent);
        write_L(c, sweep->cx->bulk, replica_of(sweep, &panel));
    }
}

static Index units(const Sweep *sweep, const Panel *panel)
{
    return reservation_fair_share(
        sweep->cx->bulk, (double)range_size(panel->indices),
        (double)range_size(layout_local_range(sweep->layout, range(panel->indices.end, sweep->reached.end))));
}

static double cube(Index n)
{
    return (double)n * (double)n * (double)n;
}

static double operations(const Sweep *sweep, Index extent)
{
    return (cube(sweep->extent) - cube(sweep->extent - extent)) / 3;
}

static const Method factoring = {.name = "cholesky",
                                 .place = place,
                                 .factor = factor,
                                 .recall = recall,
                                 .units = units,
                                 .receive = receive,
                                 .apply = update,
                                 .operations = operations};

static Cholesky lay_out(Context *cx, Workspace *work, Matrix A)
{
    Cholesky c = {.sweep = sweep_over(cx, &factoring, A), .A = A};
    const ScalarType type = matrix_type(A);
    sweep_form_groups(&c.sweep);
    c.sweep.is_staged = c.sweep.group > 1 && A.layout.ranks > 1 && !A.slabs;
    const Index width = sweep_width(&c.sweep), depth = sweep_depth(&c.sweep),
                inner = sweep_inner_depth(&c.sweep);
    sweep_lay_out(&c.sweep, work, A.layout.ranks > 1 || A.slabs ? depth * A.columns : 0);
    c.deep = context_engine(cx, work, cx->bulk, type, A.local.rows, A.columns, depth);
    if (inner > 0)
        c.inner = context_engine(cx, work, cx->bulk, type, inner, A.columns, inner);
    c.panel =
        context_engine(cx, work, cx->fast, type, width, A.columns, triangle_depth(cx->fast, type, width));
    return c;
}

double cholesky_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    Cholesky c = lay_out(cx, &work, A);
    SlabIterator iterator = slab_iterator(cx, A);
    if (A.slabs)
        sweep_through(&c.sweep, &work, &iterator);
    return work.bytes;
}

/* Left-looking, a row's work comes when its slab does. */
static double slab_operations(const void *subject, Index extent)
{
    const Sweep *sweep = subject;
    return ((double)sweep->extent * (double)extent * (double)extent - 2 * cube(extent) / 3) *
           type_operations(sweep->type);
}

static Index first_failure(Context *cx, const Cholesky *c)
{
    return first_of_any_rank(cx, LAYOUT_WHOLE, mark_read(cx->bulk, c->mark)) + 1;
}

static Index factor_in_slabs(Context *cx, Workspace *work, Cholesky *c)
{
    SlabIterator iterator = slab_iterator(cx, c->A);
    sweep_through(&c->sweep, work, &iterator);
    iterator.part = PART_UPPER;
    iterator.operations = slab_operations;
    while (slab_next(&iterator)) {
        c->A = iterator.slab.matrix;
        const Index failed_minor =
            sweep_slab(&c->sweep, iterator.slab.indices) == STATUS_OK ? first_failure(cx, c) : 0;
        if (failed_minor > 0) {
            slab_abandon(&iterator);
            return failed_minor;
        }
    }
    return 0;
}

/* One rank may be able to take all steps of a small matrix in one launch, with the same bits. */
static Status factor_on_devices(Context *cx, Cholesky *c)
{
    const Range all = range(0, c->A.rows);
    const View A = matrix_sub(c->A, all, all);
    queue_phase(cx->bulk, PHASE_PANEL);
    const bool is_done = c->A.layout.ranks == 1 && c->sweep.group == 1 &&
                         local_cholesky_at_once(&c->deep, A, c->A.layout.block, c->mark);
    queue_phase(cx->bulk, PHASE_OTHER);
    if (!is_done)
        return sweep_run(&c->sweep);
    if (c->writes_L)
        local_mirror(cx->bulk, A, (Patch){A, MAP_IDENTITY, MAP_IDENTITY}, true, NO_VIEW, NO_VIEW);
    const double total = operations(&c->sweep, c->A.rows) * type_operations(A.type);
    return context_step(cx, factoring.name, total, total);
}

Status cholesky(Context *cx, Matrix A, int part, Index *failed_minor)
{
    assert(part == PART_UPPER || !A.slabs);
    Workspace work = workspace_on(cx->device);
    Cholesky c = lay_out(cx, &work, A);
    c.writes_L = part == PART_LOWER;
    c.mark = mark_take(cx->bulk, &work);
    if (A.slabs)
        *failed_minor = factor_in_slabs(cx, &work, &c);
    const bool has_mark = !A.slabs && factor_on_devices(cx, &c) == STATUS_OK;
    matrix_fill(cx, A, PART_ALL & ~part, 0);
    if (has_mark)
        *failed_minor = first_failure(cx, &c);
    workspace_release(&work);
    return agree(cx);
}

/* With Y = U^-H the inverse is Y^H Y, which is Hermitian however Y was rounded. Y^H must come from solving
 * U Y^H = I: solving U^H Y = I multiplies the inverse's residual by up to U's condition number. */
Status cholesky_invert(Context *cx, Matrix U, Matrix work)
{
    const Matrix Y = work;
    matrix_fill(cx, Y, PART_ALL, 0);
    matrix_fill(cx, Y, PART_DIAGONAL, 1);
    TRY(pblas_trsm(cx, triangular_of(U, PART_UPPER), Y, PART_UPPER));
    matrix_mirror(cx, Y, NULL);
    matrix_fill(cx, Y, PART_ABOVE, 0);
    return pblas_lauum(cx, Y, U);
}
