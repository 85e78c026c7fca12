/* A block is a record: its note, and then its entries, dense and in the order in which the devices hold them.
 */
#include "matrix/slabs/home.h"

#include "base/pages.h"
#include "base/threads.h"
#include "file/raw.h"
#include "file/tiling.h"
#include "local/entries.h"
#include "matrix/admission.h"
#include "matrix/permute.h"
#include "matrix/slabs/checkpoint.h"

#include <stdlib.h>
#include <string.h>

enum { BYTES_PER_THREAD = 1 << 20 };

struct Home {
    HomePlan plan;
    Index count, *offsets; /* of this rank's records, and their end */
    Index **orders;
    Pages *pages; /* or else the checkpoint */
    Checkpoint *checkpoint;
    int other_holders, threads;
    Crew crew;
    size_t turn; /* of the staging buffers */
};

static Index record_of(const Home *home, Index block)
{
    return block / home->plan.lines.layout.ranks;
}

static Range kept_columns(const Home *home, Index block)
{
    const Matrix A = home->plan.lines;
    return range(home->plan.part == PART_UPPER ? block * A.layout.block : 0, A.columns);
}

static Range lines_of(const Home *home, Index block)
{
    return block_range(home->plan.lines, block, home->plan.lines.rows);
}

static void lay_records_out(Home *home)
{
    const Matrix A = home->plan.lines;
    for (Index record = 0; record < home->count; record++) {
        const Index block = record * A.layout.ranks + A.layout.rank;
        const Index entries = range_size(lines_of(home, block)) * range_size(kept_columns(home, block));
        home->offsets[record + 1] =
            home->offsets[record] + (Index)home->plan.note_bytes + entries * (Index)type_size(matrix_type(A));
    }
}

/* A GPU leaves the host's cores idle: some fault the pages in, and the others copy. */
static void map_memory(Context *cx, Home *home)
{
    const size_t bytes = (size_t)home->offsets[home->count];
    const int faulting = device_info(cx->device)->is_gpu ? home->threads / 3 : 0;
    home->threads -= faulting;
    home->pages = pages_map(bytes, faulting);
    if (!home->pages)
        fault_set(cx->fault, STATUS_RESOURCE,
                  "not enough host memory for %.4g GiB of the matrix; raise the limit (ulimit -v), or keep "
                  "it on disk with --scratch",
                  (double)bytes / 0x1p30);
}

Status home_open(Context *cx, HomePlan plan, Home **opened, Index *finished)
{
    const Layout layout = plan.lines.layout;
    const Index count = ceil_div(plan.lines.local.rows, layout.block);
    Home *home = *opened = allocate(cx->fault, 1, sizeof *home);
    if (home)
        *home = (Home){.plan = plan,
                       .count = count,
                       .crew = CREW_EMPTY,
                       .offsets = allocate(cx->fault, count + 1, sizeof(Index)),
                       .orders = allocate(cx->fault, count + 1, sizeof(Index *)),
                       .threads = raw_threads(comm_node_size(cx->comm))};
    if (agree(cx) != STATUS_OK || !home)
        return cx->fault->status;
    lay_records_out(home);
    if (cx->budget.scratch)
        return checkpoint_open(cx, (Records){layout, count, home->offsets, plan.key}, &home->checkpoint,
                               finished);
    TRY(context_require_host(cx, (double)home->offsets[count]));
    map_memory(cx, home);
    return agree(cx);
}

Home *home_share(Home *home)
{
    if (home)
        home->other_holders++;
    return home;
}

void home_release(Home *home)
{
    if (!home || home->other_holders-- > 0)
        return;
    crew_dismiss(&home->crew);
    pages_unmap(home->pages);
    checkpoint_close(home->checkpoint);
    for (Index record = 0; home->orders && record < home->count; record++)
        free(home->orders[record]);
    free(home->orders);
    free(home->offsets);
    free(home);
}

uint64_t home_key(const Home *home)
{
    return home->plan.key;
}

/* Rows of a record, which are dense on the other side. */
typedef struct {
    char *kept, *dense;
    Index rows, width, pitch; /* the last two in bytes */
    bool writes;
    int shares;
} Copy;

static void copy_share(void *subject, int share)
{
    const Copy *copy = subject;
    const Index each = ceil_div(copy->rows * copy->width, copy->shares);
    const Index end = index_min((share + 1) * each, copy->rows * copy->width);
    for (Index at = share * each, bytes; at < end; at += bytes) {
        bytes = index_min(copy->width - at % copy->width, end - at);
        char *kept = copy->kept + at / copy->width * copy->pitch + at % copy->width;
        memcpy(copy->writes ? kept : copy->dense + at, copy->writes ? copy->dense + at : kept, (size_t)bytes);
    }
}

static void move_bytes(Context *cx, Home *home, Index record, Index start, Copy copy)
{
    if (faulted(cx->fault) || copy.width == 0)
        return;
    if (copy.width == copy.pitch) {
        copy.width = copy.pitch = copy.rows * copy.width;
        copy.rows = 1;
    }
    if (home->pages) {
        copy.kept = pages_memory(home->pages) + home->offsets[record] + start;
        copy.shares = (int)index_min(index_min(home->threads, SHARE_LIMIT),
                                     ceil_div(copy.rows * copy.width, BYTES_PER_THREAD));
        crew_share(&home->crew, copy.shares, copy_share, &copy);
        return;
    }
    for (Index row = 0; row < copy.rows; row++)
        (copy.writes ? checkpoint_write : checkpoint_read)(home->checkpoint, record, start + row * copy.pitch,
                                                           copy.dense + row * copy.width, (size_t)copy.width);
}

void home_write_note(Context *cx, Home *home, Index block, const void *note)
{
    move_bytes(
        cx, home, record_of(home, block), 0,
        (Copy){.dense = (char *)note, .rows = 1, .width = (Index)home->plan.note_bytes, .writes = true});
}

void home_read_note(Context *cx, Home *home, Index block, void *note)
{
    move_bytes(cx, home, record_of(home, block), 0,
               (Copy){.dense = note, .rows = 1, .width = (Index)home->plan.note_bytes});
}

/* Between some lines and columns of a block and a view of their shape. The device's copies and the host's
 * overlap. */
static void move_patch(Context *cx, Home *home, Lane *lane, Tile patch, View view, bool writes)
{
    if (view_is_empty(view))
        return;
    const Index block = patch.rows.begin / home->plan.lines.layout.block, size = (Index)type_size(view.type);
    const Range lines = lines_of(home, block), kept = kept_columns(home, block);
    const Index down = patch.rows.begin - lines.begin, across = patch.columns.begin - kept.begin;
    const bool is_turned = view_is_column_major(home->plan.lines.local);
    const Index pitch = range_size(is_turned ? lines : kept),
                corner = is_turned ? across * pitch + down : down * pitch + across;
    const View stored = is_turned ? view_transposed(view) : view;
    const Tiling tiling =
        tiling_plan((Extent){stored.rows, stored.columns}, (Extent){1, 1}, (Index)STAGING_BYTES / size);
    const size_t count = (size_t)tiling_count(tiling), depth = COUNT_OF(cx->staging);
    for (size_t k = 0, started = 0; k < count; k++) {
        for (; writes && started < count && started < k + depth; started++) {
            const Tile ahead = tiling_tile(tiling, (Index)started);
            lane_start_read(lane, view_sub(stored, ahead.rows, ahead.columns),
                            cx->staging[(home->turn + started) % depth]);
        }
        const Tile tile = tiling_tile(tiling, (Index)k);
        Staging *staging = cx->staging[(home->turn + k) % depth];
        const Copy copy = {.dense = staging_memory(staging),
                           .rows = range_size(tile.rows),
                           .width = range_size(tile.columns) * size,
                           .pitch = pitch * size,
                           .writes = writes};
        move_bytes(cx, home, record_of(home, block),
                   (Index)home->plan.note_bytes +
                       (corner + tile.rows.begin * pitch + tile.columns.begin) * size,
                   copy);
        if (!writes)
            lane_start_write(lane, view_sub(stored, tile.rows, tile.columns), staging);
    }
    home->turn += count;
}

/* This rank's first block that has any of these lines. */
static Index first_own_block(Layout layout, Range lines)
{
    return layout_global_row(layout, layout_rows_before(layout, lines.begin)) / layout.block;
}

void home_write(Context *cx, Home *home, Lane *lane, Slab slab)
{
    const Layout layout = home->plan.lines.layout;
    for (Index block = first_own_block(layout, slab.lines); block * layout.block < slab.lines.end;
         block += layout.ranks) {
        const Tile patch = {lines_of(home, block), kept_columns(home, block)};
        move_patch(cx, home, lane, patch, matrix_sub(slab.matrix, patch.rows, patch.columns), true);
    }
}

void home_commit(Context *cx, Home *home, Index end)
{
    if (home->checkpoint && !faulted(cx->fault))
        checkpoint_commit(home->checkpoint, end);
}

void home_read_patch(Context *cx, Home *home, Lane *lane, Range rows, Range columns, View into)
{
    move_patch(cx, home, lane, (Tile){rows, columns}, into, false);
}

void home_read(Context *cx, Home *home, Slab into, int part, Range columns)
{
    const Matrix A = home->plan.lines;
    for (Index block = first_own_block(A.layout, into.lines); block * A.layout.block < into.lines.end;
         block += A.layout.ranks) {
        const Range whole = lines_of(home, block), lines = range_overlap(whole, into.lines),
                    kept = kept_columns(home, block);
        Range wanted = range_overlap(
            columns, range(part & PART_BELOW ? 0 : whole.begin, part & PART_ABOVE ? A.columns : whole.end));
        const Index *order =
            range_size(wanted) > 0 && wanted.end > whole.end ? home->orders[record_of(home, block)] : NULL;
        if (order)
            wanted = range(index_min(wanted.begin, whole.end), A.columns);
        local_fill(cx->bulk, matrix_sub(into.matrix, lines, range_overlap(wanted, range(0, kept.begin))),
                   MASK_ALL, 0);
        wanted = range_overlap(wanted, kept);
        move_patch(cx, home, cx->bulk, (Tile){lines, wanted}, matrix_sub(into.matrix, lines, wanted), false);
        if (order)
            view_permute_rows(cx,
                              view_transposed(matrix_sub(into.matrix, lines, range(whole.end, A.columns))),
                              order, A.layout.block);
    }
}

void home_reorder(Home *home, Index block, Index *order)
{
    free(home->orders[record_of(home, block)]);
    home->orders[record_of(home, block)] = order;
}
