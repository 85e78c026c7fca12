#include "local/hermitian/tiles.h"

#include "local/entrywise/entries.h"

Tiling tiling_create(Workspace *work, ScalarType type, Index sweeps, Index count)
{
    const Index entries = sweeps * sweeps, more = sweeps > band_width(type) ? count : 0;
    return (Tiling){
        sweeps,
        count,
        {workspace_take(work, type, count, 4 * entries), workspace_take(work, type, more, 4 * entries)},
        workspace_take(work, type, more, entries)};
}

/* Every fourth member. */
static Batch quarter(Batch tiles, Index first)
{
    return (Batch){batch_member(tiles, first), tiles.count / 4, 4 * tiles.step};
}

/* Four tiles of order 2 g make one of order 4 g. They are the upper and the lower one of the earlier sweeps,
 * E0 and E1, and those of the later sweeps. In units of g, with the rows that each acts on, the product is
 *
 *   E1[1:3] E0[0:2] L1[2:4] L0[1:3]   */
static Batch join_tiles(Queue *queue, Batch small, View space, View middle_space)
{
    const Index g = small.view.rows / 2, count = small.count / 4;
    const Range first = range(0, g), second = range(g, 2 * g), both = range(0, 2 * g);
    const Range inner = range(g, 3 * g), last = range(3 * g, 4 * g);
    const Batch E0 = quarter(small, 0), E1 = quarter(small, 1), L0 = quarter(small, 2),
                L1 = quarter(small, 3);
    const Batch tile = batch_in(space, count, 4 * g, 4 * g),
                middle = batch_in(middle_space, count, 2 * g, 2 * g);
    const View stacked = view_reshaped(space, 0, count * 4 * g, 4 * g);
    local_fill(queue, view_columns(stacked, first), MASK_ALL, 0);
    local_fill(queue, view_columns(stacked, last), MASK_ALL, 0);

    batch_copy(queue, batch_sub(E0, first, first), batch_sub(tile, first, first));
    batch_multiply(queue, batch_sub(E0, first, second), batch_sub(L0, first, both),
                   batch_sub(tile, first, inner));
    batch_multiply(queue, batch_sub(E0, second, second), batch_sub(L0, first, both),
                   batch_sub(middle, first, both));
    batch_multiply(queue, batch_sub(L1, first, first), batch_sub(L0, second, both),
                   batch_sub(middle, second, both));
    batch_multiply(queue, batch_sub(L1, second, first), batch_sub(L0, second, both),
                   batch_sub(tile, last, inner));
    batch_copy(queue, batch_sub(L1, second, second), batch_sub(tile, last, last));

    batch_multiply(queue, batch_sub(E1, both, first), batch_sub(E0, second, first),
                   batch_sub(tile, inner, first));
    batch_multiply(queue, E1, middle, batch_sub(tile, inner, inner));
    batch_multiply(queue, batch_sub(E1, both, second), batch_sub(L1, first, second),
                   batch_sub(tile, inner, last));
    return tile;
}

Batch local_form_tiles(Queue *queue, const Tiling *tiling, View kept, Range tiles)
{
    const Index b = band_width(kept.type), side = tiling->sweeps / b;
    Batch formed = batch_in(tiling->levels[0], range_size(tiles) * side * side, 2 * b, 2 * b);
    LAUNCH(queue, hermitian_kernel("form_small_tiles", kept.type), ((Grid){{formed.count, 1}, 2 * (int)b}),
           VIEW(kept), INDEX(tiles.begin * side), INDEX(side), BUFFER(formed.view.buffer));
    for (int level = 1; formed.count > range_size(tiles); level++)
        formed = join_tiles(queue, formed, tiling->levels[level % 2], tiling->middle);
    return formed;
}
