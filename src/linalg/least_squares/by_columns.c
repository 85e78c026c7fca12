/* Two methods of the sweep. With H = I - V T V^H for each panel, forwards and then backwards:
 *
 *   [A11; A21] = H [R11; 0]      [A12; A22] = H^H [A12; A22]      Q22 = H Q22
 *
 * A slot holds a group's T and then its V, of which each panel is some columns. In between, A21 keeps V's
 * lower rows, and `heads` keeps T and the top of V. */
#include "linalg/least_squares/qr.h"

#include "linalg/least_squares/reflect.h"
#include "local/entrywise/entries.h"
#include "local/householder/panel.h"
#include "local/product/reservation.h"
#include "matrix/parts.h"
#include "pblas/sweep.h"
#include "runtime/engines.h"

#include <stdlib.h>

enum { ALIGNMENT = 32 };

typedef struct {
    Sweep sweep;
    Matrix A, Q;
    QrReflectors kept;
    HouseholderWork panel;
    Reflecting deep, inner;
    View merging[2], partial; /* for the columns of a group's T above a panel's own */
    View heads;               /* a row for each of this rank's panels, or none */
    LeftOperand V;            /* of the group that is being applied */
} Factoring;

static Index slot_size(ScalarType type, Index depth, Index rows)
{
    return (depth + rows) * matrix_padded_stride(type, depth);
}

static Range rows_reached(const Factoring *f, const Panel *panel)
{
    return range(panel->indices.begin, f->A.rows);
}

/* Parts of the group's T and V, by their indices in A. */
static View slot_rows(const Panel *panel, Index first, Range rows, Range columns)
{
    const Index stride = matrix_padded_stride(panel->slot.type, range_size(panel->group));
    return view_sub(view_reshaped(panel->slot, first * stride, rows.end - panel->group.begin, stride),
                    panel_in_group(panel, rows), panel_in_group(panel, columns));
}

static View T_in(const Panel *panel, Range rows, Range columns)
{
    return slot_rows(panel, 0, rows, columns);
}

static View V_in(const Panel *panel, Range rows, Range columns)
{
    return slot_rows(panel, range_size(panel->group), rows, columns);
}

static View T_of(const Panel *panels)
{
    return T_in(panels, panels->indices, panels->indices);
}

static View V_of(const Factoring *f, const Panel *panels)
{
    return V_in(panels, rows_reached(f, panels), panels->indices);
}

/* Whole columns, with their zeros. */
static void place(const Sweep *sweep, Panel *panel)
{
    const Factoring *f = (const Factoring *)sweep;
    const Range rows = range(panel->group.begin, f->A.rows);
    if (range_size(panel->group) == range_size(panel->indices)) {
        panel->message = view_columns(
            panel->slot, range(0, slot_size(sweep->type, range_size(panel->group), range_size(rows))));
        return;
    }
    panel->message = T_in(panel, panel->group, panel->indices);
    panel->sequel = V_in(panel, rows, panel->indices);
}

static void clear_above(Queue *queue, const Panel *panel)
{
    local_fill(queue, V_in(panel, range(panel->group.begin, panel->indices.begin), panel->indices), MASK_ALL,
               0);
}

/* Between the slot and where the panel's owner keeps it. */
static void move_reflectors(const Factoring *f, Queue *queue, const Panel *panel, bool keeps)
{
    const Range block = panel->indices, below = range(block.end, f->A.rows);
    const Index width = range_size(block), depth = range_size(panel->group);
    const Index own = layout_rows_before(f->A.layout, block.begin) / f->A.layout.block;
    const View head = view_rows(f->heads, range(own, own + 1));
    const View sent[] = {T_in(panel, panel->group, block), V_in(panel, block, block),
                         V_in(panel, below, block)};
    const View kept[] = {view_reshaped(head, 0, depth, width),
                         view_reshaped(head, depth * width, width, width), matrix_sub(f->A, below, block)};
    for (size_t i = 0; i < COUNT_OF(sent); i++)
        local_copy(queue, keeps ? sent[i] : kept[i], keeps ? kept[i] : sent[i]);
}

/*   T01 = -T00 (V0^H V1) T11,   where V0 is the group's earlier panels   */
static void join_group(const Factoring *f, Queue *queue, const Panel *panel)
{
    const Range block = panel->indices, earlier = range(panel->group.begin, block.begin);
    clear_above(queue, panel);
    local_fill(queue, T_in(panel, range(block.end, panel->group.end), block), MASK_ALL, 0);
    if (range_size(earlier) == 0)
        return;
    const Batch W = batch_in(f->merging[0], 1, range_size(earlier), range_size(block));
    const Batch X = batch_in(f->merging[1], 1, range_size(earlier), range_size(block));
    tall_inner_products(queue, V_in(panel, rows_reached(f, panel), earlier), V_of(f, panel), W.view,
                        f->partial);
    batch_multiply(queue, W, batch_of_one(T_of(panel)), X);
    batch_multiply_negated(queue, batch_of_one(T_in(panel, earlier, earlier)), X,
                           batch_of_one(T_in(panel, earlier, block)));
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    Factoring *f = (Factoring *)sweep;
    const View V = V_of(f, panel), R11 = matrix_sub(f->A, panel->indices, panel->indices);
    queue_phase(queue, PHASE_PANEL);
    local_copy(queue, matrix_sub(f->A, rows_reached(f, panel), panel->indices), V);
    local_householder(&f->panel, (Reflectors){batch_of_one(V), batch_of_one(T_of(panel))}, batch_of_one(R11),
                      true);
    join_group(f, queue, panel);
    if (f->Q.rows > 0)
        move_reflectors(f, queue, panel, true);
    if (f->kept.V.rows > 0) {
        local_copy(queue, V, matrix_sub(f->kept.V, rows_reached(f, panel), panel->indices));
        local_take_diagonal(queue, T_of(panel), MAP_IDENTITY,
                            matrix_sub(f->kept.tau, range(0, 1), panel->indices));
    }
}

static void recall(Sweep *sweep, Queue *queue, const Panel *panel)
{
    queue_phase(queue, PHASE_SWAP);
    move_reflectors((Factoring *)sweep, queue, panel, false);
    clear_above(queue, panel);
}

static void receive(Sweep *sweep, const Panel *panel)
{
    Factoring *f = (Factoring *)sweep;
    const Panel group = sweep_group_of(sweep, panel);
    if (sweep_ends_group(sweep, panel))
        f->V = left_operand(V_of(f, &group));
}

static void reflect_share(Factoring *f, const Update *update, View T, Matrix C)
{
    const Range columns = update_share(update, C.layout, update->indices, WORK_EVEN);
    LeftOperand V = left_operand(V_of(f, &update->panels));
    Reflecting work = update->is_deep ? f->deep : f->inner;
    work.inner.queue = work.update.queue = update->queue;
    reflect(&work, update->is_deep ? &f->V : &V, T, matrix_sub(C, rows_reached(f, &update->panels), columns),
            range_size(update->indices));
}

static void apply_to_A(Sweep *sweep, const Update *update)
{
    Factoring *f = (Factoring *)sweep;
    reflect_share(f, update, view_adjoint(T_of(&update->panels)), f->A);
}

static void apply_to_Q(Sweep *sweep, const Update *update)
{
    Factoring *f = (Factoring *)sweep;
    reflect_share(f, update, T_of(&update->panels), f->Q);
}

/* For each row and each of its columns, a panel takes 3 operations for each of its own, and the update 4 for
 * each later one. */
static Index units(const Sweep *sweep, const Panel *panel)
{
    const Factoring *f = (const Factoring *)sweep;
    const Index later = matrix_sub(f->A, range(0, 0), range(panel->indices.end, f->A.columns)).columns;
    return index_max(
        householder_units(sweep->cx->fast, range_size(rows_reached(f, panel))),
        reservation_fair_share(sweep->cx->bulk, 3 * (double)range_size(panel->indices), 4 * (double)later));
}

static double operations_on_A(const Sweep *sweep, Index extent)
{
    const Matrix A = ((const Factoring *)sweep)->A;
    return qr_operations(A.rows, A.columns, extent);
}

static double operations_on_Q(const Sweep *sweep, Index extent)
{
    const Matrix Q = ((const Factoring *)sweep)->Q;
    const Index skipped = sweep->panel_extent - extent;
    return qr_operations(Q.rows - skipped, Q.columns - skipped, extent);
}

static const Method triangularizing = {.name = "qr",
                                       .place = place,
                                       .factor = factor,
                                       .units = units,
                                       .receive = receive,
                                       .apply = apply_to_A,
                                       .operations = operations_on_A};

static const Method forming_Q = {.name = "forming Q",
                                 .place = place,
                                 .factor = recall,
                                 .receive = receive,
                                 .revisit = apply_to_Q,
                                 .operations = operations_on_Q};

static Factoring lay_out(Context *cx, Workspace *work, Matrix A, Matrix Q, Index reflectors)
{
    const ScalarType type = matrix_type(A);
    Factoring f = {.sweep = sweep_over(cx, &triangularizing, A), .A = A, .Q = Q};
    f.sweep.panel_extent = reflectors;
    sweep_form_groups(&f.sweep);
    const Index width = sweep_width(&f.sweep), depth = sweep_depth(&f.sweep),
                inner = sweep_inner_depth(&f.sweep);
    const Index own_panels = ceil_div(layout_rows_before(A.layout, f.sweep.panel_extent), A.layout.block);
    /* A narrower group may have the longer rows, by its padding. */
    sweep_lay_out(&f.sweep, work, slot_size(type, matrix_padded_stride(type, depth), A.rows));
    const Engine engine =
        context_engine(cx, work, cx->fast, type, A.rows, width, householder_depth(width / 2 + LEAF_LETTER));
    f.panel = householder_work_create(work, engine, type, 1, A.rows, width);
    f.deep = reflecting_create(cx, work, type, A.rows, depth, index_max(A.local.columns, Q.local.columns));
    if (inner > 0) {
        f.inner = reflecting_create(cx, work, type, A.rows, inner, inner);
        f.merging[0] = workspace_take(work, type, depth, width);
        f.merging[1] = workspace_take(work, type, depth, width);
        /* Fewer columns of V may be summed in shorter slices. */
        f.partial = workspace_take(work, type, 1, batch_partial_entries(A.rows, depth, index_max(width, 4)));
    }
    f.heads =
        workspace_take(work, type, Q.rows > 0 ? own_panels : 0, round_up((depth + width) * width, ALIGNMENT));
    return f;
}

double qr_by_columns_bytes(Context *cx, Matrix A, Matrix Q)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A, Q, index_min(A.rows, A.columns));
    return work.bytes;
}

static Status form_Q(Factoring *f, const double *signs)
{
    Sweep *sweep = &f->sweep;
    qr_start_orthogonal(sweep->cx, f->Q, signs, sweep->panel_extent);
    sweep->method = &forming_Q;
    sweep->runs_backward = true;
    sweep->extent = f->Q.columns;
    sweep->factored = sweep->reached = range(0, sweep->extent);
    return sweep_run(sweep);
}

/* With `as_lapack` the signs stay as the reflectors leave them. */
static Status triangularize(Context *cx, Matrix A, Matrix Q, Index reflectors, const QrReflectors *as_lapack)
{
    Workspace work = workspace_on(cx->device);
    Factoring f = lay_out(cx, &work, A, Q, reflectors);
    f.kept = as_lapack ? *as_lapack : (QrReflectors){0};
    sweep_run(&f.sweep);
    householder_finish(&f.panel);
    double *signs =
        as_lapack ? NULL : qr_settle_signs(cx, matrix_leading(A, f.sweep.panel_extent, A.columns));
    if ((as_lapack ? agree(cx) == STATUS_OK : signs != NULL) && Q.rows > 0)
        form_Q(&f, signs);
    matrix_fill(cx, matrix_leading(A, A.rows, reflectors), PART_BELOW, 0);
    free(signs);
    workspace_release(&work);
    return agree(cx);
}

Status qr_by_columns(Context *cx, Matrix A, Matrix Q)
{
    return triangularize(cx, A, Q, index_min(A.rows, A.columns), NULL);
}

Status qr_as_lapack(Context *cx, Matrix A, Matrix Q, QrReflectors kept)
{
    return triangularize(cx, A, Q, index_min(A.rows, A.columns), &kept);
}

Status qr_of_leading_columns(Context *cx, Matrix A, Index count)
{
    return triangularize(cx, A, (Matrix){0}, count, NULL);
}
