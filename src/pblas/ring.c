/* A few right-hand sides, with a triangle that is distributed by rows. Each block's owner solves it and posts
 * the unknowns to the others, who take them from their own next block alone, so that little is left to do
 * when their turn comes. After its turn a rank takes the whole round from its later rows, while the others
 * have theirs. */
#include "pblas/trsv.h"

#include "local/entrywise/entries.h"

static void subtract(const ThinSolve *solve, Range rows, Range columns)
{
    local_subtract_solved(&solve->substituter, matrix_sub(solve->T.matrix, rows, columns),
                          view_columns(solve->whole, columns), thin_own(solve, rows));
}

static View unknowns_of(const ThinSolve *solve, Index number)
{
    return view_columns(solve->whole, thin_block(solve, number));
}

static void post(const ThinSolve *solve, Queue *queue, View unknowns, Index number)
{
    Comm *comm = solve->cx->comm;
    comm_await_posts(comm);
    if (thin_exists(solve, number + 1))
        queue_read(queue, unknowns, thin_passed(solve, number));
    for (Index later = number + 1; later < number + comm_size(comm) && thin_exists(solve, later); later++)
        comm_post(comm, thin_passed(solve, number), view_bytes(unknowns), thin_owner(solve, later));
}

static void take_turn(const ThinSolve *solve, Range blocks, Index number)
{
    Context *cx = solve->cx;
    const Range block = thin_block(solve, number);
    local_substitute(&solve->substituter, matrix_sub(solve->T.matrix, block, block), thin_own(solve, block));
    if (!solve->sends_beside)
        post(solve, cx->bulk, thin_own(solve, block), number);
    local_copy(cx->bulk, thin_own(solve, block), unknowns_of(solve, number));
    if (solve->sends_beside)
        queue_after(cx->link, cx->bulk);
    subtract(solve, thin_span(solve, number + 1, blocks.end),
             thin_span(solve, number + 1 - solve->X.layout.ranks, number + 1));
    device_flush(cx->device);
    if (solve->sends_beside)
        post(solve, cx->link, unknowns_of(solve, number), number);
}

/* With so many blocks still to come before this rank's turn. A CPU takes them as soon as they are worth a
 * launch, and leaves only one for the end. */
static bool is_time_to_take(const ThinSolve *solve, Index to_come)
{
    enum { LAUNCH_ENTRIES = 1 << 16 };
    const Index block = solve->X.layout.block;
    return to_come == 0 ||
           (!solve->sends_beside && (to_come - 1) % ceil_div(ceil_div(LAUNCH_ENTRIES, block), block) == 0);
}

static Status go_round(const ThinSolve *solve, Range blocks)
{
    Context *cx = solve->cx;
    const Layout layout = solve->X.layout;
    Index own = thin_next_own(solve, blocks.begin);
    /* What earlier slabs brought. */
    subtract(solve, thin_span(solve, own, blocks.end), thin_span(solve, 0, own - layout.ranks + 1));
    if (own < blocks.end)
        subtract(solve, thin_block(solve, own), thin_span(solve, own - layout.ranks + 1, blocks.begin));

    for (Index number = blocks.begin, taken = number; number < blocks.end; number++) {
        const Index next = number + 1;
        if (number == own) {
            take_turn(solve, blocks, number);
            own += layout.ranks;
            taken = next;
        } else if (thin_exists(solve, own)) {
            comm_receive_post(cx->comm, thin_passed(solve, number), view_bytes(unknowns_of(solve, number)),
                              thin_owner(solve, number));
            if (is_time_to_take(solve, own - next) || next == blocks.end) {
                const Range arrived = thin_span(solve, taken, next);
                for (; taken < next; taken++)
                    queue_write(cx->bulk, unknowns_of(solve, taken), thin_passed(solve, taken));
                subtract(solve, thin_span(solve, own, index_min(own + 1, blocks.end)), arrived);
            }
        }
        if (next < blocks.end && next % layout.ranks == 0)
            TRY(thin_step(solve, blocks, next));
    }
    return thin_step(solve, blocks, blocks.end);
}

Status thin_solve_in_ring(const ThinSolve *solve, Range blocks)
{
    const Status status = go_round(solve, blocks);
    comm_await_posts(solve->cx->comm);
    return status;
}
