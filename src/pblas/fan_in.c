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

/* Returns the number of this rank's block, or -1. */
static Index solve_round(const FanIn *f, Range round)
{
    const ThinSolve *solve = f->solve;
    const Matrix T = solve->T.matrix;
    Index own = -1;
    int holder = (int)(round.begin / f->kept_blocks);
    for (Index number = round.begin; number < round.end; number++) {
        const int owner = thin_owner(solve, number);
        thin_pass(solve, thin_span(solve, number, round.end), holder, owner);
        holder = owner;
        if (owner != T.layout.rank)
            continue;
        const Range block = thin_span(solve, number, number + 1),
                    rest = thin_span(solve, number + 1, round.end);
        const View x = view_columns(solve->whole, block);
        local_substitute(&solve->substituter, matrix_sub(T, block, block), x);
        local_subtract_solved(&solve->substituter, matrix_sub(T, rest, block), x,
                              view_columns(solve->whole, rest));
        own = number;
    }
    return own;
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
        const Index own = solve_round(f, round);
        if (own >= 0)
            multiply(f, own, thin_span(solve, round.end, ranks * f->kept_blocks));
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
