#include "linalg/spectra/hermitian/panels.h"

#include "local/entrywise/entries.h"
#include "pblas/replicate.h"

Panels panels_create(Context *cx, Workspace *work, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, b = stage_band(cx, type), padded = n + b;
    return (Panels){.cx = cx,
                    .A = A,
                    .b = b,
                    .V = workspace_take(work, type, padded, b),

                    .carried = workspace_take(work, type, n, CARRIED_VECTORS),
                    .small = workspace_take(work, type, 2 * b, b),
                    .partial = workspace_take(work, type, 1, batch_partial_entries(n, 2 * b, b)),
                    .messages = replicate_messages(cx, work, type, n * b)};
}

/* T stands above V, so that they make one message. */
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
}

/* y -= V (U^H y) */
void form_u_and_carry(const Panels *p, Step step, View U)
{
    const Batch V = batch_of_one(view_rows(p->V, step.rest)),
                y = batch_of_one(view_rows(p->carried, step.rest));
    const Batch weights = batch_in(p->small, 1, p->b, CARRIED_VECTORS);
    batch_multiply(p->cx->bulk, V, batch_of_one(view_rows(p->V, step.own)), batch_of_one(U));
    if (!p->carries)
        return;
    batch_inner_products(p->cx->bulk, batch_of_one(U), y, weights, p->partial);
    batch_subtract(p->cx->bulk, V, weights, y);
}

void reduce_panels(Panels *p, const Chase *chase, View triangles, PanelSteps steps)
{
    Context *cx = p->cx;
    const Range all = range(0, p->A.rows), first = step_at(p, 0).own;
    const View carried = view_transposed(view_columns(chase->carried, all));
    p->carries = chase->carried.rows > 0;
    if (p->carries)
        local_copy(cx->bulk, carried, p->carried);
    pblas_replicate(cx, submatrix(p->A, all, first), p->messages, view_sub(p->panel, all, first));
    Status status = STATUS_OK;
    for (Index done = 0; done < all.end && status == STATUS_OK; done += p->b) {
        const Step step = step_at(p, done);
        queue_phase(cx->bulk, PHASE_PANEL);
        if (is_root(cx))
            local_copy(cx->bulk, view_sub(p->panel, step.own, range(0, range_size(step.own))),
                       view_sub(chase->band, step.own, step.own));
        if (range_size(step.rest) > 0) {
            if (is_root(cx))
                steps.factor(steps.reducing, step,
                             view_sub(chase->band, range(step.own.end, step.own.end + p->b), step.own));
            share_reflectors(p, step, triangles);
            steps.finish(steps.reducing, step);
        }
        status = stage_step(cx, 1 - pow((double)range_size(step.rest) / (double)all.end, 3));
    }
    if (p->carries)
        local_copy(cx->bulk, p->carried, carried);
}
