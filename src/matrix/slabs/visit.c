#include "matrix/slabs/internal.h"

#include <math.h>

/* Beside a slab: two blocks for loading it, and vectors along both sides. */
enum { LOADING_BLOCKS = 2, VECTORS = 6, PADDING = 64 };
/* A home gives any lines at the same rate, so a reader gains nothing from more. */
#define LARGEST_READ_BYTES 0x1p32

static double block_bytes(ScalarType type, Index lines, Index length, Index block)
{
    return (double)index_min(block, lines) * (double)(length + PADDING) * (double)type_size(type);
}

double visit_vector_bytes(ScalarType type, Index lines, Index length)
{
    return VECTORS * (double)(lines + length) * fmax((double)type_size(type), sizeof(Index));
}

double visit_least_bytes(ScalarType type, Index lines, Index length, Index block)
{
    return (1 + LOADING_BLOCKS) * block_bytes(type, lines, length, block) +
           visit_vector_bytes(type, lines, length);
}

View slab_room(Workspace *work, Matrix A, Index count)
{
    const Matrix lines = matrix_by_lines(A);
    const bool is_turned = view_is_column_major(lines.local);
    const Index rows = is_turned ? lines.columns : count, columns = is_turned ? count : lines.columns;
    const Index stride = index_max(matrix_padded_stride(matrix_type(A), columns), 1 + is_turned);
    const View room = view_columns(workspace_take(work, matrix_type(A), rows, stride), range(0, columns));
    return is_turned ? view_transposed(room) : room;
}

Slab slab_in(View room, Matrix A, Range lines)
{
    Matrix held = matrix_by_lines(A);
    room.offset -= layout_rows_before(A.layout, lines.begin) * room.row_stride;
    room.rows = held.local.rows;
    room.columns = held.columns; /* fewer than the room's, for a leading part */
    room.conjugated = A.local.conjugated;
    held.local = room;
    held.slabs = NULL;
    return (Slab){A.is_dealt_by_columns ? matrix_transposed(held) : held, lines};
}

Index lines_that_fit(Matrix A, double bytes, Index unit)
{
    const Matrix lines = matrix_by_lines(A);
    const double line_bytes = block_bytes(matrix_type(A), 1, lines.columns, 1);
    const Index most = layout_rows_before(layout_of_rank(A.layout, 0), lines.rows);
    const double units =
        fmin(fmax(floor(bytes / line_bytes / (double)unit), 1), (double)ceil_div(most, unit));
    return (Index)units * unit;
}

Visit visit_of(Context *cx, Matrix A)
{
    return (Visit){.cx = cx,
                   .A = A,
                   .part = PART_ALL,
                   .rows = {0, A.rows},
                   .columns = {0, A.columns},
                   .share = 1,
                   .group = 1,
                   .edit_count = A.slabs ? A.slabs->edit_count : 0};
}

static Range wanted_lines(const Visit *visit)
{
    return visit->A.is_dealt_by_columns ? visit->columns : visit->rows;
}

static Wanted wanted_by(const Visit *visit)
{
    const int part = visit->kind == VISIT_READS ? visit->part : PART_ALL;
    if (visit->A.is_dealt_by_columns)
        return (Wanted){mask_transposed(MASK_OF(part)).part & PART_ALL, visit->rows};
    return (Wanted){part, visit->columns};
}

/* Collective. The lines of a slab that every rank has room for. Slabs shape the messages of the loop's body,
 * so whatever a rank knows of itself, such as its reserve, must enter before the minimum. */
static Index agree_on_lines(const Visit *visit)
{
    Context *cx = visit->cx;
    const Slabs *slabs = visit->A.slabs;
    const Matrix all = slabs->lines;
    double bytes = context_free_bytes(cx) - visit->reserve;
    const double vectors = visit_vector_bytes(matrix_type(all), all.rows, all.columns);
    bytes -= vectors < bytes ? vectors : 0; /* a job that was admitted without them takes none */
    /* A mirror's image comes in pieces, each of which may cost a pass over a file. */
    bytes -= fmax(LOADING_BLOCKS * block_bytes(matrix_type(all), all.rows, all.columns, all.layout.block),
                  slabs_are_mirrored(slabs) ? bytes / 4 : 0);
    bytes = fmin(bytes * visit->share, context_largest_buffer(cx));
    if (slabs->home && visit->kind == VISIT_READS)
        bytes = fmin(bytes, LARGEST_READ_BYTES);
    double lines = (double)lines_that_fit(all, bytes, all.layout.block);
    comm_reduce_all(cx->comm, &lines, 1, REDUCE_MIN);
    return (Index)lines;
}

static void take_room(Visit *visit)
{
    Context *cx = visit->cx;
    const Matrix all = visit->A.slabs->lines;
    const Layout layout = all.layout;
    const Index unit = visit->group * layout.block, fitting = agree_on_lines(visit);
    visit->step = index_max(fitting * layout.ranks / unit, 1) * unit;
    if (fitting * layout.ranks >= all.rows)
        visit->step = fitting * layout.ranks;
    const Index blocks = ceil_div(
        ceil_div(index_min(visit->step, range_size(wanted_lines(visit)) + layout.block), layout.block),
        layout.ranks);
    device_finish(cx->device); /* a driver frees a buffer only after the work that uses it */
    visit->work = workspace_on(cx->device);
    visit->room = slab_room(&visit->work, all, index_min(blocks * layout.block, all.local.rows));
}

static Status begin(Visit *visit)
{
    Context *cx = visit->cx;
    const Slabs *slabs = visit->A.slabs;
    Budget *budget = &cx->budget;
    visit->remaining = wanted_lines(visit);
    take_room(visit);
    const Index count = ceil_div(slabs->lines.rows, visit->step);
    if (visit->kind != VISIT_READS || !budget->has_stored)
        budget->slabs =
            index_max(count, visit->kind == VISIT_READS || budget->has_stored ? budget->slabs : 0);
    if (visit->kind == VISIT_READS)
        return agree(cx);

    const HomePlan plan = {
        slabs->lines, visit->part, visit->note_bytes,
        hash_text(hash_number(away_key(visit->A), visit->salt), visit->task ? visit->task : "")};
    Index finished = 0;
    TRY(home_open(cx, plan, &visit->home, &finished));
    budget->has_stored = true;
    /* The last lines are always done again, so that the writer sees all that came before. */
    const Index unit = visit->group * slabs->lines.layout.block;
    visit->remaining.begin = index_min(finished, slabs->lines.rows - 1) / unit * unit;
    budget->resumed_lines += visit->remaining.begin;
    return agree(cx);
}

static Range take_lines(Visit *visit)
{
    Range *rest = &visit->remaining;
    const Index block = visit->A.layout.block;
    const Range lines = range_overlap(
        *rest, visit->runs_backward ? range(round_up(rest->end, block) - visit->step, rest->end)
                                    : range(rest->begin, rest->begin / block * block + visit->step));
    *rest = visit->runs_backward ? range(rest->begin, lines.begin) : range(lines.end, rest->end);
    return lines;
}

static double work_before(const Visit *visit, Index lines)
{
    const Matrix all = matrix_by_lines(visit->A);
    if (visit->operations)
        return visit->operations(visit->subject, lines);
    return (visit->task ? visit->all_operations / (double)all.rows
                        : (double)all.columns * (double)type_size(matrix_type(all))) *
           (double)lines;
}

/* A visit with a task shows the progress of its body, and any other that of its loading. */
static Status load(Visit *visit, Range lines)
{
    Context *cx = visit->cx;
    const Index count = matrix_by_lines(visit->A).rows;
    const Range ordered = visit->runs_backward ? range(count - lines.end, count - lines.begin) : lines;
    const Stretch stretch = {visit->task ? visit->task : "reading", work_before(visit, ordered.begin),
                             work_before(visit, ordered.end), work_before(visit, count)};
    visit->slab = slab_in(visit->room, visit->A, lines);
    Slab plain = slab_in(visit->room, visit->A.slabs->lines, lines);

    const bool shows_loading = !visit->task && !progress_is_spanned(cx);
    progress_open(cx, &visit->progress, shows_loading ? stretch : SILENCE);
    const Status status = visit->kind == VISIT_MAKES
                              ? STATUS_OK
                              : slabs_load(cx, visit->A.slabs, visit->edit_count, plain, wanted_by(visit));
    progress_close(cx, &visit->progress);
    progress_open(cx, &visit->progress, visit->task ? stretch : SILENCE);
    return status;
}

void visit_store_until(Visit *visit, Lane *lane, Index end)
{
    Slab plain = slab_in(visit->room, visit->A.slabs->lines, visit->slab.lines);
    plain.lines = range(index_max(visit->stored, plain.lines.begin), end);
    if (range_size(plain.lines) > 0)
        home_write(visit->cx, visit->home, lane, plain);
    visit->stored = end;
}

static Status finish_slab(Visit *visit)
{
    Context *cx = visit->cx;
    progress_close(cx, &visit->progress);
    if (visit->kind != VISIT_READS) {
        TRY(agree(cx));
        visit_store_until(visit, cx->bulk, visit->slab.lines.end);
        home_commit(cx, visit->home, visit->stored);
    }
    return agree_to_go_on(cx);
}

void visit_abandon(Visit *visit)
{
    if (!visit->A.slabs)
        return;
    progress_close(visit->cx, &visit->progress);
    workspace_release(&visit->work);
    home_release(visit->home);
    visit->home = NULL;
}

bool visit_next(Visit *visit)
{
    const bool is_first = !visit->has_begun;
    visit->has_begun = true;
    if (!visit->A.slabs) {
        visit->slab = (Slab){visit->A, wanted_lines(visit)};
        return is_first;
    }
    if ((is_first ? begin(visit) : finish_slab(visit)) == STATUS_OK) {
        if (range_size(visit->remaining) > 0 && load(visit, take_lines(visit)) == STATUS_OK)
            return true;
        if (visit->home && !faulted(visit->cx->fault)) {
            slabs_clear(visit->A.slabs);
            visit->A.slabs->home = home_share(visit->home);
        }
    }
    visit_abandon(visit);
    return false;
}

Status matrix_settle(Context *cx, Matrix A, int part)
{
    Visit visit = visit_of(cx, A);
    visit.kind = VISIT_CHANGES;
    visit.part = part;
    while (A.slabs && A.slabs->source && visit_next(&visit))
        continue;
    return agree(cx);
}
