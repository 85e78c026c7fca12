#include "operand/load.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/inputs.h"
#include "operand/share.h"
#include "runtime/admission.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRIES_PER_BATCH = 1 << 17 };

static const char task_name[] = "reading";

static void read_own_rows(Reader *reader, Layout layout, Tile tile, ScalarType type, char *values)
{
    for (Range run = first_owned_run(layout, tile.rows); range_size(run) > 0;
         run = first_owned_run(layout, range(run.end, tile.rows.end))) {
        const Tile part = {run, tile.columns};
        reader_read_tile(reader, part, type, values);
        values += (size_t)tile_size(part) * type_size(type);
    }
}

typedef struct {
    Context *cx;
    Reader *reader;
    Matrix stored;
    Cover cover;
    View workspace;
} Loading;

/* Where the file's rows are the distributed ones, each rank reads its own. */
static void load_own_share(const Loading *loading, Index number)
{
    Context *cx = loading->cx;
    const Tile tile = cover_tile(loading->cover, number);
    const View share = matrix_sub(loading->stored, tile.rows, tile.columns);
    if (view_is_empty(share))
        return;
    Staging *staging = cx->staging[(size_t)number % COUNT_OF(cx->staging)];
    read_own_rows(loading->reader, matrix_row_layout(loading->stored), tile, share.type,
                  staging_memory(staging));
    share_upload(cx, staging, loading->workspace, share);
}

/* Otherwise each rank reads one tile of the round, and scatters it. */
static void load_round(const Loading *loading, Index first)
{
    Context *cx = loading->cx;
    const Matrix stored = loading->stored;
    const int ranks = comm_size(cx->comm), me = comm_rank(cx->comm);
    const Tile mine = cover_tile(loading->cover, first + me);
    void *whole = staging_memory(cx->staging[0]), *sent = staging_memory(cx->staging[1]);
    if (tile_size(mine) > 0)
        reader_read_tile(loading->reader, mine, matrix_type(stored), whole);
    for (int shift = 0; shift < ranks; shift++) {
        const int to = (me + shift) % ranks, from = (me + ranks - shift) % ranks;
        const Tile theirs = cover_tile(loading->cover, first + from);
        Staging *received = cx->staging[2 + shift % 2];
        share_move(stored, to, mine, TILE_TO_SHARE, whole, shift ? sent : staging_memory(received));
        if (shift > 0)
            comm_send_receive(cx->comm, sent, share_bytes(stored, to, mine), to, staging_memory(received),
                              share_bytes(stored, me, theirs), from);
        share_upload(cx, received, loading->workspace, matrix_sub(stored, theirs.rows, theirs.columns));
    }
}

/* How many tiles there are between steps, so that each rank has work in each. */
static Index tiles_per_step(Tiling tiling, Matrix stored)
{
    const Layout layout = stored.layout;
    if (stored.is_distributed_by_columns || layout.ranks == 1)
        return layout.ranks;
    const Index bands = ceil_div(layout.ranks * layout.block, tiling.tile.rows);
    return bands * ceil_div(tiling.whole.columns, tiling.tile.columns);
}

static Status load_tiles(Context *cx, Reader *reader, Matrix stored, Range indices)
{
    const Index size = index_max((Index)type_size(reader->type), (Index)type_size(matrix_type(stored)));
    const Index movers = matrix_column_layout(stored).ranks;
    const Cover cover =
        cover_plan(stored, indices, reader->chunk, context_tile_entries(cx, (size_t)size), movers);
    Workspace work = workspace_on(cx->device);
    const Loading loading = {cx, reader, stored, cover, share_workspace(&work, stored, cover.tiling.tile)};
    const Index count = tiling_count(cover.tiling), per_step = tiles_per_step(cover.tiling, stored);
    const double bytes = (double)range_size(indices) * (double)(matrix_by_rows(stored).columns * size);
    Status status = STATUS_OK;
    for (Index k = 0, done = 0; k < count && status == STATUS_OK; k = done) {
        (movers > 1 ? load_round : load_own_share)(&loading, k);
        done = index_min(k + movers, count);
        if (done % per_step == 0 || done == count)
            status = context_step(cx, task_name, bytes * ((double)done / (double)count), bytes);
    }
    workspace_release(&work);
    return status;
}

/* An entry of this rank: its row-major position there, and its number in the batch. */
typedef struct {
    Index place, number;
} Posting;

static int compare_postings(const void *first, const void *second)
{
    const Posting *a = first, *b = second;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static Index post_own_entries(const Entry *entries, Index count, bool transposed, Matrix into, Range rows,
                              Posting *postings)
{
    const Index top = layout_rows_before(into.layout, rows.begin);
    Index posted = 0;
    for (Index k = 0; k < count; k++) {
        const Index row = transposed ? entries[k].column : entries[k].row;
        const Index column = transposed ? entries[k].row : entries[k].column;
        if (row >= rows.begin && row < rows.end && layout_owns(into.layout, row))
            postings[posted++] =
                (Posting){(layout_rows_before(into.layout, row) - top) * into.columns + column, k};
    }
    qsort(postings, (size_t)posted, sizeof *postings, compare_postings);
    return posted;
}

static void add_postings(Context *cx, const Entry *entries, const Posting *postings, Index count,
                         const View workspace[2], View into)
{
    Index *places = staging_memory(cx->staging[0]);
    void *values = staging_memory(cx->staging[1]);
    for (Index k = 0; k < count; k++) {
        places[k] = postings[k].place;
        scalar_put(into.type, values, k, entries[postings[k].number].value);
    }
    const View used[] = {view_columns(workspace[0], range(0, count)),
                         view_columns(workspace[1], range(0, count))};
    queue_start_write(cx->bulk, used[0], cx->staging[0]);
    queue_start_write(cx->bulk, used[1], cx->staging[1]);
    local_add_entries(cx->bulk, into, used[0], used[1]);
}

/* A place's offsets are subtracted once, however many entries add up there. */
typedef struct {
    Intake *intake;
    ScalarType type;
    unsigned char *are_offset; /* a bit for each of this rank's places, where columns have offsets */
    Wide *diagonal;            /* the sums so far, where it has offsets */
} SparseIntake;

static void take_in(const SparseIntake *sparse, const Reader *reader, Entry *entries, const Posting *postings,
                    Index count)
{
    Intake later = *sparse->intake;
    later.column_offsets = NULL;
    for (const Posting *posting = postings; posting < postings + count; posting++) {
        Entry *entry = &entries[posting->number];
        const double remainder = reader_remainder(reader, posting->number);
        if (sparse->diagonal && entry->column == intake_diagonal_column(sparse->intake, entry->row)) {
            sparse->diagonal[entry->row] += (Wide)entry->value + remainder;
            entry->value = 0;
            continue;
        }
        unsigned char *bits = sparse->are_offset ? &sparse->are_offset[posting->place / CHAR_BIT] : NULL;
        const unsigned char bit = (unsigned char)(1 << posting->place % CHAR_BIT);
        entry->value = intake_entry(bits && *bits & bit ? &later : sparse->intake, entry->row, entry->column,
                                    entry->value, remainder, sparse->type, &sparse->intake->has_rounded);
        if (bits)
            *bits |= bit;
    }
}

static void list_diagonal(const SparseIntake *sparse, Range places, Entry *entries)
{
    for (Index i = places.begin; i < places.end; i++) {
        const Wide sum = sparse->diagonal[i];
        const Index j = intake_diagonal_column(sparse->intake, i);
        entries[i - places.begin] =
            (Entry){.row = i,
                    .column = j,
                    .value = intake_entry(sparse->intake, i, j, (Scalar)sum, remainder_of(creall(sum)),
                                          sparse->type, &sparse->intake->has_rounded)};
    }
}

/* Repeated entries add up in the order of the file, so the bits do not depend on the number of ranks. */
static Status load_entries(Context *cx, Reader *reader, bool transposed, Matrix into, Range rows)
{
    const Index total = reader->entry_count,
                batch = index_min(index_min(total + into.rows, ENTRIES_PER_BATCH),
                                  context_tile_entries(cx, 2 * sizeof(Entry)));
    Entry *entries = allocate(cx->fault, 2 * batch, sizeof *entries);
    Posting *postings = allocate(cx->fault, 2 * batch, sizeof *postings);
    const View own = matrix_sub(into, rows, range(0, into.columns));
    Workspace work = workspace_on(cx->device);
    const View workspace[] = {workspace_take(&work, TYPE_INDEX, 1, 2 * batch),
                              workspace_take(&work, own.type, 1, 2 * batch)};
    const Index order = reader->intake.diagonal_offsets ? index_min(into.rows, into.columns) : 0;
    const SparseIntake sparse = {
        &reader->intake, own.type,
        reader->intake.column_offsets ? allocate(cx->fault, own.rows * own.columns / CHAR_BIT + 1, 1) : NULL,
        order > 0 ? allocate(cx->fault, order, sizeof(Wide)) : NULL};
    local_fill(cx->bulk, own, MASK_ALL, 0);
    Status status = agree(cx);
    for (Index done = 0; done < total && status == STATUS_OK;) {
        const Index stored = index_min(batch, total - done);
        const Index count = reader_read_entries(reader, stored, matrix_type(into), entries);
        const Index posted = post_own_entries(entries, count, transposed, into, rows, postings);
        take_in(&sparse, reader, entries, postings, posted);
        add_postings(cx, entries, postings, posted, workspace, own);
        done += stored;
        status = context_step(cx, task_name, (double)done * sizeof(Entry), (double)total * sizeof(Entry));
    }
    for (Index first = 0; first < order && status == STATUS_OK; first += batch) {
        const Range places = range(first, index_min(first + batch, order));
        list_diagonal(&sparse, places, entries);
        add_postings(cx, entries, postings,
                     post_own_entries(entries, range_size(places), transposed, into, rows, postings),
                     workspace, own);
    }
    workspace_release(&work);
    free(sparse.are_offset);
    free(sparse.diagonal);
    free(entries);
    free(postings);
    return status;
}

/* Only the rank that read a part of the file knows what is odd about it. Warnings only grow. */
static void share_warning(Context *cx, Reader *reader)
{
    const Index ranks = comm_size(cx->comm);
    double longest = (double)((Index)strlen(reader->warning) * ranks + comm_rank(cx->comm));
    comm_reduce_all(cx->comm, &longest, 1, REDUCE_MAX);
    if (longest >= (double)ranks)
        comm_broadcast(cx->comm, reader->warning, sizeof reader->warning, (int)((Index)longest % ranks));
}

Status load_matrix(Context *cx, Reader *reader, bool transposed, Matrix into, Range rows)
{
    const bool is_turned = reader->is_reversed != transposed;
    reader_start_at(reader, is_turned ? 0 : rows.begin);
    TRY(agree(cx));
    if (range_size(rows) == 0)
        return STATUS_OK;
    TRY(reader_is_sparse(reader) ? load_entries(cx, reader, transposed, into, rows)
                                 : load_tiles(cx, reader, is_turned ? matrix_transposed(into) : into, rows));
    share_warning(cx, reader);
    return agree(cx);
}
