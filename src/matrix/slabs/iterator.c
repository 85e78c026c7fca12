#include "matrix/slabs/internal.h"

#include <math.h>

/* Beside a slab: two blocks for loading it, and vectors along both dimensions. */
enum { LOADING_BLOCKS = 2, VECTORS = 6, PADDING = 64 };
/* A backing store is read at one rate in slabs of any size, so a reader gains nothing from larger ones. */
#define LARGEST_READ_BYTES 0x1p32

static double block_bytes(ScalarType type, Index extent, Index length, Index block)
{
    return (double)index_min(block, extent) * (double)(length + PADDING) * (double)type_size(type);
}

double slab_vector_bytes(ScalarType type, Index extent, Index length)
{
    return VECTORS * (double)(extent + length) * fmax((double)type_size(type), sizeof(Index));
}

double slab_bytes(ScalarType type, Index extent, Index length, Index block)
{
    return block_bytes(type, extent, length, block) + slab_vector_bytes(type, extent, length);
}

double slab_least_bytes(ScalarType type, Index extent, Index length, Index block)
{
    return slab_bytes(type, extent, length, block) +
           LOADING_BLOCKS * block_bytes(type, extent, length, block);
}

View slab_workspace(Workspace *work, Matrix A, Index count)
{
    const Matrix by_rows = matrix_by_rows(A);
    const bool is_turned = view_is_column_major(by_rows.local);
    const Index rows = is_turned ? by_rows.columns : count, columns = is_turned ? count : by_rows.columns;
    const Index stride = index_max(matrix_padded_stride(matrix_type(A), columns), 1 + is_turned);
    const View workspace =
        view_columns(workspace_take(work, matrix_type(A), rows, stride), range(0, columns));
    return is_turned ? view_transposed(workspace) : workspace;
}

Slab slab_in(View workspace, Matrix A, Range indices)
{
    Matrix held = matrix_by_rows(A);
    workspace.offset -= layout_rows_before(A.layout, indices.begin) * workspace.row_stride;
    workspace.rows = held.local.rows;
    workspace.columns = held.columns; /* fewer than the workspace's, for a leading part */
    workspace.conjugated = A.local.conjugated;
    held.local = workspace;
    held.slabs = NULL;
    return (Slab){A.is_distributed_by_columns ? matrix_transposed(held) : held, indices};
}

Index extent_that_fits(Matrix A, double bytes, Index unit)
{
    const Matrix by_rows = matrix_by_rows(A);
    const double row_bytes = block_bytes(matrix_type(A), 1, by_rows.columns, 1);
    const Index most = layout_rows_before(layout_of_rank(A.layout, 0), by_rows.rows);
    const double units = fmin(fmax(floor(bytes / row_bytes / (double)unit), 1), (double)ceil_div(most, unit));
    return (Index)units * unit;
}

SlabIterator slab_iterator(Context *cx, Matrix A)
{
    return (SlabIterator){.cx = cx,
                          .A = A,
                          .part = PART_ALL,
                          .rows = {0, A.rows},
                          .columns = {0, A.columns},
                          .share = 1,
                          .group = 1,
                          .edit_count = A.slabs ? A.slabs->edit_count : 0};
}

static Range wanted_indices(const SlabIterator *iterator)
{
    return iterator->A.is_distributed_by_columns ? iterator->columns : iterator->rows;
}

static Wanted wanted_by(const SlabIterator *iterator)
{
    const int part = iterator->kind == SLAB_READ ? iterator->part : PART_ALL;
    if (iterator->A.is_distributed_by_columns)
        return (Wanted){mask_transposed(MASK_OF(part)).part & PART_ALL, iterator->rows};
    return (Wanted){part, iterator->columns};
}

/* Collective. The extent of a rank's share of a slab that fits on every rank. Slabs shape the messages of the
 * loop's body, so whatever a rank knows of itself, such as its reserve, must enter before the minimum. */
static Index agree_on_extent(Context *cx, SlabPass pass)
{
    const Matrix all = matrix_by_rows(pass.A);
    double bytes = context_free_bytes(cx) - pass.reserve;
    const double vectors = slab_vector_bytes(matrix_type(all), all.rows, all.columns);
    bytes -= vectors < bytes ? vectors : 0; /* a job that was admitted without them takes none */
    /* A mirror's image comes in pieces, each of which may cost a pass over a file. */
    bytes -= fmax(LOADING_BLOCKS * block_bytes(matrix_type(all), all.rows, all.columns, all.layout.block),
                  pass.is_mirrored ? bytes / 4 : 0);
    bytes = fmin(bytes * pass.share, context_largest_buffer(cx));
    if (pass.only_reads_store)
        bytes = fmin(bytes, LARGEST_READ_BYTES);
    double extent = (double)extent_that_fits(all, bytes, all.layout.block);
    comm_reduce_all(cx->comm, &extent, 1, REDUCE_MIN);
    return (Index)extent;
}

/* Collective. The extent of a whole slab. */
static Index agree_on_step(Context *cx, SlabPass pass)
{
    const Layout layout = pass.A.layout;
    const Index unit = pass.group * layout.block, fitting = agree_on_extent(cx, pass) * layout.ranks;
    return fitting >= matrix_by_rows(pass.A).rows ? fitting : index_max(fitting / unit, 1) * unit;
}

SlabPass slab_pass(Matrix A, double reserve)
{
    return (SlabPass){A, reserve, .share = 1, .group = 1};
}

void slab_size_as(SlabIterator *iterator, SlabPass pass)
{
    iterator->reserve = pass.reserve;
    iterator->share = pass.share;
    iterator->group = pass.group;
}

Index slab_pass_count(Context *cx, SlabPass pass)
{
    return ceil_div(matrix_by_rows(pass.A).rows, agree_on_step(cx, pass));
}

double slab_pass_bytes(Context *cx, SlabPass pass)
{
    const Matrix all = matrix_by_rows(pass.A);
    return block_bytes(matrix_type(all), all.local.rows, all.columns, agree_on_extent(cx, pass));
}

static void take_workspace(SlabIterator *iterator)
{
    Context *cx = iterator->cx;
    const Slabs *slabs = iterator->A.slabs;
    const Matrix all = slabs->by_rows;
    const Layout layout = all.layout;
    iterator->step = agree_on_step(cx, (SlabPass){all, iterator->reserve, iterator->share, iterator->group,
                                                  slabs_are_mirrored(slabs),
                                                  slabs->backing && iterator->kind == SLAB_READ});
    const Index blocks =
        ceil_div(ceil_div(index_min(iterator->step, range_size(wanted_indices(iterator)) + layout.block),
                          layout.block),
                 layout.ranks);
    device_finish(cx->device); /* a driver frees a buffer only after the work that uses it */
    iterator->work = workspace_on(cx->device);
    iterator->workspace =
        slab_workspace(&iterator->work, all, index_min(blocks * layout.block, all.local.rows));
}

static Status begin(SlabIterator *iterator)
{
    Context *cx = iterator->cx;
    const Slabs *slabs = iterator->A.slabs;
    SlabStatistics *statistics = &cx->slabs;
    iterator->remaining = wanted_indices(iterator);
    take_workspace(iterator);
    const Index count = ceil_div(slabs->by_rows.rows, iterator->step);
    if (iterator->kind != SLAB_READ || !statistics->has_stored)
        statistics->count =
            index_max(count, iterator->kind == SLAB_READ || statistics->has_stored ? statistics->count : 0);
    if (iterator->kind == SLAB_READ)
        return agree(cx);

    const BackingPlan plan = {slabs->by_rows, iterator->part, iterator->note_bytes,
                              hash_text(hash_number(out_of_core_key(iterator->A), iterator->salt),
                                        iterator->task ? iterator->task : "")};
    Index finished = 0;
    TRY(backing_open(cx, plan, &iterator->backing, &finished));
    statistics->has_stored = true;
    /* The last blocks are always done again, so that the writer sees all that came before. */
    const Index unit = iterator->group * slabs->by_rows.layout.block;
    iterator->remaining.begin = index_min(finished, slabs->by_rows.rows - 1) / unit * unit;
    statistics->resumed_extent += iterator->remaining.begin;
    return agree(cx);
}

static Range next_indices(SlabIterator *iterator)
{
    Range *rest = &iterator->remaining;
    const Index block = iterator->A.layout.block;
    const Range indices = range_intersection(
        *rest, iterator->runs_backward ? range(round_up(rest->end, block) - iterator->step, rest->end)
                                       : range(rest->begin, rest->begin / block * block + iterator->step));
    *rest = iterator->runs_backward ? range(rest->begin, indices.begin) : range(indices.end, rest->end);
    return indices;
}

static double work_before(const SlabIterator *iterator, Index extent)
{
    const Matrix all = matrix_by_rows(iterator->A);
    if (iterator->operations)
        return iterator->operations(iterator->subject, extent);
    return (iterator->task ? iterator->all_operations / (double)all.rows
                           : (double)all.columns * (double)type_size(matrix_type(all))) *
           (double)extent;
}

/* An iterator with a task shows the progress of its body, and any other that of its loading. */
static Status load(SlabIterator *iterator, Range indices)
{
    Context *cx = iterator->cx;
    const Index count = matrix_by_rows(iterator->A).rows;
    const Range ordered =
        iterator->runs_backward ? range(count - indices.end, count - indices.begin) : indices;
    const Stretch stretch = {iterator->task ? iterator->task : "reading",
                             work_before(iterator, ordered.begin), work_before(iterator, ordered.end),
                             work_before(iterator, count)};
    iterator->slab = slab_in(iterator->workspace, iterator->A, indices);
    Slab plain = slab_in(iterator->workspace, iterator->A.slabs->by_rows, indices);

    const bool shows_loading = !iterator->task && !progress_is_spanned(cx);
    progress_open(cx, &iterator->progress, shows_loading ? stretch : SILENCE);
    const Status status =
        iterator->kind == SLAB_WRITE
            ? STATUS_OK
            : slabs_load(cx, iterator->A.slabs, iterator->edit_count, plain, wanted_by(iterator));
    const Passenger *passenger = iterator->A.slabs->passenger;
    if (passenger)
        passenger_take_slab(cx, passenger, slab_in(iterator->workspace, passenger->A, indices));
    progress_close(cx, &iterator->progress);
    progress_open(cx, &iterator->progress, iterator->task ? stretch : SILENCE);
    return status;
}

void slab_store_until(SlabIterator *iterator, Queue *queue, Index end)
{
    Slab plain = slab_in(iterator->workspace, iterator->A.slabs->by_rows, iterator->slab.indices);
    plain.indices = range(index_max(iterator->stored, plain.indices.begin), end);
    if (range_size(plain.indices) > 0)
        backing_write(iterator->cx, iterator->backing, queue, plain);
    iterator->stored = end;
}

static Status finish_slab(SlabIterator *iterator)
{
    Context *cx = iterator->cx;
    progress_close(cx, &iterator->progress);
    if (iterator->kind != SLAB_READ) {
        TRY(agree(cx));
        slab_store_until(iterator, cx->bulk, iterator->slab.indices.end);
        backing_commit(cx, iterator->backing, iterator->stored);
    }
    return agree_to_go_on(cx);
}

void slab_abandon(SlabIterator *iterator)
{
    if (!iterator->A.slabs)
        return;
    progress_close(iterator->cx, &iterator->progress);
    workspace_release(&iterator->work);
    backing_release(iterator->backing);
    iterator->backing = NULL;
}

bool slab_next(SlabIterator *iterator)
{
    const bool is_first = !iterator->has_begun;
    iterator->has_begun = true;
    if (!iterator->A.slabs) {
        iterator->slab = (Slab){iterator->A, wanted_indices(iterator)};
        return is_first;
    }
    if ((is_first ? begin(iterator) : finish_slab(iterator)) == STATUS_OK) {
        if (range_size(iterator->remaining) > 0 && load(iterator, next_indices(iterator)) == STATUS_OK)
            return true;
        if (iterator->backing && !faulted(iterator->cx->fault)) {
            slabs_clear(iterator->A.slabs);
            iterator->A.slabs->backing = backing_share(iterator->backing);
        }
    }
    slab_abandon(iterator);
    return false;
}

Status matrix_settle(Context *cx, Matrix A, int part)
{
    SlabIterator iterator = slab_iterator(cx, A);
    iterator.kind = SLAB_UPDATE;
    iterator.part = part;
    while (A.slabs && A.slabs->source && slab_next(&iterator))
        continue;
    return agree(cx);
}
