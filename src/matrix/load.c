#include "matrix/load.h"

#include "local/entries.h"
#include "local/inputs.h"
#include "matrix/share.h"

#include <stdlib.h>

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

static void load_tile(Context *cx, Reader *reader, Tile tile, bool is_transposed, Staging *staging,
                      Matrix into)
{
    const ScalarType type = matrix_type(into);
    const View place = share_view(into, tile, is_transposed);
    if (view_is_empty(place))
        return;
    void *values = staging_memory(staging);
    if (is_transposed) {
        reader_read_tile(reader, tile, type, values);
        share_move(into.layout, tile, true, type_size(type), TILE_TO_SHARE, values, values);
    } else {
        read_own_rows(reader, into.layout, tile, type, values);
    }
    if (!is_transposed || place.rows == 1 || place.columns == 1) {
        lane_start_write(cx->bulk, place, staging);
        return;
    }
    const View transposed = lane_scratch(cx->bulk, "file tile", type, place.columns, place.rows);
    lane_start_write(cx->bulk, transposed, staging);
    local_copy(cx->bulk, view_transposed(transposed), place);
}

static Status load_tiles(Context *cx, Reader *reader, bool is_transposed, Matrix into)
{
    const Index size = index_max((Index)type_size(reader->type), (Index)type_size(matrix_type(into)));
    const Tiling tiling = tiling_plan(reader->stored, reader->chunk, (Index)STAGING_BYTES / size);
    const Index count = tiling_count(tiling), per_step = tiles_per_step(tiling, into.layout, is_transposed);
    const double bytes = (double)(into.rows * into.columns * size);
    for (Index k = 0; k < count; k++) {
        load_tile(cx, reader, tiling_tile(tiling, k), is_transposed,
                  cx->staging[(size_t)k % COUNT_OF(cx->staging)], into);
        if ((k + 1) % per_step == 0 || k + 1 == count)
            TRY(context_step(cx, task_name, bytes * (double)(k + 1) / (double)count, bytes));
    }
    return STATUS_OK;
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

static Index post_own_entries(const Entry *entries, Index count, bool transposed, Matrix into,
                              Posting *postings)
{
    Index posted = 0;
    for (Index k = 0; k < count; k++) {
        const Index row = transposed ? entries[k].column : entries[k].row;
        const Index column = transposed ? entries[k].row : entries[k].column;
        if (layout_owns(into.layout, row))
            postings[posted++] = (Posting){layout_rows_before(into.layout, row) * into.columns + column, k};
    }
    qsort(postings, (size_t)posted, sizeof *postings, compare_postings);
    return posted;
}

static void add_postings(Context *cx, const Entry *entries, const Posting *postings, Index count, Matrix into)
{
    Index *places = staging_memory(cx->staging[0]);
    void *values = staging_memory(cx->staging[1]);
    for (Index k = 0; k < count; k++) {
        places[k] = postings[k].place;
        scalar_put(matrix_type(into), values, k, entries[postings[k].number].value);
    }
    const View device_places = lane_scratch(cx->bulk, "file places", TYPE_INDEX, 1, count);
    const View device_values = lane_scratch(cx->bulk, "file tile", matrix_type(into), 1, count);
    lane_start_write(cx->bulk, device_places, cx->staging[0]);
    lane_start_write(cx->bulk, device_values, cx->staging[1]);
    local_add_entries(cx->bulk, into.local, device_places, device_values);
}

/* Repeated entries add up in the order of the file, so the bits do not depend on the number of ranks. */
static Status load_entries(Context *cx, Reader *reader, bool transposed, Matrix into)
{
    const Index total = reader->entry_count, batch = index_min(total, ENTRIES_PER_BATCH);
    Entry *entries = allocate(cx->fault, 2 * batch, sizeof *entries);
    Posting *postings = allocate(cx->fault, 2 * batch, sizeof *postings);
    local_fill(cx->bulk, into.local, MASK_ALL, 0);
    Status status = agree(cx);
    for (Index done = 0; done < total && status == STATUS_OK;) {
        const Index stored = index_min(batch, total - done);
        const Index count = reader_read_entries(reader, stored, matrix_type(into), entries);
        add_postings(cx, entries, postings, post_own_entries(entries, count, transposed, into, postings),
                     into);
        done += stored;
        status = context_step(cx, task_name, (double)done * sizeof(Entry), (double)total * sizeof(Entry));
    }
    free(entries);
    free(postings);
    return status;
}

Status load_matrix(Context *cx, Reader *reader, bool transposed, Matrix into, Range rows)
{
    (void)rows;
    reader_start(reader);
    TRY(agree(cx));
    return reader_is_sparse(reader) ? load_entries(cx, reader, transposed, into)
                                    : load_tiles(cx, reader, reader->is_reversed != transposed, into);
}
