#include "operand/store.h"

#include "file/checksum.h"
#include "matrix/slabs/iterator.h"
#include "operand/share.h"
#include "runtime/admission.h"

/* Text takes so long to format that smaller tiles keep the progress and a request to stop prompt. */
enum { TEXT_TILE_ENTRIES = 1 << 19 };

static const char task_name[] = "writing";

static bool is_text(OutputFormat format)
{
    return format == OUTPUT_MARKET || format == OUTPUT_CSV;
}

void store_values(const Destination *destination, Index first, Index count, const void *values)
{
    const Array *array = &destination->array;
    const size_t size = type_size(array->type);
    if (destination->checksum)
        *destination->checksum += checksum_values(array->type, first, count, values);
    if (is_text(destination->format))
        text_write_values(destination->draft, destination->format, array, first, count, values);
    else
        draft_write_at(destination->draft, array->offset + first * (Index)size, values, (size_t)count * size,
                       destination->threads);
}

typedef struct {
    Context *cx;
    const Destination *destination;
    Matrix stored;
    Range indices;
    Workspace work;
} Storing;

static Status report_step(const Storing *storing, Index done, Index count)
{
    const double bytes = (double)array_bytes(&storing->destination->array);
    return context_step(storing->cx, task_name, bytes * ((double)done / (double)count), bytes);
}

static void store_tile(const Storing *storing, Tile tile, const char *values)
{
    const Index width = range_size(tile.columns), columns = storing->stored.columns;
    const Index run = width == columns ? range_size(tile.rows) : 1;
    for (Index row = tile.rows.begin; width > 0 && row < tile.rows.end; row += run) {
        store_values(storing->destination, row * columns + tile.columns.begin, run * width, values);
        values += (size_t)(run * width) * type_size(matrix_type(storing->stored));
    }
}

static Tile local_tile(Tiling tiling, Index number, Range own)
{
    const Tile tile = tiling_tile(tiling, number);
    return (Tile){range_intersection(range(own.begin + tile.rows.begin, own.begin + tile.rows.end), own),
                  tile.columns};
}

static void store_local_tile(const Storing *storing, Tile tile, const char *values)
{
    const Layout layout = storing->stored.layout;
    for (Index local = tile.rows.begin; local < tile.rows.end;) {
        const Index row = layout_global_row(layout, local);
        const Tile run = {first_owned_run(layout, range(row, row + tile.rows.end - local)), tile.columns};
        store_tile(storing, run, values);
        values += (size_t)tile_size(run) * type_size(matrix_type(storing->stored));
        local += range_size(run.rows);
    }
}

/* Where the file's rows are the distributed ones, each rank writes its own, while its next tiles come from
 * the device. */
static Status store_own_rows(Storing *storing, Index capacity)
{
    Context *cx = storing->cx;
    const Matrix A = storing->stored;
    const Range own = layout_local_range(A.layout, storing->indices);
    Index most_rows = 0;
    for (Index rank = 0; rank < A.layout.ranks; rank++)
        most_rows = index_max(
            most_rows, range_size(layout_local_range(layout_of_rank(A.layout, rank), storing->indices)));
    const Tiling tiling = tiling_plan((Extent){most_rows, A.columns}, (Extent){1, 1}, capacity);
    const View workspace = share_workspace(&storing->work, A, tiling.tile);
    const Index count = tiling_count(tiling), depth = COUNT_OF(cx->staging);
    for (Index k = 0, started = 0; k < count; k++) {
        for (; started < index_min(count, k + depth); started++) {
            const Tile tile = local_tile(tiling, started, own);
            share_download(cx, view_sub(A.local, tile.rows, tile.columns), workspace,
                           cx->staging[started % depth]);
        }
        store_local_tile(storing, local_tile(tiling, k, own), staging_memory(cx->staging[k % depth]));
        TRY(report_step(storing, k + 1, count));
    }
    return STATUS_OK;
}

static Tile tile_of_writer(Cover cover, Index first, int rank, int writers)
{
    return cover_tile(cover, rank < writers ? first + rank : tiling_count(cover.tiling));
}

/* Each of the first `writers` ranks gets one whole tile, from number `first` on. */
static const void *gather_round(const Storing *storing, Cover cover, View workspace, Index first, int writers)
{
    Context *cx = storing->cx;
    const Matrix A = storing->stored;
    const int ranks = comm_size(cx->comm), me = comm_rank(cx->comm);
    const Tile mine = tile_of_writer(cover, first, me, writers);
    for (int shift = 0; shift < ranks; shift++) {
        const int to = (me + shift) % ranks, from = (me + ranks - shift) % ranks;
        const Tile theirs = tile_of_writer(cover, first, to, writers);
        share_download(cx, matrix_sub(A, theirs.rows, theirs.columns), workspace, cx->staging[0]);
        void *sent = staging_memory(cx->staging[0]);
        if (ranks == 1)
            return sent;
        void *received = shift ? staging_memory(cx->staging[1]) : sent;
        if (shift > 0)
            comm_send_receive(cx->comm, sent, share_bytes(A, me, theirs), to, received,
                              share_bytes(A, from, mine), from);
        share_move(A, from, mine, SHARE_TO_TILE, staging_memory(cx->staging[2]), received);
    }
    return staging_memory(cx->staging[2]);
}

/* Otherwise the ranks take turns. Text has one writer, as nobody knows its offsets ahead.
 */
static Status store_in_rounds(Storing *storing, Index capacity, int writers)
{
    const Cover cover = cover_plan(storing->stored, storing->indices, (Extent){1, 1}, capacity, writers);
    const View workspace = share_workspace(&storing->work, storing->stored, cover.tiling.tile);
    const Index count = tiling_count(cover.tiling);
    for (Index first = 0; first < count; first += writers) {
        const void *values = gather_round(storing, cover, workspace, first, writers);
        store_tile(storing, tile_of_writer(cover, first, comm_rank(storing->cx->comm), writers), values);
        TRY(report_step(storing, index_min(first + writers, count), count));
    }
    return STATUS_OK;
}

/* Text takes its values in order, so there a slab is the whole matrix, or else consists of the file's rows.
 */
static Status store_part(Context *cx, const Destination *destination, Matrix A, Range indices)
{
    if (A.rows == 0 || A.columns == 0 || range_size(indices) == 0)
        return STATUS_OK;
    const Matrix stored = A.rows == 1 || A.columns == 1    ? matrix_by_rows(A)
                          : destination->array.is_reversed ? matrix_transposed(A)
                                                           : A;
    Storing storing = {cx, destination, stored, indices, workspace_on(cx->device)};
    const Index capacity = context_tile_entries(cx, type_size(matrix_type(A)));
    if (stored.layout.ranks == 1 && range_size(indices) == matrix_by_rows(A).rows) {
        storing.stored.is_distributed_by_columns = false;
        storing.indices = range(0, stored.rows);
    }
    Status status;
    if (is_text(destination->format))
        status = store_in_rounds(&storing, index_min(capacity, TEXT_TILE_ENTRIES), 1);
    else if (!storing.stored.is_distributed_by_columns)
        status = store_own_rows(&storing, capacity);
    else
        status = store_in_rounds(&storing, capacity, comm_size(cx->comm));
    workspace_release(&storing.work);
    return status == STATUS_OK ? agree(cx) : status;
}

static Status store_slabs(Context *cx, const Destination *destination, Matrix A)
{
    SlabIterator iterator = slab_iterator(cx, A);
    iterator.task = task_name;
    iterator.all_operations = (double)array_bytes(&destination->array);
    while (slab_next(&iterator))
        store_part(cx, destination, iterator.slab.matrix, iterator.slab.indices);
    return agree(cx);
}

Status store_matrix(Context *cx, const Destination *destination, Matrix A)
{
    const bool is_across =
        A.rows > 1 && A.columns > 1 && A.is_distributed_by_columns != destination->array.is_reversed;
    if (!A.slabs || !is_across || !is_text(destination->format))
        return store_slabs(cx, destination, A);
    MatrixSource source = matrix_as_source(A);
    Matrix in_order = matrix_create_out_of_core(cx, matrix_type(A), A.rows, A.columns, A.layout.block,
                                                !A.is_distributed_by_columns);
    if (agree(cx) == STATUS_OK && source_load(cx, &source.source, false, in_order) == STATUS_OK)
        store_slabs(cx, destination, in_order);
    matrix_destroy(&in_order);
    return agree(cx);
}
