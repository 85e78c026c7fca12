/* The row swaps of one step, in a batch and merged with the broadcast: every rank gets all the pivot rows,
 * and the rows that they displace go to the places they leave. It works on a stripe of columns at a time,
 * so that one stripe can travel while another is updated. */
#pragma once

#include "linalg/step.h"

/* Two ranges of columns, held side by side. */
typedef struct {
    Range left, right;
} Stripe;

static inline Index stripe_width(Stripe stripe)
{
    return range_size(stripe.left) + range_size(stripe.right);
}

/* The rows of one step that this rank trades with one other, as places in its two message buffers. */
typedef struct {
    Range pivots_in, displaced_in, displaced_out;
} Trade;

typedef struct {
    Context *cx;
    Matrix A;
    Index widest;  /* stripe */
    Trade *trades; /* one for each rank, as are the next two */
    View *sent, *received;
    Index *lists; /* 2 x the widest step */

    Index pivots_out, rows_out, pivots_in, rows_in;
    View leaving, arriving; /* lists: the pivots first, then the displaced rows */
} RowExchange;

/* Once a step. */
void exchange_plan(RowExchange *exchange, const Step *step);
/* For each stripe, in this order, with lane_after(link, bulk) before the second, which is collective.
 * The next stripe may be packed once this one is transferred. */
void exchange_pack(RowExchange *exchange, const Step *step, Stripe stripe);
void exchange_transfer(RowExchange *exchange, const Step *step, Stripe stripe);
/* Gives the stripe of the pivot rows: one row for each column of the panel, zero if it was skipped. */
View exchange_unpack(RowExchange *exchange, const Step *step, Stripe stripe);

/* The columns of `held` that belong to the left (0) or right (1) range. */
View stripe_side(View held, Stripe stripe, int side);
static inline Range stripe_range(Stripe stripe, int side)
{
    return side == 0 ? stripe.left : stripe.right;
}
