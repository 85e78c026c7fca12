/* Two methods of the sweep. With H = I - V T V^H for each panel, forwards and then backwards:
 *
 *   [A11; A21] = H [R11; 0]      [A12; A22] = H^H [A12; A22]      Q22 = H Q22
 *
 * A message is T and then V. In between, A21 keeps V's lower rows, and `heads` keeps T and the top of V. */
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
    Reflecting reflecting;
    View heads; /* a row for each of this rank's panels, or none */
    /* Of the panel that is being applied. */
    LeftOperand V;
    View T;
} Factoring;

static Index message_size(ScalarType type, Index width, Index rows)
{
    return round_up(width * width, ALIGNMENT) + rows * matrix_padded_stride(type, width);
}

static Range rows_reached(const Factoring *f, const Panel *panel)
{
    return range(panel->indices.begin, f->A.rows);
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    return message_size(sweep->type, range_size(panel->indices),
                        range_size(rows_reached((const Factoring *)sweep, panel)));
}

static View T_of(const Panel *panel)
{
    return view_reshaped(panel->message, 0, range_size(panel->indices), range_size(panel->indices));
}

static View V_of(const Factoring *f, const Panel *panel)
{
    const ScalarType type = f->sweep.type;
    const Index width = range_size(panel->indices);
    return view_columns(view_reshaped(panel->message, message_size(type, width, 0),
                                      range_size(rows_reached(f, panel)), matrix_padded_stride(type, width)),
                        range(0, width));
}

/* Between the message and where its owner keeps it. */
static void move_reflectors(const Factoring *f, Queue *queue, const Panel *panel, bool keeps)
{
    const Index width = range_size(panel->indices), block = f->A.layout.block;
    const Index own = layout_rows_before(f->A.layout, panel->indices.begin) / block;
    const Range head = range(0, message_size(f->sweep.type, width, width));
    const View V = V_of(f, panel);
    const View sent[] = {view_columns(panel->message, head), view_rows(V, range(width, V.rows))};
    const View kept[] = {view_sub(f->heads, range(own, own + 1), head),
                         matrix_sub(f->A, range(panel->indices.end, f->A.rows), panel->indices)};
    for (size_t i = 0; i < COUNT_OF(sent); i++)
        local_copy(queue, keeps ? sent[i] : kept[i], keeps ? kept[i] : sent[i]);
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    Factoring *f = (Factoring *)sweep;
    const View V = V_of(f, panel), R11 = matrix_sub(f->A, panel->indices, panel->indices);
    queue_phase(queue, PHASE_PANEL);
    local_copy(queue, matrix_sub(f->A, rows_reached(f, panel), panel->indices), V);
    local_householder(&f->panel, (Reflectors){batch_of_one(V), batch_of_one(T_of(panel))}, batch_of_one(R11),
                      true);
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
}

static void receive(Sweep *sweep, const Panel *panel)
{
    Factoring *f = (Factoring *)sweep;
    f->V = left_operand(V_of(f, panel));
    f->T = T_of(panel);
}

static void apply_to_A(Sweep *sweep, const Panel *panel, Range columns)
{
    Factoring *f = (Factoring *)sweep;
    reflect(&f->reflecting, &f->V, view_adjoint(f->T), matrix_sub(f->A, rows_reached(f, panel), columns),
            range_size(columns));
}

static void apply_to_Q(Sweep *sweep, const Panel *panel, Range columns)
{
    Factoring *f = (Factoring *)sweep;
    reflect(&f->reflecting, &f->V, f->T, matrix_sub(f->Q, rows_reached(f, panel), columns),
            range_size(columns));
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
                                       .measure = measure,
                                       .factor = factor,
                                       .units = units,
                                       .receive = receive,
                                       .apply = apply_to_A,
                                       .operations = operations_on_A};

static const Method forming_Q = {.name = "forming Q",
                                 .measure = measure,
                                 .factor = recall,
                                 .receive = receive,
                                 .revisit = apply_to_Q,
                                 .operations = operations_on_Q};

static Factoring lay_out(Context *cx, Workspace *work, Matrix A, Matrix Q, Index reflectors)
{
    const ScalarType type = matrix_type(A);
    Factoring f = {.sweep = sweep_over(cx, &triangularizing, A), .A = A, .Q = Q};
    f.sweep.panel_extent = reflectors;
    const Index width = sweep_width(&f.sweep);
    const Index own_panels = ceil_div(layout_rows_before(A.layout, f.sweep.panel_extent), A.layout.block);
    /* A narrower panel may have the longer rows, by its padding. */
    const Index widest = matrix_padded_stride(type, width);
    sweep_lay_out(&f.sweep, work, message_size(type, widest, A.rows));
    const Engine engine =
        context_engine(cx, work, cx->fast, type, A.rows, width, householder_depth(width / 2 + LEAF_LETTER));
    f.panel = householder_work_create(work, engine, type, 1, A.rows, width);
    f.reflecting =
        reflecting_create(cx, work, type, A.rows, width, index_max(A.local.columns, Q.local.columns));
    f.heads = workspace_take(work, type, Q.rows > 0 ? own_panels : 0, message_size(type, widest, width));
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
