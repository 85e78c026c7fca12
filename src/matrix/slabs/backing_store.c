/* A block is a record: its note, and then its entries, dense and in the order in which the devices hold them.
 */
#include "matrix/slabs/records.h"

#include "file/raw.h"
#include "file/tiling.h"
#include "runtime/admission.h"

#include <stdlib.h>
#include <string.h>

enum { BYTES_PER_THREAD = 1 << 20, BYTES_PER_TURN = 1 << 18 };
/* Waking the threads for each staging buffer would take a good part of the time that filling it does. */
#define POLLING_SECONDS 5e-4

static void lay_records_out(BackingStore *backing)
{
    const Matrix A = backing->plan.by_rows;
    for (Index record = 0; record < backing->count; record++) {
        const Index block = record * A.layout.ranks + A.layout.rank;
        const Index entries = range_size(rows_of(backing, block)) * range_size(kept_columns(backing, block));
        backing->offsets[record + 1] = backing->offsets[record] + (Index)backing->plan.note_bytes +
                                       entries * (Index)type_size(matrix_type(A));
    }
}

/* A GPU leaves the host's cores idle: some fault the pages in, and the others copy. */
static void map_memory(Context *cx, BackingStore *backing)
{
    const size_t bytes = (size_t)backing->offsets[backing->count];
    const int faulting = device_info(cx->device)->is_gpu ? backing->threads / 3 : 0;
    backing->threads -= faulting;
    backing->crew.polling_seconds = faulting > 0 ? POLLING_SECONDS : 0;
    backing->pages = pages_map(bytes, faulting);
    if (!backing->pages)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough host memory for %.4g GiB of the matrix; raise the limit (ulimit -v), or keep "
                  "it on disk with --scratch",
                  (double)bytes / 0x1p30);
}

Status backing_open(Context *cx, BackingPlan plan, BackingStore **opened, Index *finished)
{
    const Layout layout = plan.by_rows.layout;
    const Index count = ceil_div(plan.by_rows.local.rows, layout.block);
    BackingStore *backing = *opened = allocate(cx->fault, 1, sizeof *backing);
    if (backing)
        *backing = (BackingStore){.plan = plan,
                                  .count = count,
                                  .crew = CREW_EMPTY,
                                  .offsets = allocate(cx->fault, count + 1, sizeof(Index)),
                                  .orders = allocate(cx->fault, count + 1, sizeof(Index *)),
                                  .threads = raw_threads(comm_node_size(cx->comm))};
    if (agree(cx) != STATUS_OK || !backing)
        return cx->fault->status;
    lay_records_out(backing);
    if (cx->budget.scratch)
        return checkpoint_open(cx, (Records){layout, count, backing->offsets, plan.key}, &backing->checkpoint,
                               finished);
    TRY(context_require_host(cx, (double)backing->offsets[count]));
    map_memory(cx, backing);
    return agree(cx);
}

BackingStore *backing_share(BackingStore *backing)
{
    if (backing)
        backing->other_holders++;
    return backing;
}

void backing_release(BackingStore *backing)
{
    if (!backing || backing->other_holders-- > 0)
        return;
    backing_let_go(backing);
    crew_dismiss(&backing->crew);
    pages_unmap(backing->pages);
    checkpoint_close(backing->checkpoint);
    for (Index record = 0; backing->orders && record < backing->count; record++)
        free(backing->orders[record]);
    free(backing->orders);
    free(backing->offsets);
    free(backing);
}

uint64_t backing_key(const BackingStore *backing)
{
    return backing->plan.key;
}

/* Rows of a record, which are dense on the other side. */
typedef struct {
    char *kept, *dense;
    Index rows, width, pitch; /* the last two in bytes */
    bool writes;
} Copy;

/* The threads take turns, so that none waits for a slow one. */
typedef struct {
    Copy copy;
    _Atomic Index next;
} SharedCopy;

static void copy_share(void *subject, int share)
{
    (void)share;
    SharedCopy *shared = subject;
    const Copy copy = shared->copy;
    for (Index at; (at = atomic_fetch_add(&shared->next, BYTES_PER_TURN)) < copy.rows * copy.width;)
        for (Index end = index_min(at + BYTES_PER_TURN, copy.rows * copy.width), bytes; at < end;
             at += bytes) {
            bytes = index_min(copy.width - at % copy.width, end - at);
            char *kept = copy.kept + at / copy.width * copy.pitch + at % copy.width;
            memcpy(copy.writes ? kept : copy.dense + at, copy.writes ? copy.dense + at : kept, (size_t)bytes);
        }
}

static void move_bytes(Context *cx, BackingStore *backing, Index record, Index start, Copy copy)
{
    if (faulted(cx->fault) || copy.width == 0)
        return;
    if (copy.width == copy.pitch) {
        copy.width = copy.pitch = copy.rows * copy.width;
        copy.rows = 1;
    }
    if (backing->pages) {
        copy.kept = pages_memory(backing->pages) + backing->offsets[record] + start;
        const int shares = (int)index_min(index_min(backing->threads, SHARE_LIMIT),
                                          ceil_div(copy.rows * copy.width, BYTES_PER_THREAD));
        crew_share(&backing->crew, shares, copy_share, &(SharedCopy){copy, 0});
        return;
    }
    for (Index row = 0; row < copy.rows; row++)
        (copy.writes ? checkpoint_write : checkpoint_read)(backing->checkpoint, record,
                                                           start + row * copy.pitch,
                                                           copy.dense + row * copy.width, (size_t)copy.width);
}

void backing_write_note(Context *cx, BackingStore *backing, Index block, const void *note)
{
    move_bytes(
        cx, backing, record_of(backing, block), 0,
        (Copy){.dense = (char *)note, .rows = 1, .width = (Index)backing->plan.note_bytes, .writes = true});
}

void backing_read_note(Context *cx, BackingStore *backing, Index block, void *note)
{
    move_bytes(cx, backing, record_of(backing, block), 0,
               (Copy){.dense = note, .rows = 1, .width = (Index)backing->plan.note_bytes});
}

/* Between some rows and columns of a block and a view of their shape. The device's copies and the host's
 * overlap. */
static void move_patch(Context *cx, BackingStore *backing, Queue *queue, Tile patch, View view, bool writes)
{
    if (view_is_empty(view))
        return;
    const Index block = patch.rows.begin / backing->plan.by_rows.layout.block,
                size = (Index)type_size(view.type);
    const Range indices = rows_of(backing, block), kept = kept_columns(backing, block);
    const Index down = patch.rows.begin - indices.begin, across = patch.columns.begin - kept.begin;
    const bool is_turned = view_is_column_major(backing->plan.by_rows.local);
    const Index pitch = range_size(is_turned ? indices : kept),
                corner = is_turned ? across * pitch + down : down * pitch + across;
    const View stored = is_turned ? view_transposed(view) : view;
    const Tiling tiling =
        tiling_plan((Extent){stored.rows, stored.columns}, (Extent){1, 1}, (Index)STAGING_BYTES / size);
    const size_t count = (size_t)tiling_count(tiling), depth = COUNT_OF(cx->staging);
    for (size_t k = 0, started = 0; k < count; k++) {
        for (; writes && started < count && started < k + depth; started++) {
            const Tile ahead = tiling_tile(tiling, (Index)started);
            queue_start_read(queue, view_sub(stored, ahead.rows, ahead.columns),
                             cx->staging[(backing->turn + started) % depth]);
        }
        const Tile tile = tiling_tile(tiling, (Index)k);
        Staging *staging = cx->staging[(backing->turn + k) % depth];
        const Copy copy = {.dense = staging_memory(staging),
                           .rows = range_size(tile.rows),
                           .width = range_size(tile.columns) * size,
                           .pitch = pitch * size,
                           .writes = writes};
        move_bytes(cx, backing, record_of(backing, block),
                   (Index)backing->plan.note_bytes +
                       (corner + tile.rows.begin * pitch + tile.columns.begin) * size,
                   copy);
        if (!writes)
            queue_start_write(queue, view_sub(stored, tile.rows, tile.columns), staging);
    }
    backing->turn += count;
}

void backing_write(Context *cx, BackingStore *backing, Queue *queue, Slab slab)
{
    const Layout layout = backing->plan.by_rows.layout;
    for (Index block = first_own_block(layout, slab.indices); block * layout.block < slab.indices.end;
         block += layout.ranks) {
        const Tile patch = {rows_of(backing, block), kept_columns(backing, block)};
        move_patch(cx, backing, queue, patch, matrix_sub(slab.matrix, patch.rows, patch.columns), true);
    }
}

void backing_commit(Context *cx, BackingStore *backing, Index end)
{
    if (end == backing->plan.by_rows.rows) /* no page is left to fault in */
        backing->threads = raw_threads(comm_node_size(cx->comm));
    if (backing->checkpoint && !faulted(cx->fault))
        checkpoint_commit(backing->checkpoint, end);
}

void backing_read_patch(Context *cx, BackingStore *backing, Queue *queue, Range rows, Range columns,
                        View into)
{
    move_patch(cx, backing, queue, (Tile){rows, columns}, into, false);
}

void backing_reorder(BackingStore *backing, Index block, Index *order)
{
    free(backing->orders[record_of(backing, block)]);
    backing->orders[record_of(backing, block)] = order;
}
