/* The reduction to a band. An update waits until a group of panels makes it deep, so A22 is what is stored,
 * less `left` `right`. */
#include "linalg/spectra/hermitian/panels.h"

#include "local/entrywise/entries.h"
#include "local/hermitian/balance.h"
#include "local/hermitian/narrow.h"
#include "local/householder/panel.h"
#include "pblas/replicate.h"
#include "runtime/engines.h"

enum { DEEPEST = 2048 }; /* past that, the update that waits costs more than its depth gains */

typedef struct {
    Panels panels;
    View products, pair; /* as V is. `products` is [U, X, the next panel]. */
    /* The update that waits has so many columns of `left`, which is distributed, and rows of `right`. */
    Index waiting;
    Matrix left;
    View right, weights;
    Matrix X, panel; /* as each rank forms its rows of them */
    HouseholderWork householder;
    NarrowEngine narrow;
    Engine engine;
} Reducing;

static Matrix take_distributed(Workspace *work, Matrix A, Index columns)
{
    const ScalarType type = matrix_type(A);
    const View local = workspace_take(work, type, A.local.rows, matrix_padded_stride(type, columns));
    return (Matrix){view_columns(local, range(0, columns)), A.rows, columns, A.layout, false, NULL};
}

/* Of `products`: 0 is U, 1 is X and 2 the panel. */
static View third(const Reducing *r, int number, Range rows, Index columns)
{
    return view_sub(r->products, rows, range(number * r->panels.b, number * r->panels.b + columns));
}

static Reducing lay_out(Context *cx, Workspace *work, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, b = band_width(type);
    const Index depth = 2 * reflectors_at_once(type, index_min(stage_depth(cx, type, n), DEEPEST) / 2, n / 2);
    const Engine panel_engine = engine_create(work, cx->bulk, type, b, b, householder_depth(b));
    return (Reducing){.panels = panels_create(cx, work, A),
                      .products = workspace_take(work, type, n, 3 * b),
                      .pair = workspace_take(work, type, n, 2 * b),
                      .left = take_distributed(work, A, depth),
                      .right = workspace_take(work, type, depth, matrix_padded_stride(type, round_up(n, b))),
                      .weights = workspace_take(work, type, depth, b),
                      .X = take_distributed(work, A, b),
                      .panel = take_distributed(work, A, b),
                      .householder = householder_work_create(work, panel_engine, type, 1, n + b, b),
                      .narrow = narrow_engine_create(work, cx->bulk, type, index_max(n, depth)),
                      .engine = context_engine(cx, work, cx->bulk, type, A.local.rows, n, depth)};
}

double reduce_to_band_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A);
    return work.bytes;
}

/* The last panel may have too few rows, and then gets zeros under them. */
static void factor_panel(void *reducing, Step step, View R)
{
    Reducing *r = reducing;
    const Panels *p = &r->panels;
    Queue *queue = p->cx->bulk;
    const Range rows = range(step.rest.begin, index_max(step.rest.end, step.rest.begin + p->b));
    const View dense_R = view_rows(p->small, range(0, p->b));
    local_copy(queue, view_rows(p->panel, step.rest), view_rows(p->V, step.rest));
    local_fill(queue, view_rows(p->V, range(step.rest.end, rows.end)), MASK_ALL, 0);
    local_householder(
        &r->householder,
        (Reflectors){batch_of_one(view_rows(p->V, rows)), batch_of_one(view_rows(p->V, step.own))},
        batch_of_one(dense_R), true);
    local_copy(queue, dense_R, R);
}

/* X, and the next panel as the earlier ones leave it, which travels meanwhile. */
static void multiply_trailing(const Reducing *r, Step step)
{
    const Panels *p = &r->panels;
    const Index rows = range_size(step.rest);
    const Range waiting = range(0, r->waiting);
    const View U = third(r, 0, step.rest, p->b), weights = view_rows(r->weights, waiting);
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
    replicate_end(p->cx, &travelling, third(r, 2, step.rest, range_size(step.next)));
    pblas_replicate(p->cx, X, p->messages, third(r, 1, step.rest, p->b));
}

/* Turns X into W, adds the pair to the update that waits, and applies it to the next panel. */
static void add_pair(Reducing *r, Step step)
{
    const Panels *p = &r->panels;
    Queue *queue = p->cx->bulk;
    const Range first = range(0, p->b), second = range(p->b, 2 * p->b);
    const View V = view_rows(p->V, step.rest), X = third(r, 1, step.rest, p->b);
    const View pair = view_rows(r->pair, step.rest), form = view_rows(p->small, first);
    batch_inner_products(queue, batch_of_one(third(r, 0, step.rest, 2 * p->b)), batch_of_one(X),
                         batch_of_one(p->small), p->partial);
    local_scale_and_shift(queue, form, MAP_IDENTITY, 0.5, 0);
    batch_subtract(queue, batch_of_one(V), batch_of_one(form), batch_of_one(X));
    local_balance_pair(queue, V, X, view_rows(p->small, second), pair);

    const Range added = range(r->waiting, r->waiting + 2 * p->b);
    const View right = view_rows(r->right, added);
    keep_own_rows(queue, pair, r->left, step.rest, added);
    local_copy(queue, view_adjoint(view_columns(pair, second)), view_sub(right, first, step.rest));
    local_copy(queue, view_adjoint(view_columns(pair, first)), view_sub(right, second, step.rest));
    batch_subtract(queue, batch_of_one(pair), batch_of_one(view_columns(right, step.next)),
                   batch_of_one(third(r, 2, step.rest, range_size(step.next))));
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
    form_u_and_carry(&r->panels, step, third(r, 0, step.rest, r->panels.b));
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
    r.panels.panel = third(&r, 2, range(0, A.rows), r.panels.b);
    reduce_panels(&r.panels, chase, triangles, (PanelSteps){&r, factor_panel, finish_panel});
    householder_finish(&r.householder);
    return stage_end(cx, &work);
}
