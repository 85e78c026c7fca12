#include "matrix/mirror.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "matrix/slabs/out_of_core.h"
#include "matrix/vectors.h"
#include "runtime/all_to_all.h"

/* The distributed rows are cut into strips so that every rank has one in each round. */
enum { STRIP_LIMIT = 1024 };

/* The entries that hold a round's strips of columns on one rank, or one whole strip of rows. */
static Index strip_capacity(Layout layout, Index extent)
{
    const Index most = layout_rows_before(layout_of_rank(layout, 0), extent);
    return index_min(index_min(layout.block, STRIP_LIMIT) * layout.ranks, extent) * most;
}

/* The local indices of the strips that follow those in `last`; they lie within one block. */
static Range strip_after(Layout layout, Range last)
{
    return range(last.end, index_min(last.end + STRIP_LIMIT, round_up(last.end + 1, layout.block)));
}

/* A rank's global rows for those local indices. */
static Range strip_of(Layout layout, int rank, Range local, Index extent)
{
    const Index first = layout_global_row(layout_of_rank(layout, rank), local.begin);
    return range(index_min(first, extent), index_min(first + range_size(local), extent));
}

typedef struct {
    Context *cx;
    Matrix by_rows; /* the matrix or its transpose, whichever is distributed by rows */
    bool is_lower;  /* the triangle of `by_rows` that is written */
    AllToAll exchange;
    View image, allowance, mark;
} Mirror;

static void write_patch(const Mirror *mirror, View from, Range rows, Range columns)
{
    const Matrix B = mirror->by_rows;
    const Patch to = {matrix_sub(B, rows, columns), row_map(B.layout, rows.begin, 0),
                      row_map(LAYOUT_WHOLE, columns.begin, 0)};
    local_mirror(mirror->cx->bulk, from, to, mirror->is_lower, mirror->allowance, mirror->mark);
}

static Index held_by(Layout layout, int rank, Range indices)
{
    return range_size(layout_local_range(layout_of_rank(layout, rank), indices));
}

/* Each rank scatters its strip of rows to the ranks that hold its image, a strip of columns. */
static void rows_to_columns(Mirror *mirror, Range local, Range rest)
{
    const Matrix B = mirror->by_rows;
    const int me = (int)B.layout.rank;
    const View strip = matrix_sub(B, strip_of(B.layout, me, local, B.rows), range(0, B.columns));
    for (int rank = 0; rank < B.layout.ranks; rank++) {
        const View piece =
            all_to_all_send(&mirror->exchange, rank, held_by(B.layout, rank, rest), strip.rows);
        local_transpose_back(mirror->cx->bulk, strip, piece,
                             row_map(layout_of_rank(B.layout, rank), rest.begin, 0));
        all_to_all_expect(&mirror->exchange, rank, held_by(B.layout, me, rest),
                          range_size(strip_of(B.layout, rank, local, B.rows)));
    }
    all_to_all_run(&mirror->exchange);
    for (int rank = 0; rank < B.layout.ranks; rank++)
        write_patch(mirror, view_transposed(mirror->exchange.received[rank]), rest,
                    strip_of(B.layout, rank, local, B.rows));
}

/* Each rank collects the strip of columns that is the image of its strip of rows. */
static void columns_to_rows(Mirror *mirror, Range local, Range rest)
{
    const Matrix B = mirror->by_rows;
    Queue *queue = mirror->cx->bulk;
    const Range own = strip_of(B.layout, (int)B.layout.rank, local, B.rows);
    for (int rank = 0; rank < B.layout.ranks; rank++) {
        const View piece = matrix_sub(B, rest, strip_of(B.layout, rank, local, B.rows));
        local_copy(queue, piece, all_to_all_send(&mirror->exchange, rank, piece.rows, piece.columns));
        all_to_all_expect(&mirror->exchange, rank, held_by(B.layout, rank, rest), range_size(own));
    }
    all_to_all_run(&mirror->exchange);
    const View image = view_reshaped(mirror->image, 0, range_size(own), range_size(rest));
    for (int rank = 0; rank < B.layout.ranks; rank++)
        local_transpose_rows(queue, mirror->exchange.received[rank],
                             row_map(layout_of_rank(B.layout, rank), rest.begin, rest.begin), image);
    write_patch(mirror, view_transposed(image), own, rest);
}

static void mirror_strips(Mirror *mirror, Range local)
{
    const Matrix B = mirror->by_rows;
    const Range first = strip_of(B.layout, 0, local, B.rows), rest = range(first.begin, B.rows);
    if (B.layout.ranks > 1)
        (mirror->is_lower ? rows_to_columns : columns_to_rows)(mirror, local, rest);
    else if (mirror->is_lower)
        write_patch(mirror, matrix_sub(B, first, rest), rest, first);
    else
        write_patch(mirror, matrix_sub(B, rest, first), first, rest);
}

double matrix_mirror_bytes(Matrix A)
{
    const double strips = A.layout.ranks == 1 ? 0 : A.is_distributed_by_columns ? 3 : 2;
    return strips * (double)strip_capacity(A.layout, A.rows) * (double)type_size(matrix_type(A));
}

Index matrix_mirror(Context *cx, Matrix A, const double *allowance)
{
    if (A.slabs)
        return out_of_core_mirror(cx, A, allowance);
    Mirror mirror = {.cx = cx, .by_rows = matrix_by_rows(A), .is_lower = !A.is_distributed_by_columns};
    const ScalarType type = matrix_type(A);
    const Index most = layout_rows_before(layout_of_rank(A.layout, 0), A.rows);
    const Index capacity = A.layout.ranks > 1 ? strip_capacity(A.layout, A.rows) : 0;
    Index row = -1;
    if (all_to_all_open(cx, &mirror.exchange, type, capacity, capacity) == STATUS_OK) {
        Workspace *work = &mirror.exchange.work;
        mirror.image = workspace_take(work, type, 1, mirror.is_lower ? 0 : capacity);
        mirror.allowance =
            allowance ? weights_upload(cx, work, type, LAYOUT_WHOLE, allowance, A.rows) : NO_VIEW;
        mirror.mark = mark_take(cx->bulk, work);
        for (Range local = strip_after(A.layout, range(0, 0));
             local.begin < most && (local.begin == 0 || agree_to_go_on(cx) == STATUS_OK);
             local = strip_after(A.layout, local))
            mirror_strips(&mirror, local);
        row = first_of_any_rank(cx, LAYOUT_WHOLE, mark_read(cx->bulk, mirror.mark));
    }
    all_to_all_close(&mirror.exchange);
    return row;
}
