/* Z = Q1 Z on CPUs. Every rank joins a few panels into one block reflector, and applies it to its own
 * columns. */
#include "linalg/spectra/hermitian/stages.h"

#include "local/entrywise/entries.h"
#include "local/hermitian/groups.h"
#include "local/householder/batch.h"
#include "pblas/replicate.h"

typedef struct {
    View V[2], T, gram, half, partial, messages;
    GroupEngine engine;
} Applying;

static Applying lay_out(Context *cx, Workspace *work, Matrix A, Matrix Z)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, b = cpu_band_width(type), g = group_width(type);
    return (Applying){
        {workspace_take(work, type, n + CPU_ROWS, g), workspace_take(work, type, n + CPU_ROWS, g)},
        workspace_take(work, type, g, g),
        workspace_take(work, type, g, b),
        workspace_take(work, type, g, b),
        workspace_take(work, type, 1, batch_partial_entries(n, g, b)),
        replicate_messages(cx, work, type, n * g),
        group_engine_create(work, cx->bulk, type, Z.local.columns)};
}

double back_through_band_on_cpus_bytes(Context *cx, Matrix A, Matrix Z)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A, Z);
    return work.bytes;
}

/* T12 = -T1 (V1^H V2) T2, for one more panel at a time. Past the last, T is zero. */
static void join_triangles(const Applying *a, View V, View triangles)
{
    Queue *queue = a->engine.queue;
    const Index b = triangles.columns;
    local_fill(queue, a->T, MASK_ALL, 0);
    for (Index first = 0; first < triangles.rows; first += b) {
        const Range before = range(0, first), own = range(first, first + b), lower = range(first, V.rows);
        const Batch gram = batch_of_one(view_rows(a->gram, before)),
                    half = batch_of_one(view_rows(a->half, before));
        local_copy(queue, view_rows(triangles, own), view_sub(a->T, own, own));
        if (first == 0)
            continue;
        batch_inner_products(queue, batch_of_one(view_sub(V, lower, before)),
                             batch_of_one(view_sub(V, lower, own)), gram, a->partial);
        batch_multiply(queue, gram, batch_of_one(view_rows(triangles, own)), half);
        batch_multiply_negated(queue, batch_of_one(view_sub(a->T, before, before)), half,
                               batch_of_one(view_sub(a->T, before, own)));
    }
}

static void apply(const Applying *a, View now, View next, View Z)
{
    queue_phase(a->engine.queue, PHASE_UPDATE);
    local_reflect_and_weigh(&a->engine, now, next, a->T,
                            view_rows(Z, range(Z.rows - index_max(now.rows, next.rows), Z.rows)));
}

Status back_through_band_on_cpus(Context *cx, Matrix A, View triangles, Matrix Z)
{
    Workspace work = workspace_on(cx->device);
    const Applying a = lay_out(cx, &work, A, Z);
    const Index b = triangles.columns, g = a.T.rows, count = index_max(A.rows - b, 0);
    const View none = view_rows(a.V[0], range(0, 0));
    View now = none;
    Status status = STATUS_OK;
    queue_phase(cx->bulk, PHASE_PANEL);
    for (size_t i = 0; i < COUNT_OF(a.V); i++)
        local_fill(cx->bulk, a.V[i], MASK_ALL, 0);
    Replication coming = replicate_begin(cx, panels_from(A, b, round_up(count, g) - g, g), a.messages);
    while (submatrix_entries(coming.A) > 0 && status == STATUS_OK) {
        const Range columns = coming.A.columns, all = range(0, range_size(columns));
        const View next = view_rows(a.V[columns.begin / g % 2], range(0, range_size(coming.A.rows)));
        queue_phase(cx->bulk, PHASE_PANEL);
        replicate_end(cx, &coming, view_columns(next, all));
        coming = replicate_begin(cx, panels_from(A, b, columns.begin - g, g), a.messages);
        local_fill(cx->bulk, view_rows(next, all), MASK_OF(PART_ABOVE), 0);
        if (Z.local.columns > 0)
            join_triangles(&a, next, view_rows(triangles, range(columns.begin, round_up(columns.end, b))));
        apply(&a, now, next, Z.local);
        status = stage_step(cx, pow((double)now.rows / (double)count, 2));
        now = next;
    }
    replicate_abandon(cx, &coming);
    if (status == STATUS_OK) {
        apply(&a, now, none, Z.local);
        stage_step(cx, 1);
    }
    return stage_end(cx, &work);
}
