/* Z = Q2 Z on CPUs. Every rank gets the reflectors of a few sweeps at a time, and applies them to its own
 * columns. The earlier sweeps' travel meanwhile. */
#include "linalg/spectra/hermitian/stages.h"

#include "local/hermitian/bundles.h"
#include "pblas/replicate.h"

typedef struct {
    View kept, messages, bundles;
} Applying;

static Applying lay_out(Context *cx, Workspace *work, Matrix A)
{
    const ScalarType type = matrix_type(A);
    const Index g = index_min(WINDOW_SWEEPS, A.rows);
    return (Applying){workspace_take(work, type, g, A.rows), replicate_messages(cx, work, type, g * A.rows),
                      bundles_take(work, type, A.rows)};
}

double back_through_chase_on_cpus_bytes(Context *cx, Matrix A, Matrix Z)
{
    (void)Z; /* its columns need no workspace */
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A);
    return work.bytes;
}

static Status apply_sweeps(Context *cx, const Applying *a, View kept, Matrix Z)
{
    const View rest = view_rows(Z.local, range(Z.rows - kept.columns, Z.rows));
    const Index steps = ceil_div(rest.rows - 1, cpu_band_width(kept.type)), most = bundles_steps(a->bundles);
    const double before = pow((double)(kept.columns - kept.rows) / (double)Z.rows, 2);
    const double after = pow((double)kept.columns / (double)Z.rows, 2);
    for (Index first = 0; first < steps; first += most) {
        const Range some = range(first, index_min(first + most, steps));
        local_apply_steps(cx->bulk, a->bundles, kept, some, rest);
        TRY(stage_step(cx, after - (after - before) * (double)(steps - some.end) / (double)steps));
    }
    return STATUS_OK;
}

Status back_through_chase_on_cpus(Context *cx, Matrix A, Matrix Z)
{
    Workspace work = workspace_on(cx->device);
    const Applying a = lay_out(cx, &work, A);
    const Index g = WINDOW_SWEEPS;
    Status status = STATUS_OK;
    queue_phase(cx->bulk, PHASE_TRANSFORM);
    Replication next = replicate_begin(cx, sweeps_from(A, round_up(A.rows - 1, g) - g, g), a.messages);
    while (submatrix_entries(next.A) > 0 && status == STATUS_OK) {
        const Submatrix sweeps = next.A;
        const View kept = view_reshaped(a.kept, 0, range_size(sweeps.rows), range_size(sweeps.columns));
        replicate_end(cx, &next, kept);
        next = replicate_begin(cx, sweeps_from(A, sweeps.rows.begin - g, g), a.messages);
        status = apply_sweeps(cx, &a, kept, Z);
    }
    replicate_abandon(cx, &next);
    return stage_end(cx, &work);
}
