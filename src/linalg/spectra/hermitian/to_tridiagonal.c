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

/* One run's reflectors travel while the next is chased. */
typedef struct {
    View messages, slots[2];
    Range sweeps; /* that are still to be sent */
    View sent;
} Sharing;

static Sharing lay_out(Context *cx, Workspace *work, ScalarType type, Index run, Index order)
{
    return (Sharing){.messages = replicate_messages(cx, work, type, run * run),
                     .slots = {replicate_messages(cx, work, type, run * order),
                               replicate_messages(cx, work, type, run * order)}};
}

double reduce_to_tridiagonal_bytes(Context *cx, Matrix A)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, matrix_type(A), sweeps_at_once(cx, A), A.rows);
    return work.bytes;
}

/* Under the diagonal A holds the first stage's reflectors, so a message begins as a copy of that block. */
static void chase_and_share(Context *cx, Sharing *sharing, Matrix A, const Chase *chase, Range sweeps)
{
    const View slot = sharing->slots[sharing->sent.buffer == sharing->slots[0].buffer];
    const View rows = view_reshaped(slot, 0, range_size(sweeps), A.columns - sweeps.begin);
    pblas_replicate(cx, submatrix(A, sweeps, sweeps), sharing->messages,
                    view_columns(rows, range(0, rows.rows)));
    const Message message =
        view_is_empty(sharing->sent) ? (Message){0} : stream_post(cx, cx->bulk, sharing->sent, 0);
    View kept = rows;
    kept.offset -= sweeps.begin;
    kept.columns = A.columns;
    if (is_root(cx) && rows.rows > 0)
        local_chase(cx->bulk, chase, sweeps, kept);
    stream_reclaim(cx, message, cx->bulk);
    keep_own_rows(cx->bulk, sharing->sent, A, sharing->sweeps, range(sharing->sweeps.begin, A.columns));
    sharing->sweeps = sweeps;
    sharing->sent = rows;
}

Status reduce_to_tridiagonal(Context *cx, Matrix A, const Chase *chase, bool keeps_Q, Tridiagonal T)
{
    Workspace work = workspace_on(cx->device);
    const Index run = sweeps_at_once(cx, A), count = A.rows - 1;
    const bool shares = keeps_Q && comm_size(cx->comm) > 1;
    Sharing sharing = lay_out(cx, &work, matrix_type(A), shares ? run : 0, A.rows);
    queue_phase(cx->bulk, PHASE_SWAP);
    Status status = STATUS_OK;
    for (Index first = 0; first < count && status == STATUS_OK; first += run) {
        const Range sweeps = range(first, index_min(first + run, count));
        if (shares)
            chase_and_share(cx, &sharing, A, chase, sweeps);
        else if (is_root(cx))
            local_chase(cx->bulk, chase, sweeps, keeps_Q ? view_rows(A.local, sweeps) : NO_VIEW);
        status = stage_step(cx, (double)sweeps.end / (double)count);
    }
    if (shares)
        chase_and_share(cx, &sharing, A, chase, range(count, count));
    if (is_root(cx))
        chase_read(cx->bulk, chase, T.diagonal, T.off_diagonal);
    comm_broadcast(cx->comm, T.diagonal, (size_t)T.order * sizeof(double), 0);
    comm_broadcast(cx->comm, T.off_diagonal, (size_t)T.order * sizeof(double), 0);
    return stage_end(cx, &work);
}
