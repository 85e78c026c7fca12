#include "matrix/mirror.h"

#include "local/entries.h"
#include "local/moves.h"
#include "matrix/parcels.h"
#include "matrix/slabs/away.h"
#include "matrix/vectors.h"

/* A square matrix's lines, cut into strips so that every rank has one in each round. */
enum { STRIP_LIMIT = 1024 };

/* The entries that hold a round's strips of columns on one rank, or one whole strip of rows. */
static Index strip_room(Layout layout, Index lines)
{
    const Index most = layout_rows_before(layout_of_rank(layout, 0), lines);
    return index_min(index_min(layout.block, STRIP_LIMIT) * layout.ranks, lines) * most;
}

/* The local indices of the strips that follow those in `last`; they lie within one block. */
static Range strip_after(Layout layout, Range last)
{
    return range(last.end, index_min(last.end + STRIP_LIMIT, round_up(last.end + 1, layout.block)));
}

/* A rank's global lines for those local indices. */
static Range strip_of(Layout layout, int rank, Range local, Index lines)
{
    const Index first = layout_global_row(layout_of_rank(layout, rank), local.begin);
    return range(index_min(first, lines), index_min(first + range_size(local), lines));
}

typedef struct {
    Context *cx;
    Matrix lines;  /* the matrix or its transpose, whichever is dealt by rows */
    bool is_lower; /* the triangle of `lines` that is written */
    Parcels parcels;
    View image, allowance, mark;
} Mirror;

static void write_patch(const Mirror *mirror, View from, Range rows, Range columns)
{
    const Matrix B = mirror->lines;
    const Patch to = {matrix_sub(B, rows, columns), row_map(B.layout, rows.begin, 0),
                      row_map(LAYOUT_WHOLE, columns.begin, 0)};
    local_mirror(mirror->cx->bulk, from, to, mirror->is_lower, mirror->allowance, mirror->mark);
}

static Index held_by(Layout layout, int rank, Range lines)
{
    return range_size(layout_local_range(layout_of_rank(layout, rank), lines));
}

/* Each rank deals its strip of rows out to the ranks that hold its image, a strip of columns. */
static void rows_to_columns(Mirror *mirror, Range local, Range rest)
{
    const Matrix B = mirror->lines;
    const int me = (int)B.layout.rank;
    const View strip = matrix_sub(B, strip_of(B.layout, me, local, B.rows), range(0, B.columns));
    for (int rank = 0; rank < B.layout.ranks; rank++) {
        const View parcel = parcel_to(&mirror->parcels, rank, held_by(B.layout, rank, rest), strip.rows);
        local_transpose_back(mirror->cx->bulk, strip, parcel,
                             row_map(layout_of_rank(B.layout, rank), rest.begin, 0));
        parcel_expect(&mirror->parcels, rank, held_by(B.layout, me, rest),
                      range_size(strip_of(B.layout, rank, local, B.rows)));
    }
    parcels_exchange(&mirror->parcels);
    for (int rank = 0; rank < B.layout.ranks; rank++)
        write_patch(mirror, view_transposed(mirror->parcels.received[rank]), rest,
                    strip_of(B.layout, rank, local, B.rows));
}

/* Each rank collects the strip of columns that is the image of its strip of rows. */
static void columns_to_rows(Mirror *mirror, Range local, Range rest)
{
    const Matrix B = mirror->lines;
    Lane *lane = mirror->cx->bulk;
    const Range own = strip_of(B.layout, (int)B.layout.rank, local, B.rows);
    for (int rank = 0; rank < B.layout.ranks; rank++) {
        const View piece = matrix_sub(B, rest, strip_of(B.layout, rank, local, B.rows));
        local_copy(lane, piece, parcel_to(&mirror->parcels, rank, piece.rows, piece.columns));
        parcel_expect(&mirror->parcels, rank, held_by(B.layout, rank, rest), range_size(own));
    }
    parcels_exchange(&mirror->parcels);
    const View image = view_reshaped(mirror->image, 0, range_size(own), range_size(rest));
    for (int rank = 0; rank < B.layout.ranks; rank++)
        local_transpose_rows(lane, mirror->parcels.received[rank],
                             row_map(layout_of_rank(B.layout, rank), rest.begin, rest.begin), image);
    write_patch(mirror, view_transposed(image), own, rest);
}

static void mirror_strips(Mirror *mirror, Range local)
{
    const Matrix B = mirror->lines;
    const Range first = strip_of(B.layout, 0, local, B.rows), rest = range(first.begin, B.rows);
    if (B.layout.ranks > 1)
        (mirror->is_lower ? rows_to_columns : columns_to_rows)(mirror, local, rest);
    else if (mirror->is_lower)
        write_patch(mirror, matrix_sub(B, first, rest), rest, first);
    else
        write_patch(mirror, matrix_sub(B, rest, first), first, rest);
}

Index matrix_mirror(Context *cx, Matrix A, const double *allowance)
{
    if (A.slabs)
        return away_mirror(cx, A, allowance);
    Mirror mirror = {.cx = cx, .lines = matrix_by_lines(A), .is_lower = !A.is_dealt_by_columns};
    const ScalarType type = matrix_type(A);
    const Index most = layout_rows_before(layout_of_rank(A.layout, 0), A.rows);
    const Index room = A.layout.ranks > 1 ? strip_room(A.layout, A.rows) : 0;
    Index row = -1;
    if (parcels_open(cx, &mirror.parcels, type, room, room) == STATUS_OK) {
        Workspace *work = &mirror.parcels.work;
        mirror.image = workspace_take(work, type, 1, mirror.is_lower ? 0 : room);
        mirror.allowance =
            allowance ? weights_upload(cx, work, type, LAYOUT_WHOLE, allowance, A.rows) : NO_VIEW;
        mirror.mark = mark_take(cx->bulk, work);
        for (Range local = strip_after(A.layout, range(0, 0));
             local.begin < most && (local.begin == 0 || agree_to_go_on(cx) == STATUS_OK);
             local = strip_after(A.layout, local))
            mirror_strips(&mirror, local);
        row = first_of_any_rank(cx, LAYOUT_WHOLE, mark_read(cx->bulk, mirror.mark));
    }
    parcels_close(&mirror.parcels);
    return row;
}
