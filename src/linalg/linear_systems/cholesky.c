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

typedef struct {
    Sweep sweep;
    Matrix A;
    Engine update, panel;
    ReplicatedPanel U12; /* of the panel that is being applied */
    View mark;
    bool writes_L;
} Cholesky;

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Cholesky *c = (const Cholesky *)sweep;
    const Submatrix A11_A12 = submatrix(c->A, panel->indices, range(panel->indices.begin, c->A.columns));

    queue_phase(queue, PHASE_PANEL);
    local_cholesky_rows(&c->panel, submatrix_view(A11_A12), A11_A12.rows.begin, c->mark);
}

/* A slab needs no column before its own diagonal. */
static Submatrix U12_of(const Sweep *sweep, const Panel *panel)
{
    const Matrix A = ((const Cholesky *)sweep)->A;
    return submatrix(A, panel->indices,
                     range(index_max(panel->indices.end, sweep->reached.begin), A.columns));
}

static void update(Sweep *sweep, const Panel *panel, Range rows)
{
    Cholesky *c = (Cholesky *)sweep;
    const Submatrix A22 = submatrix(c->A, rows, sweep_indices_after(sweep, panel));

    pblas_local_herk(&c->update, &c->U12, A22);
}

/*   L11 = U11^H      L21 = U12^H      Every rank sees U12, so this takes no further message. */
static void write_L(const Cholesky *c, Queue *queue)
{
    const View A11 = submatrix_view(submatrix(c->A, c->U12.rows, c->U12.rows));
    const Submatrix A21 = submatrix(c->A, c->U12.columns, c->U12.rows);

    queue_phase(queue, PHASE_OTHER);
    local_mirror(queue, A11, (Patch){A11, MAP_IDENTITY, MAP_IDENTITY}, true, NO_VIEW, NO_VIEW);
    local_transpose_back(queue, view_conjugated(c->U12.view), submatrix_view(A21),
                         row_map(c->A.layout, A21.rows.begin, A21.rows.begin));
}

static void receive(Sweep *sweep, const Panel *panel)
{
    Cholesky *c = (Cholesky *)sweep;
    c->U12 = sweep_replica(sweep, panel);
    if (c->writes_L)
        write_L(c, sweep->cx->bulk);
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
                                 .replicates = U12_of,
                                 .factor = factor,
                                 .units = units,
                                 .receive = receive,
                                 .apply = update,
                                 .operations = operations};

static Cholesky lay_out(Context *cx, Workspace *work, Matrix A)
{
    Cholesky c = {.sweep = sweep_over(cx, &factoring, A), .A = A};
    const ScalarType type = matrix_type(A);
    const Index width = sweep_width(&c.sweep);
    sweep_lay_out(&c.sweep, work, A.layout.ranks > 1 || A.slabs ? width * A.columns : 0);
    c.update = context_engine(cx, work, cx->bulk, type, A.local.rows, A.columns, width);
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

Status cholesky(Context *cx, Matrix A, int part, Index *failed_minor)
{
    assert(part == PART_UPPER || !A.slabs);
    Workspace work = workspace_on(cx->device);
    Cholesky c = lay_out(cx, &work, A);
    c.writes_L = part == PART_LOWER;
    c.mark = mark_take(cx->bulk, &work);
    if (A.slabs)
        *failed_minor = factor_in_slabs(cx, &work, &c);
    else if (sweep_run(&c.sweep) == STATUS_OK)
        *failed_minor = first_failure(cx, &c);
    matrix_fill(cx, A, PART_ALL & ~part, 0);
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
