/* A few right-hand sides, with a triangle that is distributed by columns. Each block's owner solves it,
 * multiplies its columns, and posts every rank its rows of the product. A rank keeps its residuals on the
 * host, and takes the products from them in the blocks' order.
 *
 * A product's near part reaches the next block of each rank, and leaves at once. The far part is not needed
 * until a round later, so it is made and sent while the others have their turns. */
#include "pblas/trsv.h"

#include "local/entrywise/entries.h"

#include <stdlib.h>
#include <string.h>

/* Residuals and products lie with the vectors' entries side by side, so that a run of rows is one piece. */
typedef struct {
    const ThinSolve *solve;
    Layout layout;
    Index first;     /* the slab's first block */
    Index own;       /* this rank's next */
    Index far_taken; /* the blocks before it have given their far parts */
    char *residuals;
    char *near_sent;               /* a block for each rank */
    char *far_sent, *far_received; /* by ranks; and one rank's */
} FanIn;

static size_t bytes_of(const FanIn *f, Index rows)
{
    return (size_t)(rows * f->solve->whole.columns) * type_size(f->solve->whole.type);
}

static Range far_rows(const FanIn *f, Index number)
{
    return thin_span(f->solve, number + f->layout.ranks + 1, INT64_MAX);
}

static Index share_of(const FanIn *f, Index rank, Range rows)
{
    return range_size(layout_local_range(layout_of_rank(f->layout, rank), rows));
}

static char *residuals_of(const FanIn *f, Range rows)
{
    return f->residuals + bytes_of(f, layout_rows_before(f->layout, rows.begin));
}

static size_t longest_share(const FanIn *f)
{
    return bytes_of(f, share_of(f, 0, range(0, f->solve->X.columns)));
}

static char *far_for(const FanIn *f, Index rank)
{
    return f->far_sent + (size_t)rank * longest_share(f);
}

static void subtract(const FanIn *f, Range rows, const void *restrict product)
{
    void *restrict residuals = residuals_of(f, rows);
    const size_t bytes = bytes_of(f, share_of(f, f->layout.rank, rows));
    if (type_is_double(f->solve->whole.type))
        for (size_t i = 0; i < bytes / sizeof(double); i++)
            ((double *)residuals)[i] -= ((const double *)product)[i];
    else
        for (size_t i = 0; i < bytes / sizeof(float); i++)
            ((float *)residuals)[i] -= ((const float *)product)[i];
}

static void take_far_parts(FanIn *f, Index end)
{
    for (; f->far_taken < end; f->far_taken++) {
        const Range rows = far_rows(f, f->far_taken);
        const int from = thin_owner(f->solve, f->far_taken);
        if (from != f->layout.rank)
            comm_receive_post(f->solve->cx->comm, f->far_received,
                              bytes_of(f, share_of(f, f->layout.rank, rows)), from);
        subtract(f, rows, from == f->layout.rank ? far_for(f, from) : f->far_received);
    }
}

static void take_near_parts(const FanIn *f, Index end)
{
    for (Index number = index_max(f->first, f->own - f->layout.ranks); number < end; number++)
        subtract(f, thin_block(f->solve, f->own), thin_passed(f->solve, number));
}

static void put_residuals(const FanIn *f, Range rows)
{
    const View x = thin_own(f->solve, rows), passing = view_rows(f->solve->whole, range(0, x.columns));
    queue_write(f->solve->cx->bulk, passing, residuals_of(f, rows));
    local_copy(f->solve->cx->bulk, view_transposed(passing), x);
}

static void multiply(const FanIn *f, Range rows, View product)
{
    const ThinSolve *solve = f->solve;
    const Range block = thin_block(f->solve, f->own);
    local_apply_solved(&solve->substituter, matrix_sub(solve->T.matrix, rows, block), thin_own(solve, block),
                       view_transposed(product));
}

static View near_part(const FanIn *f, Range blocks)
{
    return view_rows(f->solve->near, range(0, range_size(thin_span(f->solve, blocks.begin, blocks.end))));
}

static void post_near_part(const FanIn *f, Queue *queue, Range blocks)
{
    const Range rows = thin_span(f->solve, blocks.begin, blocks.end);
    char *product = f->near_sent + bytes_of(f, range_size(thin_span(f->solve, f->own + 1, blocks.begin)));
    queue_read(queue, near_part(f, blocks), product);
    for (Index number = blocks.begin; number < blocks.end && thin_exists(f->solve, number); number++) {
        const Range block = thin_block(f->solve, number);
        const char *share = product + bytes_of(f, block.begin - rows.begin);
        if (thin_owner(f->solve, number) == f->layout.rank)
            memcpy(thin_passed(f->solve, f->own), share, bytes_of(f, range_size(block)));
        else
            comm_post(f->solve->cx->comm, share, bytes_of(f, range_size(block)),
                      thin_owner(f->solve, number));
    }
}

/* A rank's whole blocks lie at even steps, and only its last can be short. */
static void read_far_share(const FanIn *f, Layout of_rank, Range rows, char *share)
{
    const Range local = layout_local_range(of_rank, rows);
    const Index block = of_rank.block, whole = range_size(local) / block, vectors = f->solve->whole.columns;
    const View blocks = view_reshaped(f->solve->whole, layout_global_row(of_rank, local.begin) * vectors,
                                      whole, of_rank.ranks * block * vectors);
    queue_read(f->solve->cx->bulk, view_columns(blocks, range(0, block * vectors)), share);
    if (whole * block < range_size(local))
        queue_read(f->solve->cx->bulk,
                   view_rows(f->solve->whole, range(rows.end - range_size(local) % block, rows.end)),
                   share + bytes_of(f, whole * block));
}

static void post_far_part(const FanIn *f)
{
    Comm *comm = f->solve->cx->comm;
    const Range rows = far_rows(f, f->own);
    comm_await_posts(comm);
    for (int rank = 0; rank < f->layout.ranks; rank++) {
        read_far_share(f, layout_of_rank(f->layout, rank), rows, far_for(f, rank));
        if (rank != f->layout.rank)
            comm_post(comm, far_for(f, rank), bytes_of(f, share_of(f, rank, rows)), rank);
    }
}

/* A GPU goes on to the far part while the near one leaves. A CPU stops to send, in pieces that double, so
 * that each comes in time for its rank's turn. */
static void take_turn(FanIn *f)
{
    const ThinSolve *solve = f->solve;
    Context *cx = solve->cx;
    const Range block = thin_block(f->solve, f->own), far = far_rows(f, f->own),
                near = range(f->own + 1, f->own + 1 + f->layout.ranks);
    take_near_parts(f, f->own);
    put_residuals(f, block);
    local_substitute(&solve->substituter, matrix_sub(solve->T.matrix, block, block), thin_own(solve, block));
    if (solve->sends_beside) {
        multiply(f, thin_span(solve, near.begin, near.end), near_part(f, near));
        queue_after(cx->link, cx->bulk);
        multiply(f, far, view_rows(f->solve->whole, far));
        post_near_part(f, cx->link, near);
    } else {
        for (Range piece = {near.begin, near.begin + 1}; piece.begin < near.end;
             piece = range(piece.end, index_min(2 * piece.end - f->own, near.end))) {
            multiply(f, thin_span(solve, piece.begin, piece.end), near_part(f, piece));
            post_near_part(f, cx->bulk, piece);
        }
        multiply(f, far, view_rows(f->solve->whole, far));
    }
    take_far_parts(f, f->own - f->layout.ranks + 1);
    post_far_part(f);
}

/* All ranks leave at the same block, and after a fault too they take all that was posted. */
static Status go_round(FanIn *f, Range blocks)
{
    const ThinSolve *solve = f->solve;
    const Index ranks = f->layout.ranks;
    Status status = STATUS_OK;
    Index number = blocks.begin;
    while (status == STATUS_OK && number < blocks.end) {
        if (number == f->own) {
            take_turn(f);
            f->own += ranks;
        } else {
            take_far_parts(f, number - ranks + 1);
            comm_receive_post(solve->cx->comm, thin_passed(f->solve, number),
                              bytes_of(f, range_size(thin_block(f->solve, f->own))),
                              thin_owner(solve, number));
        }
        if (++number < blocks.end && number % ranks == 0)
            status = thin_step(solve, blocks, number);
    }
    take_far_parts(f, number);
    take_near_parts(f, number);
    put_residuals(f, thin_span(solve, number, INT64_MAX));
    comm_await_posts(solve->cx->comm);
    return status == STATUS_OK ? thin_step(solve, blocks, blocks.end) : status;
}

Status thin_solve_by_fan_in(const ThinSolve *solve, Range blocks)
{
    Context *cx = solve->cx;
    const Matrix X = solve->X;
    FanIn f = {solve, X.layout, blocks.begin, thin_next_own(solve, blocks.begin), .far_taken = blocks.begin};
    const size_t share = longest_share(&f), near = view_bytes(solve->near);
    const size_t bytes = near + (size_t)(X.layout.ranks + 2) * share;
    char *plain =
        bytes > STAGING_BYTES ? allocate(cx->fault, 1, bytes) : NULL; /* slower than pinned memory */
    Status status = agree(cx);
    if (status == STATUS_OK) {
        f.residuals = plain ? plain : staging_memory(cx->staging[0]);
        f.near_sent = f.residuals + share;
        f.far_received = f.near_sent + near;
        f.far_sent = f.far_received + share;
        const View passing = view_rows(solve->whole, range(0, X.local.columns));
        local_copy(cx->bulk, view_transposed(X.local), passing);
        queue_read(cx->bulk, passing, f.residuals);
        status = go_round(&f, blocks);
    }
    free(plain);
    return status;
}
