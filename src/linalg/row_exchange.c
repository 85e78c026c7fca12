#include "linalg/row_exchange.h"

#include "local/moves.h"
#include "matrix/transfer.h"

View stripe_side(View held, Stripe stripe, int side)
{
    const Index divide = range_size(stripe.left);
    return view_columns(held, side == 0 ? range(0, divide) : range(divide, held.columns));
}

/* Appends to `list` the pivots that `owner` holds: their local rows if it is this rank, else their columns.
 */
static Range list_pivots(Layout layout, const Step *step, int owner, Index *list, Index at)
{
    const Index *sources = step_host_list(step, PLAN_SOURCE), begin = at;
    for (Index j = 0; j < step_width(step); j++) {
        const Index row = step->row + sources[j];
        if (sources[j] >= 0 && layout_owner(layout, row) == owner)
            list[at++] = owner == layout.rank ? layout_rows_before(layout, row) : j;
    }
    return range(begin, at);
}

/* Appends this rank's local rows among the displaced rows that go from one rank to another. */
static Range list_displaced(Layout layout, const Step *step, int from, int to, Index *list, Index at)
{
    const Index *refuges = step_host_list(step, PLAN_DISPLACED_TO), begin = at;
    for (Index i = 0; i < step->count; i++) {
        const Index row = step->row + i, refuge = step->row + refuges[i];
        if (refuges[i] >= 0 && layout_owner(layout, row) == from && layout_owner(layout, refuge) == to)
            list[at++] = layout_rows_before(layout, from == layout.rank ? row : refuge);
    }
    return range(begin, at);
}

/* At most one row leaves and one arrives for each pivot: a displaced row travels only to where a pivot was.
 */
void exchange_plan(RowExchange *exchange, const Step *step)
{
    const Layout layout = exchange->A.layout;
    const int me = (int)layout.rank;
    const Index width = step_width(step);
    if (layout.ranks == 1)
        return;
    Index *leaving = exchange->lists, *arriving = exchange->lists + width;
    Index out = list_pivots(layout, step, me, leaving, 0).end, in = 0;
    exchange->pivots_out = out;
    for (int rank = 0; rank < layout.ranks; rank++) {
        exchange->trades[rank] = (Trade){0};
        if (rank != me)
            in = (exchange->trades[rank].pivots_in = list_pivots(layout, step, rank, arriving, in)).end;
    }
    exchange->pivots_in = in;
    for (int rank = 0; rank < layout.ranks; rank++) {
        if (rank == me)
            continue;
        Trade *trade = &exchange->trades[rank];
        out = (trade->displaced_out = list_displaced(layout, step, me, rank, leaving, out)).end;
        in = (trade->displaced_in = list_displaced(layout, step, rank, me, arriving, in)).end;
    }
    exchange->rows_out = out;
    exchange->rows_in = in;

    const View lists = lane_scratch(exchange->cx->fast, step->number % 2 ? "odd moves" : "even moves",
                                    TYPE_INDEX, 1, 2 * width);
    lane_write(exchange->cx->fast, lists, exchange->lists);
    exchange->leaving = view_columns(lists, range(0, out));
    exchange->arriving = view_columns(lists, range(width, width + in));
}

/* Always of the largest size, so that a buffer is never replaced while it holds a stripe. */
static View buffer(const RowExchange *exchange, const char *name, const Step *step, Stripe stripe)
{
    const View whole =
        lane_scratch(exchange->cx->link, name, matrix_type(exchange->A), step_width(step), exchange->widest);
    return view_reshaped(whole, 0, step_width(step), stripe_width(stripe));
}

void exchange_pack(RowExchange *exchange, const Step *step, Stripe stripe)
{
    if (exchange->A.layout.ranks == 1)
        return;
    const View out = buffer(exchange, "rows out", step, stripe);
    lane_phase(exchange->cx->bulk, PHASE_SWAP);
    for (int side = 0; side < 2; side++)
        local_move_rows(
            exchange->cx->bulk, exchange->rows_out,
            rows_listed(view_columns(exchange->A.local, stripe_range(stripe, side)), exchange->leaving),
            rows_in_order(stripe_side(out, stripe, side)));
}

void exchange_transfer(RowExchange *exchange, const Step *step, Stripe stripe)
{
    const Index ranks = exchange->A.layout.ranks;
    if (ranks == 1)
        return;
    const View out = buffer(exchange, "rows out", step, stripe),
               in = buffer(exchange, "rows in", step, stripe);
    for (Index rank = 0; rank < ranks; rank++) {
        exchange->sent[rank] = view_rows(out, range(0, exchange->pivots_out));
        exchange->received[rank] = view_rows(in, exchange->trades[rank].pivots_in);
    }
    transfer_exchange(exchange->cx, exchange->sent, exchange->received);
    for (Index rank = 0; rank < ranks; rank++) {
        exchange->sent[rank] = view_rows(out, exchange->trades[rank].displaced_out);
        exchange->received[rank] = view_rows(in, exchange->trades[rank].displaced_in);
    }
    transfer_exchange(exchange->cx, exchange->sent, exchange->received);
}

static void place_arrivals(const RowExchange *exchange, View in, Range rows, View to)
{
    local_move_rows(exchange->cx->bulk, range_size(rows), rows_in_order(view_rows(in, rows)),
                    rows_listed(to, view_columns(exchange->arriving, rows)));
}

View exchange_unpack(RowExchange *exchange, const Step *step, Stripe stripe)
{
    Lane *bulk = exchange->cx->bulk;
    const Layout layout = exchange->A.layout;
    /* An even, padded row length keeps pairs aligned and rows in different cache sets. */
    const View padded = lane_scratch(bulk, "pivot rows", matrix_type(exchange->A), step_width(step),
                                     round_up(exchange->widest, 32) + 16);
    const View W = view_columns(padded, range(0, stripe_width(stripe)));
    /* Ranges that touch are moved as one. */
    if (stripe.left.end == stripe.right.begin)
        stripe = (Stripe){range(stripe.left.begin, stripe.right.end), range(0, 0)};

    lane_phase(bulk, PHASE_SWAP);
    for (int side = 0; side < 2; side++) {
        const View A = view_columns(exchange->A.local, stripe_range(stripe, side));
        const View pivots = stripe_side(W, stripe, side);
        local_move_rows(bulk, step_width(step),
                        (RowPicks){A, step_list(step, PLAN_SOURCE), layout, step->row},
                        rows_in_order(pivots));
        local_move_rows(bulk, step->count, (RowPicks){A, NO_VIEW, layout, step->row},
                        (RowPicks){A, step_list(step, PLAN_DISPLACED_TO), layout, step->row});
        if (layout.ranks == 1)
            continue;
        const View in = stripe_side(buffer(exchange, "rows in", step, stripe), stripe, side);
        place_arrivals(exchange, in, range(0, exchange->pivots_in), pivots);
        place_arrivals(exchange, in, range(exchange->pivots_in, exchange->rows_in), A);
    }
    return W;
}
