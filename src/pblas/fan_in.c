/* A few right-hand sides, with a triangle that is distributed by columns. It goes in rounds of one block for
 * each rank. The round's residuals pass from owner to owner, and each solves its block and takes it from the
 * rest.
 *
 * Then all multiply their blocks' columns at once, for the rows of later rounds. Each rank keeps the
 * residuals of some consecutive rounds. It gets their share of every product, and subtracts those in the
 * blocks' order. */
#include "pblas/trsv.h"

#include "local/entrywise/entries.h"
#include "local/panel/triangle.h"

#include <stdlib.h>

/* Products lie with the vectors' entries side by side, so that a keeper's share is one piece. */
typedef struct {
    const ThinSolve *solve;
    Index kept_blocks; /* by each rank */
    View box;          /* for this rank's product, and then for those that it gets */
    char *sent, *received;
} FanIn;

/* A rank's rows, from a block on. */
static Range kept_by(const FanIn *f, Index rank, Index first)
{
    return thin_span(f->solve, index_max(rank * f->kept_blocks, first), (rank + 1) * f->kept_blocks);
}

static size_t bytes_of(const FanIn *f, Index rows)
{
    return (size_t)(rows * f->box.columns) * type_size(f->box.type);
}

/* Hands those entries of `whole` from one rank to another. The other ranks do not wait. */
static void pass(const ThinSolve *solve, Range indices, int from, int to)
{
    Context *cx = solve->cx;
    const View entries = view_columns(solve->whole, indices);
    const int rank = comm_rank(cx->comm);
    if (from == to || view_is_empty(entries))
        return;
    if (rank == from) {
        queue_read(cx->bulk, entries, solve->passed);
        comm_send_receive(cx->comm, solve->passed, view_bytes(entries), to, NULL, 0, to);
    } else if (rank == to) {
        comm_send_receive(cx->comm, NULL, 0, from, solve->passed, view_bytes(entries), from);
        queue_write(cx->bulk, entries, solve->passed);
    }
}

static void multiply(const FanIn *f, Index number, Range later)
{
    const ThinSolve *solve = f->solve;
    const Range block = thin_span(solve, number, number + 1);
    const View x = view_columns(solve->whole, block), product = view_rows(f->box, later);
    local_copy(solve->cx->bulk, x, thin_own(solve, block));
    local_apply_solved(&solve->substituter, matrix_sub(solve->T.matrix, later, block), x,
                       view_transposed(product));
    queue_read(solve->cx->bulk, product, f->sent + bytes_of(f, later.begin));
}

/* The round's first owner has all its residuals. The others get them from the one before, piece by piece, and
 * begin on the first piece while that one is at the next. */
static void take_turn(const FanIn *f, Range round, Index own)
{
    const ThinSolve *solve = f->solve;
    const Matrix T = solve->T.matrix;
    const int rank = (int)T.layout.rank;
    const Index blocks = thin_piece_blocks(solve);
    const Range block = thin_span(solve, own, own + 1),
                later = thin_span(solve, round.end, T.layout.ranks * f->kept_blocks);
    const View x = view_columns(solve->whole, block);
    for (Index first = own, end; first < round.end; first = end) {
        end = index_min(round.begin + round_up(first - round.begin + 1, blocks), round.end);
        const Range rest = thin_span(solve, index_max(first, own + 1), end);
        if (own > round.begin)
            pass(solve, thin_span(solve, first, end), thin_owner(solve, own - 1), rank);
        if (first == own)
            local_substitute(&solve->substituter, matrix_sub(T, block, block), x);
        local_subtract_solved(&solve->substituter, matrix_sub(T, rest, block), x,
                              view_columns(solve->whole, rest));
        if (end == round.end && solve->shares_card)
            multiply(f, own, later);
        if (own + 1 < round.end)
            pass(solve, rest, rank, thin_owner(solve, own + 1));
    }
    if (!solve->shares_card)
        multiply(f, own, later);
}

/* Where that rank's block stands in the round, or -1. */
static Index place_of(const FanIn *f, Range round, int rank)
{
    for (Index number = round.begin; number < round.end; number++)
        if (thin_owner(f->solve, number) == rank)
            return number - round.begin;
    return -1;
}

static void exchange(const FanIn *f, Range round)
{
    Comm *comm = f->solve->cx->comm;
    const int ranks = comm_size(comm), rank = comm_rank(comm);
    const size_t share = bytes_of(f, range_size(kept_by(f, rank, round.end)));
    const bool sends = place_of(f, round, rank) >= 0;
    for (int shift = 0; shift < ranks; shift++) {
        const int to = (rank + shift) % ranks, from = (rank + ranks - shift) % ranks;
        const Range theirs = kept_by(f, to, round.end);
        const Index place = place_of(f, round, from);
        comm_send_receive(comm, f->sent + bytes_of(f, theirs.begin),
                          sends ? bytes_of(f, range_size(theirs)) : 0, to,
                          f->received + (size_t)index_max(place, 0) * share, place < 0 ? 0 : share, from);
    }
}

/* As many at a time as the box holds. */
static void subtract_received(const FanIn *f, Range round)
{
    Queue *queue = f->solve->cx->bulk;
    const Range kept = kept_by(f, f->solve->X.layout.rank, round.end);
    const Index rows = range_size(kept), batch = f->box.rows / index_max(rows, 1);
    for (Index k = 0; rows > 0 && k < range_size(round); k++) {
        if (k % batch == 0)
            queue_write(queue, view_rows(f->box, range(0, index_min(batch, range_size(round) - k) * rows)),
                        f->received + bytes_of(f, k * rows));
        local_subtract_rows(queue, view_rows(f->box, range(k % batch * rows, (k % batch + 1) * rows)),
                            MAP_IDENTITY, view_transposed(view_columns(f->solve->whole, kept)));
    }
}

static Status run(const FanIn *f, Range blocks)
{
    const ThinSolve *solve = f->solve;
    const Index ranks = solve->X.layout.ranks;
    TRY(agree(solve->cx));
    for (Range round = range(0, blocks.begin); round.end < blocks.end;) {
        round = range(round.end, index_min(round_up(round.end + 1, ranks), blocks.end));
        pass(solve, thin_span(solve, round.begin, round.end), (int)(round.begin / f->kept_blocks),
             thin_owner(solve, round.begin));
        const Index place = place_of(f, round, (int)solve->X.layout.rank);
        if (place >= 0)
            take_turn(f, round, round.begin + place);
        exchange(f, round);
        subtract_received(f, round);
        TRY(thin_step(solve, blocks, round.end));
    }
    return STATUS_OK;
}

Status thin_solve_by_fan_in(const ThinSolve *solve, Range blocks)
{
    const Matrix X = solve->X;
    const Index ranks = X.layout.ranks;
    FanIn f = {solve, round_up(ceil_div(X.columns, X.layout.block * ranks), ranks), .box = solve->box};
    f.sent = allocate(solve->cx->fault, 1, view_bytes(f.box));
    f.received = allocate(solve->cx->fault, ranks, bytes_of(&f, range_size(kept_by(&f, X.layout.rank, 0))));
    const Status status = run(&f, blocks);
    free(f.received);
    free(f.sent);
    return status;
}
