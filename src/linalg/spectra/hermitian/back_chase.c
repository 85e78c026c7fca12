/* Z = Q2 Z, by dense tiles. They double the operations, but all are then in deep products. Every rank forms
 * the tiles of a few sweeps at a time, and applies them to its own columns. */
#include "linalg/spectra/hermitian/stages.h"

#include "local/entrywise/entries.h"
#include "local/hermitian/tiles.h"
#include "pblas/replicate.h"
#include "runtime/engines.h"

/* Of the tiles that are formed together: enough to fill a device. */
enum { GPU_TILE_BYTES = 1 << 28, CPU_TILE_BYTES = 1 << 23 };

typedef struct {
    Tiling tiling;
    View kept, messages;
    Engine engine;
} Applying;

static Applying lay_out(Context *cx, Workspace *work, Matrix A, Matrix Z)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, g = reflectors_at_once(type, stage_depth(cx, type, Z.columns) / 2, n / 2);
    const Index bytes = context_has_gpu(cx) ? GPU_TILE_BYTES : CPU_TILE_BYTES;
    const Index count = index_min(ceil_div(n, g), ceil_div(bytes, 4 * g * g * (Index)type_size(type)));
    const Index order = index_min(2 * g, n);
    return (Applying){tiling_create(work, type, g, count), workspace_take(work, type, g, n),
                      replicate_messages(cx, work, type, g * n),
                      context_tall_engine(cx, work, cx->bulk, type, order, Z.local.columns, order)};
}

double back_through_chase_bytes(Context *cx, Matrix A, Matrix Z)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A, Z);
    return work.bytes;
}

/* Z begins with the row of the first sweep, which no reflector reaches. */
static void apply_tiles(const Applying *a, View kept, Range numbers, View Z)
{
    Queue *queue = a->engine.queue;
    queue_phase(queue, PHASE_PANEL);
    const Batch tiles = local_form_tiles(queue, &a->tiling, kept, numbers);
    queue_phase(queue, PHASE_TRANSFORM);
    for (Index t = numbers.begin; t < numbers.end; t++) {
        const Index top = 1 + t * a->tiling.sweeps;
        const Range all = range(0, index_min(tiles.view.rows, Z.rows - top));
        const View tile = view_sub(batch_member(tiles, t - numbers.begin), all, all);
        local_scale_and_shift(queue, tile, MAP_IDENTITY, -1, 1);
        local_gemm_in_place(&a->engine, tile, view_rows(Z, range(top, top + all.end)));
    }
}

/* The reflectors from that sweep on; none before the first. */
static Submatrix sweeps_from(Matrix A, Index first, Index count)
{
    if (first < 0)
        return submatrix(A, range(0, 0), range(0, 0));
    return submatrix(A, range(first, index_min(first + count, A.rows - 1)), range(first, A.columns));
}

Status back_through_chase(Context *cx, Matrix A, Matrix Z)
{
    Workspace work = workspace_on(cx->device);
    const Applying a = lay_out(cx, &work, A, Z);
    const Index n = A.rows, g = a.tiling.sweeps, groups = ceil_div(n - 1, g);
    Status status = STATUS_OK;
    Replication next = replicate_begin(cx, sweeps_from(A, (groups - 1) * g, g), a.messages);
    for (Index group = groups - 1, done = 0;; group--) {
        const Range rows = next.A.columns;
        const View kept = view_reshaped(a.kept, 0, range_size(next.A.rows), range_size(rows));
        replicate_end(cx, &next, kept);
        if (group < 0 || status != STATUS_OK)
            break;
        next = replicate_begin(cx, sweeps_from(A, (group - 1) * g, g), a.messages);
        for (Index first = 0; first < groups - group && status == STATUS_OK; first += a.tiling.count) {
            const Range numbers = range(first, index_min(first + a.tiling.count, groups - group));
            if (Z.local.columns > 0)
                apply_tiles(&a, kept, numbers, view_rows(Z.local, rows));
            done += range_size(numbers);
            status = stage_step(cx, (double)(2 * done) / (double)(groups * (groups + 1)));
        }
    }
    return stage_end(cx, &work);
}
