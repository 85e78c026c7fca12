/* The reduction to a band on CPUs. A U alone would wait for memory, so each update waits for the next panel,
 * and shares its pass over A22. */
#include "linalg/spectra/hermitian/panels.h"

#include "local/hermitian/trailing.h"
#include "pblas/replicate.h"

typedef struct {
    Panels panels;
    Matrix left, formed; /* a rank's rows of the pair before, and of [X, the next panel] */
    View right;          /* for the next panel's columns */
    TrailingEngine engine;
} Reducing;

static Reducing lay_out(Context *cx, Workspace *work, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const Index b = cpu_band_width(type);
    Matrix longer = A;
    longer.local.rows += CPU_ROWS;
    return (Reducing){panels_create(cx, work, A, 2), take_distributed(work, longer, 2 * b),
                      take_distributed(work, A, 2 * b), workspace_take(work, type, 2 * b, b),
                      trailing_engine_create(work, cx->bulk, type, A.local.rows, A.rows)};
}

double reduce_to_band_on_cpus_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A);
    return work.bytes;
}

static void finish_panel(void *reducing, Step step)
{
    const Reducing *r = reducing;
    const Panels *p = &r->panels;
    Queue *queue = p->cx->bulk;
    const Index b = p->b, next = range_size(step.next);
    const View U = third(p, 0, step.rest, b), X = third(p, 1, step.rest, b);
    const Submatrix formed = submatrix(r->formed, step.rest, range(0, b + next));
    queue_phase(queue, PHASE_UPDATE);
    local_update_and_multiply(&r->engine, matrix_sub(p->A, step.rest, step.rest),
                              matrix_sub(r->left, step.rest, range(0, step.own.begin > 0 ? 2 * b : 0)), U,
                              submatrix_view(formed));
    queue_phase(queue, PHASE_PANEL);
    pblas_replicate(p->cx, formed, p->messages, third(p, 1, step.rest, b + next));

    const View form = view_rows(p->small, range(0, b)), pair = view_rows(p->pair, step.rest);
    batch_inner_products(queue, batch_of_one(U), batch_of_one(X), batch_of_one(form), p->partial);
    form_pair(p, step, form);
    local_keep_pair(&r->engine, view_rows(p->V, step.rest), X, pair);
    keep_own_rows(queue, pair, r->left, step.rest, range(0, 2 * b));
    if (is_root(p->cx)) {
        const View right = view_columns(r->right, range(0, next));
        transpose_pair(p, step.next, right);
        update_next_panel(p, step, right);
    }
}

Status reduce_to_band_on_cpus(Context *cx, Matrix A, const Chase *chase, View triangles)
{
    Workspace work = workspace_on(cx->device);
    Reducing r = lay_out(cx, &work, A);
    reduce_panels(&r.panels, chase, triangles, finish_panel, &r);
    return stage_end(cx, &work);
}
