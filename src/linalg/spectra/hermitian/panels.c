#include "linalg/spectra/hermitian/panels.h"

#include "local/entrywise/entries.h"
#include "pblas/replicate.h"

Panels panels_create(Context *cx, Workspace *work, Matrix A, Index sent)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, b = stage_band(cx, type), padded = n + b;
    const Engine engine = engine_create(work, cx->bulk, type, b, b, householder_depth(b));
    return (Panels){.cx = cx,
                    .A = A,
                    .b = b,
                    .V = workspace_take(work, type, padded, b),
                    .products = workspace_take(work, type, n, 3 * b),
                    .pair = workspace_take(work, type, n, 2 * b),
                    .carried = workspace_take(work, type, n, CARRIED_VECTORS),
                    .small = workspace_take(work, type, 2 * b, b),
                    .partial = workspace_take(work, type, 1, batch_partial_entries(n, 2 * b, b)),
                    .messages = replicate_messages(cx, work, type, sent * n * b),
                    .householder = householder_work_create(work, engine, type, 1, padded, b)};
}

Matrix take_distributed(Workspace *work, Matrix A, Index columns)
{
    const ScalarType type = matrix_type(A);
    const View local = workspace_take(work, type, A.local.rows, matrix_padded_stride(type, columns));
    return (Matrix){view_columns(local, range(0, columns)), A.rows, columns, A.layout, false, NULL};
}

/* T stands above V, so that they make one message. The last panel may have too few rows, and then gets zeros
 * under them. */
static void factor_panel(Panels *p, Step step, View band)
{
    Queue *queue = p->cx->bulk;
    const Range rows = range(step.rest.begin, index_max(step.rest.end, step.rest.begin + p->b));
    const View R = view_rows(p->small, range(0, p->b));
    local_copy(queue, third(p, 2, step.rest, p->b), view_rows(p->V, step.rest));
    local_fill(queue, view_rows(p->V, range(step.rest.end, rows.end)), MASK_ALL, 0);
    local_householder(
        &p->householder,
        (Reflectors){batch_of_one(view_rows(p->V, rows)), batch_of_one(view_rows(p->V, step.own))},
        batch_of_one(R), true);
    local_copy(queue, R, view_sub(band, range(rows.begin, rows.begin + p->b), step.own));
}

static void share_reflectors(const Panels *p, Step step, View triangles)
{
    Queue *queue = p->cx->bulk;
    const View V = view_rows(p->V, step.rest), T = view_rows(p->V, step.own);
    if (comm_size(p->cx->comm) > 1)
        stream_reclaim(p->cx,
                       stream_post(p->cx, queue, view_rows(p->V, range(step.own.begin, step.rest.end)), 0),
                       queue);
    local_copy(queue, T, view_rows(triangles, step.own));
    keep_own_rows(queue, V, p->A, step.rest, step.own);
    batch_multiply(queue, batch_of_one(V), batch_of_one(T), batch_of_one(third(p, 0, step.rest, p->b)));
}

/* y -= V (U^H y) */
static void carry(const Panels *p, Step step)
{
    const Batch y = batch_of_one(view_rows(p->carried, step.rest));
    const Batch weights = batch_in(p->small, 1, p->b, CARRIED_VECTORS);
    batch_inner_products(p->cx->bulk, batch_of_one(third(p, 0, step.rest, p->b)), y, weights, p->partial);
    batch_subtract(p->cx->bulk, batch_of_one(view_rows(p->V, step.rest)), weights, y);
}

void form_pair(const Panels *p, Step step, View form)
{
    local_scale_and_shift(p->cx->bulk, form, MAP_IDENTITY, 0.5, 0);
    batch_subtract(p->cx->bulk, batch_of_one(view_rows(p->V, step.rest)), batch_of_one(form),
                   batch_of_one(third(p, 1, step.rest, p->b)));
}

void transpose_pair(const Panels *p, Range rows, View right)
{
    const Range first = range(0, p->b), second = range(p->b, 2 * p->b);
    local_copy(p->cx->bulk, view_adjoint(view_sub(p->pair, rows, second)), view_rows(right, first));
    local_copy(p->cx->bulk, view_adjoint(view_sub(p->pair, rows, first)), view_rows(right, second));
}

void update_next_panel(const Panels *p, Step step, View right)
{
    batch_subtract(p->cx->bulk, batch_of_one(view_rows(p->pair, step.rest)), batch_of_one(right),
                   batch_of_one(third(p, 2, step.rest, range_size(step.next))));
}

void reduce_panels(Panels *p, const Chase *chase, View triangles, void (*finish)(void *reducing, Step step),
                   void *reducing)
{
    Context *cx = p->cx;
    const Range all = range(0, p->A.rows), first = step_at(p, 0).own;
    const View carried = view_transposed(view_columns(chase->carried, all));
    if (chase->carried.rows > 0)
        local_copy(cx->bulk, carried, p->carried);
    pblas_replicate(cx, submatrix(p->A, all, first), p->messages, third(p, 2, all, first.end));
    Status status = STATUS_OK;
    for (Index done = 0; done < all.end && status == STATUS_OK; done += p->b) {
        const Step step = step_at(p, done);
        queue_phase(cx->bulk, PHASE_PANEL);
        local_copy(cx->bulk, third(p, 2, step.own, range_size(step.own)),
                   view_sub(chase->band, step.own, step.own));
        if (range_size(step.rest) > 0) {
            if (is_root(cx))
                factor_panel(p, step, chase->band);
            share_reflectors(p, step, triangles);
            if (chase->carried.rows > 0)
                carry(p, step);
            finish(reducing, step);
        }
        status = stage_step(cx, 1 - pow((double)range_size(step.rest) / (double)all.end, 3));
    }
    if (chase->carried.rows > 0)
        local_copy(cx->bulk, p->carried, carried);
    householder_finish(&p->householder);
}
