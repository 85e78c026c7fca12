/* The reduction to a band on CPUs. A22 U alone would wait for memory, so each update waits for the next
 * panel, and shares its pass over A22. */
#include "linalg/spectra/hermitian/panels.h"

#include "local/hermitian/trailing.h"
#include "runtime/stream.h"

typedef struct {
    Panels panels;
    View U; /* only for the carried vectors */
    TrailingEngine engine;
} Reducing;

static Reducing lay_out(Context *cx, Workspace *work, Matrix A)
{
    const ScalarType type = matrix_type(A);
    return (Reducing){panels_create(cx, work, A), workspace_take(work, type, A.rows, cpu_band_width(type)),
                      trailing_engine_create(work, cx->bulk, type, A.layout, A.rows)};
}

double reduce_to_band_on_cpus_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A);
    return work.bytes;
}

static void factor_panel(void *reducing, Step step, View R)
{
    const Reducing *r = reducing;
    local_factor_panel(&r->engine, view_rows(r->panels.V, step.rest), view_rows(r->panels.V, step.own), R);
}

/* A host that polls for its device naps, and all ranks would wait for the longest nap. */
static void exchange_shares(Context *cx, const TrailingEngine *engine, Index rows)
{
    const int ranks = comm_size(cx->comm);
    Message posted[STREAM_DEPTH] = {{0}};
    if (ranks == 1)
        return;
    queue_finish(cx->bulk);
    for (int rank = 0; rank < ranks + STREAM_DEPTH; rank++) {
        stream_reclaim(cx, posted[rank % STREAM_DEPTH], cx->bulk);
        const View share = rank < ranks ? trailing_share(engine, rank, rows) : NO_VIEW;
        if (!view_is_empty(share))
            posted[rank % STREAM_DEPTH] = stream_post(cx, cx->bulk, share, rank);
    }
}

static void finish_panel(void *reducing, Step step)
{
    const Reducing *r = reducing;
    const Panels *p = &r->panels;
    const View V = view_rows(p->V, step.rest), T = view_rows(p->V, step.own);
    if (p->carries)
        form_u_and_carry(p, step, view_rows(r->U, step.rest));
    queue_phase(p->cx->bulk, PHASE_UPDATE);
    local_update_and_multiply(&r->engine, matrix_sub(p->A, step.rest, step.rest), V, T, step.own.begin == 0);
    queue_phase(p->cx->bulk, PHASE_PANEL);
    exchange_shares(p->cx, &r->engine, V.rows);
    local_form_pair(&r->engine, V, T, is_root(p->cx));
}

Status reduce_to_band_on_cpus(Context *cx, Matrix A, const Chase *chase, View triangles)
{
    Workspace work = workspace_on(cx->device);
    Reducing r = lay_out(cx, &work, A);
    r.panels.panel = r.panels.V;
    reduce_panels(&r.panels, chase, triangles, (PanelSteps){&r, factor_panel, finish_panel});
    return stage_end(cx, &work);
}
