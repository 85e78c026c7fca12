/* The band is small, and its chase is bound by latency, so the root does it alone. After each run of sweeps
 * it sends their reflectors to the ranks that keep them. */
#include "linalg/spectra/hermitian/stages.h"

#include "pblas/replicate.h"

/* Each run of sweeps starts and ends with few steps at a time. */
enum { GPU_SWEEPS = 2048, CPU_SWEEPS = 256 };

static Index sweeps_at_once(const Context *cx, Matrix A)
{
    return index_min(context_has_gpu(cx) ? GPU_SWEEPS : CPU_SWEEPS, round_up(A.rows, HERMITIAN_BLOCK));
}

double reduce_to_tridiagonal_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    const Index run = sweeps_at_once(cx, A);
    replicate_messages(cx, &work, matrix_type(A), run * (run + A.rows));
    return work.bytes;
}

/* Under the diagonal A holds the first stage's reflectors, so the message begins as a copy of that block. */
static void chase_and_share(Context *cx, Matrix A, const Chase *chase, Range sweeps, View messages, View rows)
{
    const Range columns = range(sweeps.begin, A.columns);
    const View sent = view_reshaped(rows, 0, range_size(sweeps), range_size(columns));
    pblas_replicate(cx, submatrix(A, sweeps, sweeps), messages, view_columns(sent, range(0, sent.rows)));
    View kept = sent;
    kept.offset -= columns.begin;
    kept.columns = A.columns;
    if (is_root(cx))
        local_chase(cx->bulk, chase, sweeps, kept);
    share_from_root(cx, sent);
    keep_own_rows(cx->bulk, sent, A, sweeps, columns);
}

Status reduce_to_tridiagonal(Context *cx, Matrix A, const Chase *chase, bool keeps_Q, Tridiagonal T)
{
    Workspace work = workspace_on(cx->device);
    const Index run = sweeps_at_once(cx, A), count = A.rows - 1;
    const View messages = replicate_messages(cx, &work, matrix_type(A), keeps_Q ? run * run : 0);
    const View rows = replicate_messages(cx, &work, matrix_type(A), keeps_Q ? run * A.rows : 0);
    queue_phase(cx->bulk, PHASE_SWAP);
    Status status = STATUS_OK;
    for (Index first = 0; first < count && status == STATUS_OK; first += run) {
        const Range sweeps = range(first, index_min(first + run, count));
        if (messages.columns > 0)
            chase_and_share(cx, A, chase, sweeps, messages, rows);
        else if (is_root(cx))
            local_chase(cx->bulk, chase, sweeps, keeps_Q ? view_rows(A.local, sweeps) : NO_VIEW);
        status = stage_step(cx, (double)sweeps.end / (double)count);
    }
    if (is_root(cx))
        chase_read(cx->bulk, chase, T.diagonal, T.off_diagonal);
    comm_broadcast(cx->comm, T.diagonal, (size_t)T.order * sizeof(double), 0);
    comm_broadcast(cx->comm, T.off_diagonal, (size_t)T.order * sizeof(double), 0);
    return stage_end(cx, &work);
}
