/* Z = Q2 Z, by dense tiles. They double the operations, but all are then in deep products. Every rank gets
 * the reflectors of a few sweeps at a time, and applies their tiles to its own columns, a batch at a time. */
#include "linalg/spectra/hermitian/stages.h"

#include "local/entrywise/entries.h"
#include "local/hermitian/tiles.h"
#include "pblas/replicate.h"
#include "runtime/engines.h"

/* Of a batch: enough to fill a device. */
enum { GPU_BATCH_BYTES = 1 << 27, CPU_BATCH_BYTES = 1 << 23 };
/* In reals. A GPU takes as long to apply a tile to so many columns as the tile takes to arrive. */
enum { HIDING_COLUMNS = 8192 };

typedef struct {
    Context *cx;
    Tiling tiling;
    int formers; /* the ranks that take turns to form a batch and send it; or 1, where each forms them all */
    View kept, messages, slots[2];
    Engine engine;
    /* Of the sweeps at hand. */
    View reflectors, Z;
    Index tiles, batch_size;
    Batch formed;
} Applying;

/* A GPU forms a tile faster than it can receive one. */
static int count_formers(const Context *cx, Matrix Z)
{
    const int ranks = comm_size(cx->comm);
    const bool hides = comm_node_size(cx->comm) == ranks &&
                       Z.columns * type_parts(matrix_type(Z)) >= (Index)HIDING_COLUMNS * ranks;
    return hides || !context_has_gpu(cx) ? ranks : 1;
}

static Applying lay_out(Context *cx, Workspace *work, Matrix A, Matrix Z)
{
    const ScalarType type = matrix_type(A);
    const Index n = A.rows, g = reflectors_at_once(type, stage_depth(cx, type, Z.columns) / 2, n / 2);
    const Index bytes = context_has_gpu(cx) ? GPU_BATCH_BYTES : CPU_BATCH_BYTES;
    const Index count = index_min(ceil_div(n, g), ceil_div(bytes, 4 * g * g * (Index)type_size(type)));
    const Index order = index_min(2 * g, n);
    const int formers = count_formers(cx, Z);
    const Index slot = formers > 1 ? count * 4 * g * g : 0;
    return (Applying){.cx = cx,
                      .tiling = tiling_create(work, type, g, count),
                      .formers = formers,
                      .kept = workspace_take(work, type, g, n),
                      .messages = replicate_messages(cx, work, type, g * n),
                      .slots = {workspace_take(work, type, 1, slot), workspace_take(work, type, 1, slot)},
                      .engine = context_tall_engine(cx, work, cx->bulk, type, order, Z.local.columns, order)};
}

double back_through_chase_bytes(Context *cx, Matrix A, Matrix Z)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, A, Z);
    return work.bytes;
}

static Range tiles_of(const Applying *a, Index batch)
{
    return range(batch * a->batch_size, index_min((batch + 1) * a->batch_size, a->tiles));
}

static void form(Applying *a, Index batch)
{
    queue_phase(a->cx->bulk, PHASE_PANEL);
    if (range_size(tiles_of(a, batch)) > 0)
        a->formed = local_form_tiles(a->cx->bulk, &a->tiling, a->reflectors, tiles_of(a, batch));
}

static View slot_of(const Applying *a, Index batch)
{
    const Index order = 2 * a->tiling.sweeps;
    return view_reshaped(a->slots[batch % 2], 0, range_size(tiles_of(a, batch)) * order, order);
}

/* Its former goes on to its next one. */
static Message send(Applying *a, Index batch)
{
    const View slot = slot_of(a, batch);
    const int former = (int)(batch % a->formers);
    if (a->formers == 1 || view_is_empty(slot))
        return (Message){0};
    const bool is_own = former == comm_rank(a->cx->comm);
    if (is_own)
        local_copy(a->cx->bulk, view_reshaped(a->formed.view, 0, slot.rows, slot.columns), slot);
    const Message message = stream_post(a->cx, a->cx->bulk, slot, former);
    if (is_own)
        form(a, batch + a->formers);
    return message;
}

/* Z begins with the row of the first sweep, which no reflector reaches. */
static void apply(Applying *a, Index batch)
{
    Queue *queue = a->cx->bulk;
    const Range numbers = tiles_of(a, batch);
    if (a->Z.columns == 0)
        return;
    if (a->formers == 1)
        form(a, batch);
    const Batch tiles = a->formers == 1 ? a->formed : batch_of_rows(slot_of(a, batch), range_size(numbers));
    queue_phase(queue, PHASE_TRANSFORM);
    for (Index t = numbers.begin; t < numbers.end; t++) {
        const Index top = 1 + t * a->tiling.sweeps;
        const Range all = range(0, index_min(tiles.view.rows, a->Z.rows - top));
        const View tile = view_sub(batch_member(tiles, t - numbers.begin), all, all);
        local_scale_and_shift(queue, tile, MAP_IDENTITY, -1, 1);
        local_gemm_in_place(&a->engine, tile, view_rows(a->Z, range(top, top + all.end)));
    }
}

/* The next batch travels while one is applied, and beside the last, the reflectors of the earlier sweeps. */
static Status apply_sweeps(Applying *a, Replication *replication, Matrix Z)
{
    Context *cx = a->cx;
    const Submatrix sweeps = replication->A;
    const Index g = a->tiling.sweeps, most = ceil_div(Z.rows - 1, g);
    a->reflectors = view_reshaped(a->kept, 0, range_size(sweeps.rows), range_size(sweeps.columns));
    a->Z = view_rows(Z.local, sweeps.columns);
    a->tiles = ceil_div(a->Z.rows - 1, g);
    a->batch_size = index_min(a->tiling.count, ceil_div(a->tiles, a->formers));
    replicate_end(cx, replication, a->reflectors);
    if (a->formers > 1)
        form(a, comm_rank(cx->comm));
    Message message = send(a, 0);
    Status status = STATUS_OK;
    for (Index batch = 0; status == STATUS_OK && range_size(tiles_of(a, batch)) > 0; batch++) {
        const Index end = tiles_of(a, batch).end;
        stream_reclaim(cx, message, cx->bulk);
        message = send(a, batch + 1);
        if (end == a->tiles)
            *replication =
                replicate_begin(cx, sweeps_from(sweeps.matrix, sweeps.rows.begin - g, g), a->messages);
        apply(a, batch);
        status = stage_step(cx, (double)(a->tiles * (a->tiles - 1) + 2 * end) / (double)(most * (most + 1)));
    }
    stream_reclaim(cx, message, cx->bulk);
    return status;
}

Status back_through_chase(Context *cx, Matrix A, Matrix Z)
{
    Workspace work = workspace_on(cx->device);
    Applying a = lay_out(cx, &work, A, Z);
    const Index g = a.tiling.sweeps;
    Replication next = replicate_begin(cx, sweeps_from(A, round_up(A.rows - 1, g) - g, g), a.messages);
    while (submatrix_entries(next.A) > 0 && apply_sweeps(&a, &next, Z) == STATUS_OK)
        continue;
    replicate_abandon(cx, &next);
    return stage_end(cx, &work);
}
