/* In each round every rank fills, or empties, one tile of its own share. Tiles lie the way the host memory
 * does, so that any transposing is left to the device. */
#include "matrix/host/host_matrix.h"

#include "device/mark.h"
#include "device/workspace.h"
#include "file/raw.h"
#include "local/entrywise/entries.h"
#include "matrix/host/intersection.h"
#include "matrix/host/underflow.h"
#include "matrix/slabs/iterator.h"
#include "runtime/admission.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { TILE_SIDE_LIMIT = 1 << 18, HUGE_PAGE_BYTES = 2 << 20 };

HostMatrix host_matrix_whole(void *values, ScalarType type, Index rows, Index columns)
{
    return (HostMatrix){.values = values,
                        .type = type,
                        .rows = rows,
                        .columns = columns,
                        .held_rows = holding_of_range(range(0, rows)),
                        .held_columns = holding_of_range(range(0, columns)),
                        .row_stride = columns,
                        .column_stride = 1,
                        .is_replicated = true,
                        .name = "the matrix"};
}

HostMatrix host_matrix_like(Fault *fault, Matrix A)
{
    HostMatrix H = host_matrix_whole(NULL, matrix_type(A), A.rows, A.columns);
    H.is_replicated = false;
    H.held_rows.layout = matrix_row_layout(A);
    H.held_columns.layout = matrix_column_layout(A);
    H.row_stride = view_is_column_major(A.local) ? 1 : A.local.columns;
    H.column_stride = view_is_column_major(A.local) ? A.local.rows : 1;
    H.values = allocate(fault, A.local.rows * A.local.columns, type_size(H.type));
    const size_t bytes = view_bytes(A.local), unaligned = -(uintptr_t)H.values % HUGE_PAGE_BYTES;
    if (H.values && bytes > unaligned + HUGE_PAGE_BYTES)
        madvise((char *)H.values + unaligned, bytes - unaligned, MADV_HUGEPAGE);
    return H;
}

HostMatrix host_matrix_transposed(HostMatrix H)
{
    HostMatrix T = H;
    T.rows = H.columns;
    T.columns = H.rows;
    T.held_rows = H.held_columns;
    T.held_columns = H.held_rows;
    T.row_stride = H.column_stride;
    T.column_stride = H.row_stride;
    T.is_transposed = !H.is_transposed;
    return T;
}

static IntersectionSide host_side(const HostMatrix *H)
{
    return (IntersectionSide){IN_HOST,   H->values,       H->type, {H->row_stride, H->column_stride},
                              H->intake, H->is_transposed};
}

static void copy_or_refuse(Fault *fault, const HostMatrix *H, const Intersection *common,
                           IntersectionSide from, IntersectionSide to, Crew *crew, int threads)
{
    if (faulted(fault))
        return;
    const Triangle mirrored = H->triangle == TRIANGLE_UPPER ? TRIANGLE_LOWER : TRIANGLE_UPPER;
    const Triangle counted = H->is_transposed && H->triangle != TRIANGLE_BOTH ? mirrored : H->triangle;
    if (to.intake) {
        from.intake = to.intake;
        from.is_transposed = to.is_transposed;
    }
    const Misfit misfit = intersection_copy(common, from, to, counted, crew, threads);
    if (!misfit.is_found)
        return;
    const bool is_imaginary = !type_is_complex(to.type) && cimag(misfit.value) != 0;
    fault_set(fault, STATUS_INPUT,
              "%s: row %" PRId64 ", column %" PRId64
              " (counting from 1) has %s %g, which %s cannot hold; use %s",
              H->name, misfit.at[H->is_transposed] + 1, misfit.at[!H->is_transposed] + 1,
              is_imaginary ? "the imaginary part" : "size",
              is_imaginary ? cimag(misfit.value) : cabs(misfit.value), type_name(to.type),
              type_name(is_imaginary ? type_complex(to.type) : type_of(type_is_complex(to.type), true)));
}

void host_matrix_copy(Fault *fault, HostMatrix from, HostMatrix to)
{
    Run *runs = allocate(fault, to.rows + to.columns, sizeof *runs);
    if (!runs)
        return;
    Intersection common = {{{.runs = runs}, {.runs = runs + to.rows}}};
    intersection_find(&common.axes[0], to.held_rows, LAYOUT_WHOLE, range(0, to.rows));
    intersection_find(&common.axes[1], to.held_columns, LAYOUT_WHOLE, range(0, to.columns));
    IntersectionSide whole = host_side(&from);
    whole.place = IN_MATRIX;
    copy_or_refuse(fault, &to, &common, whole, host_side(&to), &CREW_EMPTY, 1);
    free(runs);
}

/* What a rank holds in host memory. */
typedef struct {
    Holding held[2];
    bool is_by_columns;
} Holder;

/* Between H and A, both transposed if that makes the host's rows contiguous. */
typedef struct {
    Context *cx;
    HostMatrix H;
    Matrix A;
    Range wanted[2];
    Holder *holders;           /* one for each rank */
    Index tile[2], counts[2];  /* a tile's extent, and the number of tiles, along each axis */
    Intersection mine, theirs; /* with this rank's tile, and with another rank's */
    Workspace work;
    View turning; /* for a tile that lies the other way on the device, or in short rows */
    Crew crew;
    int threads;
} Passage;

static Layout axis_layout(const Passage *passage, int axis, int rank)
{
    const bool is_distributed = passage->A.is_distributed_by_columns == (axis == 1);
    return is_distributed ? layout_of_rank(passage->A.layout, rank) : LAYOUT_WHOLE;
}

static Range tile_range(const Passage *passage, Index round, int axis, int rank)
{
    const Range local = layout_local_range(axis_layout(passage, axis, rank), passage->wanted[axis]);
    const Index k = axis == 0 ? round / passage->counts[1] : round % passage->counts[1];
    const Index begin = local.begin + k * passage->tile[axis];
    return range(begin, index_min(begin + passage->tile[axis], local.end));
}

static View tile_view(const Passage *passage, Index round)
{
    const int rank = comm_rank(passage->cx->comm);
    return view_sub(passage->A.local, tile_range(passage, round, 0, rank),
                    tile_range(passage, round, 1, rank));
}

static void find_inner_products(const Passage *passage, Index round, int holder, int owner,
                                Intersection *common)
{
    for (int axis = 0; axis < 2; axis++)
        intersection_find(&common->axes[axis], passage->holders[holder].held[axis],
                          axis_layout(passage, axis, owner), tile_range(passage, round, axis, owner));
}

/* The first rank that holds more than one entry decides for all. */
static void orient(Passage *passage)
{
    const HostMatrix H = passage->H;
    Comm *comm = passage->cx->comm;
    const bool is_by_columns = H.columns == 1 || (H.rows > 1 && llabs(H.row_stride) < llabs(H.column_stride));
    const Holder mine = {{H.held_rows, H.held_columns}, is_by_columns};
    comm_gather_all(comm, &mine, sizeof mine, passage->holders);
    const Holder *first = passage->holders, *last = first + comm_size(comm) - 1;
    while (first < last && holding_size(first->held[0]) * holding_size(first->held[1]) <= 1)
        first++;
    if (!first->is_by_columns)
        return;
    passage->H = host_matrix_transposed(H);
    passage->A = matrix_transposed(passage->A);
    const Range rows = passage->wanted[0];
    passage->wanted[0] = passage->wanted[1];
    passage->wanted[1] = rows;
    for (Holder *holder = passage->holders; holder <= last; holder++)
        *holder = (Holder){{holder->held[1], holder->held[0]}, false};
}

static void plan_tiles(Passage *passage)
{
    Context *cx = passage->cx;
    Index capacity = context_tile_entries(cx, type_size(matrix_type(passage->A)));
    for (int axis = 1; axis >= 0; axis--) {
        Index longest = 0;
        for (int rank = 0; rank < comm_size(cx->comm); rank++)
            longest = index_max(longest, range_size(layout_local_range(axis_layout(passage, axis, rank),
                                                                       passage->wanted[axis])));
        passage->tile[axis] = index_max(index_min(index_min(longest, capacity), TILE_SIDE_LIMIT), 1);
        passage->counts[axis] = ceil_div(longest, passage->tile[axis]);
        capacity /= passage->tile[axis];
        passage->mine.axes[axis].runs = allocate(cx->fault, passage->tile[axis], sizeof(Run));
        passage->theirs.axes[axis].runs = allocate(cx->fault, passage->tile[axis], sizeof(Run));
    }
}

static Status open_passage(Passage *passage, Context *cx, HostMatrix H, Matrix A, Range indices)
{
    *passage = (Passage){.cx = cx,
                         .H = H,
                         .A = A,
                         .wanted = {range(0, A.rows), range(0, A.columns)},
                         .holders = allocate(cx->fault, comm_size(cx->comm), sizeof(Holder)),
                         .work = workspace_on(cx->device),
                         .crew = CREW_EMPTY,
                         .threads = raw_threads(comm_node_size(cx->comm))};
    passage->wanted[A.is_distributed_by_columns] = indices;
    TRY(agree(cx));
    orient(passage);
    plan_tiles(passage);
    if (view_needs_dense_copy(passage->A.local))
        passage->turning = workspace_take(&passage->work, matrix_type(A), passage->tile[0], passage->tile[1]);
    return agree(cx);
}

static void close_passage(Passage *passage)
{
    crew_dismiss(&passage->crew);
    workspace_release(&passage->work);
    for (int axis = 0; axis < 2; axis++) {
        free(passage->mine.axes[axis].runs);
        free(passage->theirs.axes[axis].runs);
    }
    free(passage->holders);
}

static void move(Passage *passage, const Intersection *common, IntersectionSide from, IntersectionSide to)
{
    copy_or_refuse(passage->cx->fault, &passage->H, common, from, to, &passage->crew, passage->threads);
}

/* Some entries leave `from` for rank `to_rank`, while others arrive in `to`. */
static void swap_entries(Passage *passage, const Intersection *sent, IntersectionSide from, int to_rank,
                         const Intersection *received, IntersectionSide to, int from_rank)
{
    Context *cx = passage->cx;
    const ScalarType type = matrix_type(passage->A);
    const IntersectionSide outbox = {IN_MESSAGE, staging_memory(cx->staging[2]), type,
                                     .strides = {sent->axes[1].size, 1}};
    const IntersectionSide inbox = {IN_MESSAGE, staging_memory(cx->staging[3]), type,
                                    .strides = {received->axes[1].size, 1}};
    move(passage, sent, from, outbox);
    comm_send_receive(cx->comm, outbox.values, (size_t)intersection_size(sent) * type_size(type), to_rank,
                      inbox.values, (size_t)intersection_size(received) * type_size(type), from_rank);
    move(passage, received, inbox, to);
}

static bool tile_turns(const Passage *passage, View place)
{
    return passage->turning.rows > 0 && view_needs_dense_copy(place);
}

/* The tile as it is copied to or from the host. */
static View dense_tile(const Passage *passage, View place)
{
    return tile_turns(passage, place) ? view_reshaped(passage->turning, 0, place.rows, place.columns) : place;
}

/* A CPU's tile is filled in place. */
static IntersectionSide tile_side(const Passage *passage, Index round, bool loads)
{
    const View dense = dense_tile(passage, tile_view(passage, round));
    void *in_place = loads ? queue_host_memory(passage->cx->bulk, dense) : NULL;
    return (IntersectionSide){IN_TILE, in_place ? in_place : staging_memory(passage->cx->staging[round % 2]),
                              dense.type, .strides = {in_place ? dense.row_stride : dense.columns, 1}};
}

static void exchange(Passage *passage, Index round, bool loads)
{
    Context *cx = passage->cx;
    const int ranks = comm_size(cx->comm), rank = comm_rank(cx->comm);
    const IntersectionSide host = host_side(&passage->H), tile = tile_side(passage, round, loads);
    find_inner_products(passage, round, rank, rank, &passage->mine);
    move(passage, &passage->mine, loads ? host : tile, loads ? tile : host);
    for (int shift = 1; shift < ranks && !(loads && passage->H.is_replicated); shift++) {
        const int holder = (rank + shift) % ranks, owner = (rank + ranks - shift) % ranks;
        find_inner_products(passage, round, holder, rank, &passage->mine);
        find_inner_products(passage, round, rank, owner, &passage->theirs);
        if (loads)
            swap_entries(passage, &passage->theirs, host, owner, &passage->mine, tile, holder);
        else
            swap_entries(passage, &passage->mine, tile, holder, &passage->theirs, host, owner);
    }
}

static void start_tile(const Passage *passage, Index round, bool loads)
{
    Queue *queue = passage->cx->bulk;
    Staging *staging = passage->cx->staging[round % 2];
    const View place = tile_view(passage, round);
    const View dense = dense_tile(passage, place);
    if (loads && !view_host_memory(dense))
        queue_start_write(queue, dense, staging);
    if (tile_turns(passage, place))
        local_copy(queue, loads ? dense : place, loads ? place : dense);
    if (!loads)
        queue_start_read(queue, dense, staging);
}

static Status pass_tiles(Passage *passage, bool loads)
{
    const Index rounds = passage->counts[0] * passage->counts[1];
    const double bytes = (double)range_size(passage->wanted[0]) * (double)range_size(passage->wanted[1]) *
                         (double)type_size(matrix_type(passage->A));
    if (!loads && rounds > 0)
        start_tile(passage, 0, loads);
    for (Index round = 0; round < rounds; round++) {
        if (!loads && round + 1 < rounds)
            start_tile(passage, round + 1, loads);
        exchange(passage, round, loads);
        if (loads)
            start_tile(passage, round, loads);
        TRY(context_step(passage->cx, loads ? "reading" : "writing",
                         bytes * (double)(round + 1) / (double)rounds, bytes));
    }
    return agree(passage->cx);
}

static Status pass(Context *cx, HostMatrix H, Matrix A, Range indices, bool loads)
{
    Passage passage;
    Status status = open_passage(&passage, cx, H, A, indices);
    if (status == STATUS_OK)
        status = pass_tiles(&passage, loads);
    close_passage(&passage);
    return status;
}

static Index held_index(Holding holding, Index local)
{
    return layout_global_row(holding.layout, layout_rows_before(holding.layout, holding.span.begin) + local);
}

static Status require_no_vanishing(Context *cx, HostMatrix H, ScalarType type)
{
    if (H.is_transposed)
        H = host_matrix_transposed(H);
    Underflow notes = underflow_create(cx->fault, H.rows, H.columns, H.triangle != TRIANGLE_BOTH);
    const bool is_by_columns = llabs(H.row_stride) < llabs(H.column_stride);
    const HostMatrix M = is_by_columns ? host_matrix_transposed(H) : H;
    const Index extent = faulted(cx->fault) ? 0 : holding_size(M.held_rows),
                length = holding_size(M.held_columns);
    Index *places = allocate(cx->fault, length, sizeof *places);
    for (Index k = 0; places && k < length; k++)
        places[k] = held_index(M.held_columns, k);
    for (Index local = 0; places &&local < extent; local++) {
        const Index outer = held_index(M.held_rows, local);
        for (Index k = 0; k < length; k++) {
            const Index row = is_by_columns ? places[k] : outer, column = is_by_columns ? outer : places[k];
            const Scalar value = scalar_get(M.type, M.values, local * M.row_stride + k * M.column_stride);
            if (is_in_triangle(H.triangle, row, column))
                underflow_note(&notes, row, column, H.intake ? intake_scaled(H.intake, value) : value);
        }
    }
    free(places);
    if (agree(cx) == STATUS_OK)
        refuse_vanishing(cx, &notes, false, H.needs_every_row_and_column, H.name, type);
    underflow_destroy(&notes);
    return agree(cx);
}

Status host_matrix_load(Context *cx, HostMatrix from, Matrix into, Range indices)
{
    const bool narrows = type_is_double(from.type) && !type_is_double(matrix_type(into));
    if (narrows && from.type != TYPE_INDEX && indices.begin == 0)
        TRY(require_no_vanishing(cx, from, matrix_type(into)));
    return pass(cx, from, into, indices, true);
}

Status host_matrix_store(Context *cx, Matrix from, HostMatrix to, Range indices)
{
    SlabIterator iterator = slab_iterator(cx, from);
    *(from.is_distributed_by_columns ? &iterator.columns : &iterator.rows) = indices;
    iterator.share = 0.5; /* the rest is for a tile */
    while (slab_next(&iterator))
        pass(cx, to, iterator.slab.matrix, range_intersection(iterator.slab.indices, indices), false);
    return agree(cx);
}
