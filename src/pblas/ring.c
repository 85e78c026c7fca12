/* A few right-hand sides, with a triangle that is distributed by rows. The newest unknowns go round the
 * ranks, from each block's owner to the next. It solves its block and hands them on. Only then does it take
 * them from its later rows, all at once, while the others have their turns. */
#include "pblas/trsv.h"

#include "local/entrywise/entries.h"

static void subtract(const ThinSolve *solve, Range rows, Range columns)
{
    local_subtract_solved(&solve->substituter, matrix_sub(solve->T.matrix, rows, columns),
                          view_columns(solve->whole, columns), thin_own(solve, rows));
}

Status thin_solve_in_ring(const ThinSolve *solve, Range blocks)
{
    const Layout layout = solve->X.layout;
    Index first_own = blocks.begin;
    while (first_own < blocks.end && thin_owner(solve, first_own) != layout.rank)
        first_own++;
    /* What earlier slabs brought. */
    subtract(solve, thin_span(solve, first_own, blocks.end),
             thin_span(solve, 0, first_own - layout.ranks + 1));

    for (Index number = blocks.begin; number < blocks.end; number++) {
        const Range block = thin_span(solve, number, number + 1),
                    newest = thin_span(solve, number - layout.ranks + 1, number);
        const int owner = thin_owner(solve, number),
                  previous = number > 0 ? thin_owner(solve, number - 1) : owner;
        thin_pass(solve, newest, previous, owner);
        if (layout.rank == previous && number > blocks.begin)
            subtract(solve, thin_span(solve, number, blocks.end),
                     thin_span(solve, number - layout.ranks, number));
        if (layout.rank == owner) {
            subtract(solve, block, newest);
            local_substitute(&solve->substituter, matrix_sub(solve->T.matrix, block, block),
                             thin_own(solve, block));
            local_copy(solve->cx->bulk, thin_own(solve, block), view_columns(solve->whole, block));
        } else if (layout.rank == previous) {
            device_flush(solve->cx->device);
        }
        if (number > blocks.begin && number % layout.ranks == 0)
            TRY(thin_step(solve, blocks, number));
    }
    return thin_step(solve, blocks, blocks.end);
}
