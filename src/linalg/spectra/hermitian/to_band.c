/* The reduction to a band. An update waits until a group of panels makes it deep, so A22 is what is stored,
 * less `left` `right`. */
#include "linalg/spectra/hermitian/panels.h"

#include "local/entrywise/entries.h"
#include "local/hermitian/balance.h"
#include "local/hermitian/narrow.h"
#include "pblas/replicate.h"
#include "runtime/engines.h"

enum { DEEPEST = 2048 }; /* past that, the update that waits costs more than its depth gains */

typedef struct {
    Panels panels;
    /* The update that waits has so many columns of `left`, which is distributed, and rows of `right`. */
    Index waiting;
    Matrix left;
    View right, weights;
    Matrix X, panel; /* as each rank forms its rows of them */
    NarrowEngine narrow;
    Engine engine;
} Reducing;

static Reducing lay_out(Context *cx, Workspace *work, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, b = band_width(type);
    const Index depth = 2 * reflectors_at_once(type, index_min(stage_depth(cx, type, n), DEEPEST) / 2, n / 2);
    return (Reducing){.panels = panels_create(cx, work, A, 1),
                      .left = take_distributed(work, A, depth),
                      .right = workspace_take(work, type, depth, matrix_padded_stride(type, round_up(n, b))),
                      .weights = workspace_take(work, type, depth, b),
                      .X = take_distributed(work, A, b),
                      .panel = take_distributed(work, A, b),
                      .narrow = narrow_engine_create(work, cx->bulk, type, index_max(n, depth)),
                      .engine = context_engine(cx, work, cx->bulk, type, A.local.rows, n, depth)};
}

double reduce_to_band_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A);
    return work.bytes;
}

/* X, and the next panel as the earlier ones leave it, which travels meanwhile. */
static void multiply_trailing(const Reducing *r, Step step)
{
    const Panels *p = &r->panels;
    const Index rows = range_size(step.rest);
    const Range waiting = range(0, r->waiting);
    const View U = third(p, 0, step.rest, p->b), weights = view_rows(r->weights, waiting);
    const View left = matrix_sub(r->left, step.rest, waiting);
    const Submatrix X = submatrix(r->X, step.rest, range(0, p->b)),
                    next = submatrix(p->A, step.rest, step.next);
    const Submatrix panel = submatrix(r->panel, step.rest, range(0, range_size(step.next)));
    local_copy(p->cx->bulk, submatrix_view(next), submatrix_view(panel));
    local_narrow_subtract(&r->narrow, left, rows, view_sub(r->right, waiting, step.next),
                          submatrix_view(panel));
    Replication travelling = replicate_begin(p->cx, panel, p->messages);
    local_narrow_multiply(&r->narrow, matrix_sub(p->A, step.rest, step.rest), rows, U, submatrix_view(X));
    local_narrow_multiply_wide(&r->narrow, view_sub(r->right, waiting, step.rest), U, weights);
    local_narrow_subtract(&r->narrow, left, rows, weights, submatrix_view(X));
    replicate_end(p->cx, &travelling, third(p, 2, step.rest, range_size(step.next)));
    pblas_replicate(p->cx, X, p->messages, third(p, 1, step.rest, p->b));
}

/* Turns X into W, adds the pair to the update that waits, and applies it to the next panel. */
static void add_pair(Reducing *r, Step step)
{
    const Panels *p = &r->panels;
    Queue *queue = p->cx->bulk;
    const View X = third(p, 1, step.rest, p->b), pair = view_rows(p->pair, step.rest);
    batch_inner_products(queue, batch_of_one(third(p, 0, step.rest, 2 * p->b)), batch_of_one(X),
                         batch_of_one(p->small), p->partial);
    form_pair(p, step, view_rows(p->small, range(0, p->b)));
    local_balance_pair(queue, view_rows(p->V, step.rest), X, view_rows(p->small, range(p->b, 2 * p->b)),
                       pair);

    const Range added = range(r->waiting, r->waiting + 2 * p->b);
    keep_own_rows(queue, pair, r->left, step.rest, added);
    transpose_pair(p, step.rest, view_sub(r->right, added, step.rest));
    update_next_panel(p, step, view_sub(r->right, added, step.next));
    r->waiting = added.end;
}

/* The next panel has left A already. */
static void update_trailing(Reducing *r, Step step)
{
    const Range later = range(step.next.end, step.rest.end);
    local_gemm(&r->engine, matrix_sub(r->left, later, range(0, r->waiting)), view_columns(r->right, later),
               matrix_sub(r->panels.A, later, later));
    r->waiting = 0;
}

static void finish_panel(void *reducing, Step step)
{
    Reducing *r = reducing;
    Queue *queue = r->panels.cx->bulk;
    queue_phase(queue, PHASE_SOLVE);
    multiply_trailing(r, step);
    queue_phase(queue, PHASE_PANEL);
    add_pair(r, step);
    queue_phase(queue, PHASE_UPDATE);
    if (r->waiting == r->left.columns)
        update_trailing(r, step);
}

Status reduce_to_band(Context *cx, Matrix A, const Chase *chase, View triangles)
{
    Workspace work = workspace_on(cx->device);
    Reducing r = lay_out(cx, &work, A);
    reduce_panels(&r.panels, chase, triangles, finish_panel, &r);
    return stage_end(cx, &work);
}
