/* The reduction to a band. For each panel, with H = I - V T V^H from the QR factorization of A21:
 *
 *   U = V T      X = A22 U      W = X - V (U^H X) / 2      H^H A22 H = A22 - [V W] [W V]^H
 *
 * That update waits until a group of panels makes it deep, so A22 is what is stored, less `left` `right`.
 * Both triangles are stored, so a rank forms its own rows of X whole, and no sum crosses ranks. It forms its
 * rows of the next panel too, and sends both to all ranks. The root then factors that panel. */
#include "linalg/spectra/hermitian/stages.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/hermitian/balance.h"
#include "local/hermitian/narrow.h"
#include "local/householder/panel.h"
#include "pblas/replicate.h"
#include "runtime/engines.h"

#include <math.h>

enum { DEEPEST = 2048 }; /* past that, the update that waits costs more than its depth gains */

typedef struct {
    Context *cx;
    Matrix A;
    Index b;
    /* The update that waits has so many columns of `left`, which is distributed, and rows of `right`. */
    Index waiting;
    Matrix left;
    View right, weights;
    Matrix X, panel; /* as each rank forms its rows of them */
    /* On every rank, and by the matrix's row numbers. `products` is [U, X, the next panel]. */
    View V, products, pair, carried;
    View small, partial, messages;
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

static Reducing lay_out(Context *cx, Workspace *work, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, b = band_width(type), padded = n + b;
    const Index depth = 2 * reflectors_at_once(type, index_min(stage_depth(cx, type, n), DEEPEST) / 2, n / 2);
    const Engine panel_engine = engine_create(work, cx->bulk, type, b, b, householder_depth(b));
    return (Reducing){.cx = cx,
                      .A = A,
                      .b = b,
                      .left = take_distributed(work, A, depth),
                      .right = workspace_take(work, type, depth, matrix_padded_stride(type, round_up(n, b))),
                      .weights = workspace_take(work, type, depth, b),
                      .X = take_distributed(work, A, b),
                      .panel = take_distributed(work, A, b),
                      .V = workspace_take(work, type, padded, b),
                      .products = workspace_take(work, type, n, 3 * b),
                      .pair = workspace_take(work, type, n, 2 * b),
                      .carried = workspace_take(work, type, n, CARRIED_VECTORS),
                      .small = workspace_take(work, type, 2 * b, b),
                      .partial = workspace_take(work, type, 1, batch_partial_entries(n, 2 * b, b)),
                      .messages = replicate_messages(cx, work, type, n * b),
                      .householder = householder_work_create(work, panel_engine, type, 1, padded, b),
                      .narrow = narrow_engine_create(work, cx->bulk, type, index_max(n, depth)),
                      .engine = context_engine(cx, work, cx->bulk, type, A.local.rows, n, depth)};
}

double reduce_to_band_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A);
    return work.bytes;
}

/* A panel's columns, the rows under them, and the columns of the next. */
typedef struct {
    Range own, rest, next;
} Step;

static Step step_at(const Reducing *r, Index first)
{
    const Index n = r->A.rows, end = index_min(first + r->b, n);
    return (Step){range(first, end), range(end, n), range(end, index_min(end + r->b, n))};
}

/* Of `products`: 0 is U, 1 is X and 2 the panel. */
static View third(const Reducing *r, int number, Range rows, Index columns)
{
    return view_sub(r->products, rows, range(number * r->b, number * r->b + columns));
}

/* T stands above V, so that they make one message. The last panel may have too few rows, and then gets zeros
 * under them. */
static void factor_panel(Reducing *r, Step step, View band)
{
    Queue *queue = r->cx->bulk;
    const Range rows = range(step.rest.begin, index_max(step.rest.end, step.rest.begin + r->b));
    const View R = view_rows(r->small, range(0, r->b));
    local_copy(queue, third(r, 2, step.rest, r->b), view_rows(r->V, step.rest));
    local_fill(queue, view_rows(r->V, range(step.rest.end, rows.end)), MASK_ALL, 0);
    local_householder(
        &r->householder,
        (Reflectors){batch_of_one(view_rows(r->V, rows)), batch_of_one(view_rows(r->V, step.own))},
        batch_of_one(R), true);
    local_copy(queue, R, view_sub(band, range(rows.begin, rows.begin + r->b), step.own));
}

static void share_reflectors(const Reducing *r, Step step, View triangles)
{
    Queue *queue = r->cx->bulk;
    const View V = view_rows(r->V, step.rest), T = view_rows(r->V, step.own);
    if (comm_size(r->cx->comm) > 1)
        stream_reclaim(r->cx,
                       stream_post(r->cx, queue, view_rows(r->V, range(step.own.begin, step.rest.end)), 0),
                       queue);
    local_copy(queue, T, view_rows(triangles, step.own));
    keep_own_rows(queue, V, r->A, step.rest, step.own);
    batch_multiply(queue, batch_of_one(V), batch_of_one(T), batch_of_one(third(r, 0, step.rest, r->b)));
}

/* y -= V (U^H y) */
static void carry(const Reducing *r, Step step)
{
    const Batch y = batch_of_one(view_rows(r->carried, step.rest));
    const Batch weights = batch_in(r->small, 1, r->b, CARRIED_VECTORS);
    batch_inner_products(r->cx->bulk, batch_of_one(third(r, 0, step.rest, r->b)), y, weights, r->partial);
    batch_subtract(r->cx->bulk, batch_of_one(view_rows(r->V, step.rest)), weights, y);
}

/* X, and the next panel as the earlier ones leave it, which travels meanwhile. */
static void multiply_trailing(const Reducing *r, Step step)
{
    const Index rows = range_size(step.rest);
    const Range waiting = range(0, r->waiting);
    const View U = third(r, 0, step.rest, r->b), weights = view_rows(r->weights, waiting);
    const View left = matrix_sub(r->left, step.rest, waiting);
    const Submatrix X = submatrix(r->X, step.rest, range(0, r->b)),
                    next = submatrix(r->A, step.rest, step.next);
    const Submatrix panel = submatrix(r->panel, step.rest, range(0, range_size(step.next)));
    local_copy(r->cx->bulk, submatrix_view(next), submatrix_view(panel));
    local_narrow_subtract(&r->narrow, left, rows, view_sub(r->right, waiting, step.next),
                          submatrix_view(panel));
    Replication travelling = replicate_begin(r->cx, panel, r->messages);
    local_narrow_multiply(&r->narrow, matrix_sub(r->A, step.rest, step.rest), rows, U, submatrix_view(X));
    local_narrow_multiply_wide(&r->narrow, view_sub(r->right, waiting, step.rest), U, weights);
    local_narrow_subtract(&r->narrow, left, rows, weights, submatrix_view(X));
    replicate_end(r->cx, &travelling, third(r, 2, step.rest, range_size(step.next)));
    pblas_replicate(r->cx, X, r->messages, third(r, 1, step.rest, r->b));
}

/* Turns X into W, adds the pair to the update that waits, and applies it to the next panel. */
static void add_pair(Reducing *r, Step step)
{
    Queue *queue = r->cx->bulk;
    const Range first = range(0, r->b), second = range(r->b, 2 * r->b);
    const View V = view_rows(r->V, step.rest), X = third(r, 1, step.rest, r->b);
    const View pair = view_rows(r->pair, step.rest), form = view_rows(r->small, first);
    batch_inner_products(queue, batch_of_one(third(r, 0, step.rest, 2 * r->b)), batch_of_one(X),
                         batch_of_one(r->small), r->partial);
    local_scale_and_shift(queue, form, MAP_IDENTITY, 0.5, 0);
    batch_subtract(queue, batch_of_one(V), batch_of_one(form), batch_of_one(X));
    local_balance_pair(queue, V, X, view_rows(r->small, second), pair);

    const Range added = range(r->waiting, r->waiting + 2 * r->b);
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
    const Range later = range(step.next.begin, r->A.rows);
    local_gemm(&r->engine, matrix_sub(r->left, later, range(0, r->waiting)), view_columns(r->right, later),
               matrix_sub(r->A, later, later));
    r->waiting = 0;
}

static void reduce_panel(Reducing *r, Step step, const Chase *chase, View triangles)
{
    Queue *queue = r->cx->bulk;
    queue_phase(queue, PHASE_PANEL);
    local_copy(queue, third(r, 2, step.own, range_size(step.own)), view_sub(chase->band, step.own, step.own));
    if (range_size(step.rest) == 0)
        return;
    if (is_root(r->cx))
        factor_panel(r, step, chase->band);
    share_reflectors(r, step, triangles);
    if (chase->carried.rows > 0)
        carry(r, step);
    queue_phase(queue, PHASE_SOLVE);
    multiply_trailing(r, step);
    queue_phase(queue, PHASE_PANEL);
    add_pair(r, step);
    queue_phase(queue, PHASE_UPDATE);
    if (r->waiting == r->left.columns)
        update_trailing(r, step_at(r, step.own.end));
}

Status reduce_to_band(Context *cx, Matrix A, const Chase *chase, View triangles)
{
    Workspace work = workspace_on(cx->device);
    Reducing r = lay_out(cx, &work, A);
    const Range all = range(0, A.rows), first = step_at(&r, 0).own;
    const View carried = view_transposed(view_columns(chase->carried, all));
    if (chase->carried.rows > 0)
        local_copy(cx->bulk, carried, r.carried);
    pblas_replicate(cx, submatrix(A, all, first), r.messages, third(&r, 2, all, first.end));
    Status status = STATUS_OK;
    for (Index done = 0; done < A.rows && status == STATUS_OK; done += r.b) {
        const Step step = step_at(&r, done);
        reduce_panel(&r, step, chase, triangles);
        status = stage_step(cx, 1 - pow((double)range_size(step.rest) / (double)A.rows, 3));
    }
    if (chase->carried.rows > 0)
        local_copy(cx->bulk, r.carried, carried);
    householder_finish(&r.householder);
    return stage_end(cx, &work);
}
