/*   [U11 U12] = U11^-H [A11 A12]      A22 -= U12^H U12 */
#include "linalg/linear_systems/cholesky.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"
#include "local/product/reservation.h"
#include "matrix/mirror.h"
#include "matrix/vectors.h"
#include "pblas/sweep.h"
#include "pblas/triangular.h"
#include "runtime/engines.h"
#include "runtime/stream.h"

typedef struct {
    Sweep sweep;
    Matrix A;
    Engine update, panel;
    SharedOperand applied; /* the rows of the panel that is being applied */
    View mark;
    bool mirrors;
} Cholesky;

/* The panel's rows over these columns: its owner reads its own, the others the message. */
static View rows_of(const Cholesky *c, const Panel *panel, Range columns)
{
    if (sweep_owns(&c->sweep, panel) && !sweep_is_recalled(&c->sweep, panel))
        return matrix_sub(c->A, panel->indices, columns);
    return view_reshaped(panel->message, 0, range_size(panel->indices), range_size(columns));
}

static Index measure_rows(const Sweep *sweep, const Panel *panel, Range columns)
{
    return sweep->layout.ranks > 1 || sweep_is_recalled(sweep, panel)
               ? range_size(panel->indices) * range_size(columns)
               : 0;
}

static void send_rows(const Cholesky *c, Queue *queue, const Panel *panel, Range columns)
{
    const View rows = rows_of(c, panel, columns);
    if (!view_is_empty(panel->message))
        local_copy(queue, rows, view_reshaped(panel->message, 0, rows.rows, rows.columns));
}

/* A[rows] -= U^H U from the diagonal on, where U is c->applied, and lies over `columns`. */
static void update(Cholesky *c, Range columns, Matrix A, Range rows)
{
    queue_phase(c->update.queue, PHASE_UPDATE);
    local_herk_with(&c->update, &c->applied, rows.begin - columns.begin,
                    matrix_sub(A, rows, range(rows.begin, columns.end)),
                    row_map(A.layout, rows.begin, rows.begin));
}

static Range right_of(const Sweep *sweep, const Panel *panel)
{
    return range(index_max(panel->indices.end, sweep->reached.begin), sweep->extent);
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    return measure_rows(sweep, panel, right_of(sweep, panel));
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Cholesky *c = (const Cholesky *)sweep;
    queue_phase(queue, PHASE_PANEL);
    local_cholesky_rows(&c->panel, rows_of(c, panel, range(panel->indices.begin, sweep->extent)),
                        panel->indices.begin, c->mark);
    if (!stream_sends_in_place(c->A.local))
        send_rows(c, queue, panel, right_of(sweep, panel));
}

static View outgoing(const Sweep *sweep, const Panel *panel)
{
    const Cholesky *c = (const Cholesky *)sweep;
    return stream_sends_in_place(c->A.local) ? rows_of(c, panel, right_of(sweep, panel)) : panel->message;
}

static void recall(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Range columns = right_of(sweep, panel);
    local_copy(queue, sweep_fetch(sweep, panel, columns), rows_of((const Cholesky *)sweep, panel, columns));
}

static void apply(Sweep *sweep, const Panel *panel, Range rows)
{
    Cholesky *c = (Cholesky *)sweep;
    update(c, right_of(sweep, panel), c->A, rows);
}

/* Every rank sees U12, so writing L21 = U12^H takes no further message. */
static void receive(Sweep *sweep, const Panel *panel)
{
    Cholesky *c = (Cholesky *)sweep;
    c->applied = (SharedOperand){rows_of(c, panel, right_of(sweep, panel)), false};
    if (!c->mirrors)
        return;
    Queue *bulk = sweep->cx->bulk;
    const Range below = right_of(sweep, panel);
    const View A11 = matrix_sub(c->A, panel->indices, panel->indices);
    queue_phase(bulk, PHASE_OTHER);
    local_mirror(bulk, A11, (Patch){A11, MAP_IDENTITY, MAP_IDENTITY}, true, NO_VIEW, NO_VIEW);
    local_transpose_back(bulk, view_conjugated(rows_of(c, panel, below)),
                         matrix_sub(c->A, below, panel->indices),
                         row_map(sweep->layout, below.begin, below.begin));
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
                                 .measure = measure,
                                 .factor = factor,
                                 .outgoing = outgoing,
                                 .recall = recall,
                                 .units = units,
                                 .receive = receive,
                                 .apply = apply,
                                 .operations = operations};

static Cholesky lay_out(Context *cx, Workspace *work, const Method *method, Matrix A)
{
    Cholesky c = {.sweep = sweep_over(cx, method, A), .A = A};
    const ScalarType type = matrix_type(A);
    const Index width = sweep_width(&c.sweep);
    sweep_lay_out(&c.sweep, work, A.layout.ranks > 1 || A.slabs ? width * A.columns : 0);
    c.update = context_engine(cx, work, cx->bulk, type, A.local.rows, A.columns, width);
    if (method == &factoring)
        c.panel =
            context_engine(cx, work, cx->fast, type, width, A.columns, triangle_depth(cx->fast, type, width));
    return c;
}

double cholesky_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    Cholesky c = lay_out(cx, &work, &factoring, A);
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

Status cholesky(Context *cx, Matrix A, int part, Index *failed_minor)
{
    assert(part == PART_UPPER || !A.slabs);
    Workspace work = workspace_on(cx->device);
    Cholesky c = lay_out(cx, &work, &factoring, A);
    c.mirrors = part == PART_LOWER;
    c.mark = mark_take(cx->bulk, &work);
    if (A.slabs)
        *failed_minor = factor_in_slabs(cx, &work, &c);
    else if (sweep_run(&c.sweep) == STATUS_OK)
        *failed_minor = first_failure(cx, &c);
    matrix_fill(cx, A, PART_ALL & ~part, 0);
    workspace_release(&work);
    return agree(cx);
}

/* The method below gives X -= Y^H Y on and above the diagonal, for a lower triangle Y in the place of A. */
typedef struct {
    Cholesky of_Y;
    Matrix X;
} Square;

static Range left_through(const Panel *panel)
{
    return range(0, panel->indices.end);
}

static Index measure_square(const Sweep *sweep, const Panel *panel)
{
    return measure_rows(sweep, panel, left_through(panel));
}

static void send_square(Sweep *sweep, Queue *queue, const Panel *panel)
{
    send_rows((const Cholesky *)sweep, queue, panel, left_through(panel));
}

/* The panel's own block is native. If Y's diagonal is dominant, an integer product errs there by its size in
 * every entry. */
static void revisit_square(Sweep *sweep, const Panel *panel, Range rows)
{
    Square *s = (Square *)sweep;
    Cholesky *c = &s->of_Y;
    const Range own = range_intersection(rows, panel->indices);
    const bool splits = range_size(own) > 0 && range_size(panel->indices) >= c->update.integer_depth;
    const View Y = rows_of(c, panel, left_through(panel));
    c->applied = (SharedOperand){Y, false};
    update(c, left_through(panel), s->X, splits ? range(rows.begin, own.begin) : rows);
    if (!splits)
        return;
    const Engine native = engine_as_native(c->update);
    const Range columns = range(own.begin, panel->indices.end);
    local_herk(&native, view_columns(Y, columns), matrix_sub(s->X, own, columns),
               row_map(s->X.layout, own.begin, own.begin));
}

static double square_operations(const Sweep *sweep, Index extent)
{
    (void)sweep;
    return cube(extent) / 3;
}

static const Method squaring = {.name = "inverse",
                                .measure = measure_square,
                                .factor = send_square,
                                .revisit = revisit_square,
                                .operations = square_operations};

/* With Y = U^-H the inverse is Y^H Y, which is Hermitian however Y was rounded. Y^H must come from solving
 * U Y^H = I: solving U^H Y = I multiplies the inverse's residual by up to U's condition number. */
Status cholesky_invert(Context *cx, Matrix U, Matrix work)
{
    const Matrix Y = work, X = U;
    matrix_fill(cx, Y, PART_ALL, 0);
    matrix_fill(cx, Y, PART_DIAGONAL, 1);
    TRY(pblas_trsm(cx, triangular_of(U, PART_UPPER), Y, PART_UPPER));
    matrix_mirror(cx, Y, NULL);
    matrix_fill(cx, Y, PART_ABOVE, 0);
    matrix_fill(cx, X, PART_ALL, 0);

    Workspace workspace = workspace_on(cx->device);
    Square square = {lay_out(cx, &workspace, &squaring, Y), X};
    const Status status = sweep_run(&square.of_Y.sweep);
    workspace_release(&workspace);
    TRY(status);
    local_scale_and_shift(cx->bulk, X.local, MAP_IDENTITY, -1, 0);
    matrix_mirror(cx, X, NULL);
    return agree(cx);
}
