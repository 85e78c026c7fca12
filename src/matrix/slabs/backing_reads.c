/* Reading slabs from a backing store: putting their blocks in order, and keeping some on the device. */
#include "matrix/slabs/records.h"

#include "device/mark.h"
#include "file/tiling.h"
#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"

#include <stdlib.h>
#include <string.h>

/* Where a block lands on its way into a slab, with the order of its entries. */
typedef struct {
    View entries, list;
    Mark emptied;
} Landing;

/* A copy on the device of some columns of a block, as they are read. */
typedef struct {
    View view;
    Range columns;
    bool is_filled;
} Retained;

/* The other blocks land on the link queue, in turn, while the bulk queue works on those before. */
struct Retention {
    Workspace work;
    Landing landings[2];
    size_t turn;
    Retained blocks[]; /* for each record */
};

static Range columns_in_part(const BackingStore *backing, Index block, int part)
{
    const Range whole = rows_of(backing, block), all = range(0, backing->plan.by_rows.columns);
    return range_intersection(
        all, range(part & PART_BELOW ? 0 : whole.begin, part & PART_ABOVE ? all.end : whole.end));
}

/* In the same memory, and lying as the matrix does. */
static View shaped_as_stored(const BackingStore *backing, View dense, Index rows, Index columns)
{
    return view_is_column_major(backing->plan.by_rows.local)
               ? view_transposed(view_reshaped(dense, 0, columns, rows))
               : view_reshaped(dense, 0, rows, columns);
}

/* Of one size for all blocks, so that its buffers serve again. */
static Landing landing_take(Workspace *work, const BackingStore *backing)
{
    const Matrix A = backing->plan.by_rows;
    return (Landing){.entries =
                         workspace_take(work, matrix_type(A), index_min(A.layout.block, A.rows), A.columns),
                     .list = workspace_take(work, TYPE_INDEX, 1, A.columns)};
}

static Retained shape_to_retain(const BackingStore *backing, Index record, int part)
{
    const Matrix A = backing->plan.by_rows;
    const Index block = record * A.layout.ranks + A.layout.rank;
    const Range columns = columns_in_part(backing, block, part);
    const View none = view_dense(NULL, matrix_type(A), 0, 0);
    return (Retained){
        shaped_as_stored(backing, none, range_size(rows_of(backing, block)), range_size(columns)), columns,
        false};
}

/* Those that stay are spread among the others, so that the link is never idle for long. */
static void choose_blocks(Context *cx, BackingStore *backing, int part, double bytes)
{
    double all = 0, credit = 0;
    for (Index record = 0; record < backing->count; record++)
        all += (double)view_bytes(shape_to_retain(backing, record, part).view);
    for (Index k = 0; k < backing->count; k++) {
        const Index record = part & PART_ABOVE ? k : backing->count - 1 - k; /* the longest first */
        Retained block = shape_to_retain(backing, record, part);
        const double size = (double)view_bytes(block.view);
        credit += size * (bytes / all);
        if (size > credit || size == 0)
            continue;
        credit -= size;
        block.view.buffer = buffer_create(cx->device, view_bytes(block.view));
        backing->retention->blocks[record] = block;
    }
}

void backing_retain(Context *cx, BackingStore *backing, int part, double bytes)
{
    Workspace measured = WORKSPACE_MEASURED;
    landing_take(&measured, backing);
    bytes -= 2 * measured.bytes;
    if (bytes < 0)
        return;
    Retention *retention = backing->retention =
        allocate(cx->fault, 1, sizeof *retention + (size_t)backing->count * sizeof(Retained));
    if (!retention)
        return;
    device_release_spares(cx->device);
    retention->work = workspace_on(cx->device);
    for (size_t k = 0; k < COUNT_OF(retention->landings); k++)
        retention->landings[k] = landing_take(&retention->work, backing);
    queue_after(cx->link, cx->bulk);
    choose_blocks(cx, backing, part, bytes);
}

void backing_let_go(BackingStore *backing)
{
    Retention *retention = backing->retention;
    if (!retention)
        return;
    for (Index record = 0; record < backing->count; record++)
        buffer_destroy(retention->blocks[record].view.buffer);
    for (size_t k = 0; k < COUNT_OF(retention->landings); k++)
        mark_release(&retention->landings[k].emptied);
    workspace_release(&retention->work);
    free(retention);
    backing->retention = NULL;
}

/* It goes the way of the entries, as a blocking copy would drain the queue. */
static void send_order(Context *cx, BackingStore *backing, Queue *queue, const Index *order, View list)
{
    const Index most = (Index)(STAGING_BYTES / sizeof *order);
    for (Index first = 0; first < list.columns; first += most) {
        const View some = view_columns(list, range(first, index_min(first + most, list.columns)));
        Staging *staging = cx->staging[backing->turn++ % COUNT_OF(cx->staging)];
        memcpy(staging_memory(staging), order + first, view_bytes(some));
        queue_start_write(queue, some, staging);
    }
}

/* An order, if there is one, is that of the entries past the diagonal block, of which the patch has all. */
static void land(Context *cx, BackingStore *backing, Queue *queue, const Landing *landing, Tile patch,
                 const Index *order, View to)
{
    const Range whole = rows_of(backing, patch.rows.begin / backing->plan.by_rows.layout.block);
    const Range plain = range(0, order ? whole.end - patch.columns.begin : to.columns),
                rest = range(plain.end, to.columns);
    const View landed = shaped_as_stored(backing, landing->entries, to.rows, to.columns),
               list = view_columns(landing->list, range(0, range_size(rest)));
    backing_read_patch(cx, backing, queue, patch.rows, patch.columns, landed);
    send_order(cx, backing, queue, order, list);
    queue_after(cx->bulk, queue);
    local_copy(cx->bulk, view_columns(landed, plain), view_columns(to, plain));
    if (order && view_is_column_major(backing->plan.by_rows.local))
        local_move_rows(cx->bulk, list.columns,
                        rows_listed(view_transposed(view_columns(landed, rest)), list),
                        rows_in_order(view_transposed(view_columns(to, rest))));
    else if (order)
        local_gather_columns(cx->bulk, view_columns(landed, rest), list, view_columns(to, rest));
}

static void fetch_block(Context *cx, BackingStore *backing, Matrix into, Index block, Tile patch)
{
    const Range whole = rows_of(backing, block), kept = kept_columns(backing, block);
    const Index *order = range_size(patch.columns) > 0 && patch.columns.end > whole.end
                             ? backing->orders[record_of(backing, block)]
                             : NULL;
    if (order)
        patch.columns = range(index_min(patch.columns.begin, whole.end), kept.end);
    local_fill(cx->bulk,
               matrix_sub(into, patch.rows, range_intersection(patch.columns, range(0, kept.begin))),
               MASK_ALL, 0);
    patch.columns = range_intersection(patch.columns, kept);
    const View to = matrix_sub(into, patch.rows, patch.columns);
    Retention *retention = backing->retention;
    if (retention) {
        Landing *landing = &retention->landings[retention->turn++ % COUNT_OF(retention->landings)];
        queue_after_mark(cx->link, landing->emptied);
        mark_release(&landing->emptied);
        land(cx, backing, cx->link, landing, patch, order, to);
        landing->emptied = queue_mark(cx->bulk);
    } else if (order) {
        Workspace work = workspace_on(cx->device);
        const Landing landing = landing_take(&work, backing);
        land(cx, backing, cx->bulk, &landing, patch, order, to);
        workspace_release(&work);
    } else {
        backing_read_patch(cx, backing, cx->bulk, patch.rows, patch.columns, to);
    }
}

static void read_block(Context *cx, BackingStore *backing, Matrix into, Index block, Tile patch)
{
    Retained *retained = backing->retention ? &backing->retention->blocks[record_of(backing, block)] : NULL;
    const bool is_retained =
        retained && retained->view.buffer && range_size(patch.rows) == retained->view.rows &&
        patch.columns.begin == retained->columns.begin && patch.columns.end == retained->columns.end;
    const View place = matrix_sub(into, patch.rows, patch.columns);
    if (is_retained && retained->is_filled) {
        local_copy(cx->bulk, retained->view, place);
        return;
    }
    fetch_block(cx, backing, into, block, patch);
    if (is_retained) {
        local_copy(cx->bulk, place, retained->view);
        retained->is_filled = true;
    }
}

void backing_read(Context *cx, BackingStore *backing, Slab into, int part, Range columns)
{
    const Layout layout = backing->plan.by_rows.layout;
    for (Index block = first_own_block(layout, into.indices); block * layout.block < into.indices.end;
         block += layout.ranks)
        read_block(cx, backing, into.matrix, block,
                   (Tile){range_intersection(rows_of(backing, block), into.indices),
                          range_intersection(columns, columns_in_part(backing, block, part))});
}
