/* A step exchanges the pivot rows, solves them with L11 to give W, and subtracts multipliers times W.
 * The next panel's columns are updated first, so that it is factored behind the rest of the update. */
#include "linalg/elimination.h"

#include "linalg/panel.h"
#include "linalg/pivot_record.h"
#include "linalg/row_exchange.h"
#include "local/entries.h"
#include "local/moves.h"
#include "local/product.h"
#include "local/room.h"
#include "local/triangle.h"
#include "matrix/permute.h"

#include <stdlib.h>

typedef struct {
    Context *cx;
    Matrix A;
    bool inverts;
    PivotRecord record;
    PanelRoute route;
    RowExchange exchange;
    /* Of the step under way. */
    LeftOperand multipliers;
    Range updated_rows;
} Elimination;

/* Several ranks cut a step into stripes, in sixteenths of the columns. Only the first, which is small,
 * travels while the device has nothing else to do. */
enum { STRIPES = 4 };
static const Index right_cuts[STRIPES + 1] = {0, 1, 4, 10, 16}, left_cuts[STRIPES + 1] = {0, 0, 4, 10, 16};

static Range slice(Range whole, Index from, Index to)
{
    const Index size = range_size(whole);
    return range(whole.begin + index_min(round_up(size * from / 16, 128), size),
                 whole.begin + (to == 16 ? size : index_min(round_up(size * to / 16, 128), size)));
}

/* The first stripe holds both the step's panel and the next. */
static Stripe stripe_of(const Elimination *e, const Step *step, const Step *next, int number)
{
    if (e->A.layout.ranks == 1)
        return (Stripe){range(0, step->columns.end), range(step->columns.end, e->A.columns)};
    const Range far = range(next->columns.end, e->A.columns);
    const Range right = slice(far, right_cuts[number], right_cuts[number + 1]);
    if (number == 0)
        return (Stripe){step->columns, range(step->columns.end, right.end)};
    return (Stripe){slice(range(0, step->columns.begin), left_cuts[number], left_cuts[number + 1]), right};
}

static Index widest_stripe(Index ranks, Index columns, Index block)
{
    return ranks == 1 ? columns
                      : index_min(columns, index_max(2 * block + columns / 16, columns * 6 / 16) + 260);
}

static View top_of(const Step *step)
{
    return view_rows(step->top, range(0, step_width(step)));
}

static void place_pivot_rows(const Elimination *e, const Step *step, View rows, Range columns)
{
    local_move_rows(
        e->cx->bulk, rows.rows, rows_in_order(rows),
        (RowPicks){view_columns(e->A.local, columns), step_list(step, PLAN_TARGET), e->A.layout, step->row});
}

/* LU: the rows of W become those of U, and the multipliers L21 stay where they are. */
static void settle_factors(Elimination *e, const Step *step, Stripe stripe, View W, bool has_panel)
{
    Lane *bulk = e->cx->bulk;
    lane_phase(bulk, PHASE_SOLVE);
    local_trsm((Engine[]){engine_scratch(bulk, false, W.type, W.rows, e->A.columns, W.rows)}, top_of(step),
               PART_UNIT_LOWER, stripe_side(W, stripe, 1));
    lane_phase(bulk, PHASE_SWAP);
    for (int side = 0; side < 2; side++)
        place_pivot_rows(e, step, stripe_side(W, stripe, side), stripe_range(stripe, side));
    if (!has_panel)
        return;
    place_pivot_rows(e, step, top_of(step), step->columns);
    e->updated_rows = range(step->row + step->count, e->A.rows);
    e->multipliers = left_operand(matrix_sub(e->A, e->updated_rows, step->columns));
}

/* Gauss-Jordan: the multipliers are [A01 U11^-1; -U11^-1; L21], by substitution, since multiplying by an
 * inverted pivot block loses accuracy. The panel's columns and the pivot rows start again from zero. */
static void settle_inverse(Elimination *e, const Step *step, Stripe stripe, View W, bool has_panel)
{
    Lane *bulk = e->cx->bulk;
    const Matrix A = e->A;
    const Range block = step->columns;
    lane_phase(bulk, PHASE_SOLVE);
    for (int side = 0; side < 2; side++)
        local_fill(bulk, matrix_sub(A, block, stripe_range(stripe, side)), MASK_ALL, 0);
    if (has_panel) {
        const View panel = view_columns(A.local, block);
        const View transposed = view_columns(
            lane_scratch(bulk, "multipliers", W.type, panel.columns, round_up(panel.rows, 32) + 16),
            range(0, panel.rows));
        local_fill(bulk, matrix_sub(A, block, block), MASK_OF(PART_DIAGONAL), -1);
        local_transpose_rows(bulk, panel, MAP_IDENTITY, transposed);
        local_fill(bulk, panel, MASK_ALL, 0);
        local_trsm((Engine[]){engine_scratch(bulk, false, W.type, W.rows, e->A.columns, W.rows)},
                   view_transposed(top_of(step)), PART_LOWER,
                   view_columns(transposed, layout_local_range(A.layout, range(0, block.end))));
        local_copy_part(
            bulk, top_of(step), MASK_OF(PART_UNIT),
            view_columns(W, range(block.begin - stripe.left.begin, block.end - stripe.left.begin)));
        e->updated_rows = range(0, A.rows);
        e->multipliers = left_operand(view_transposed(transposed));
    }
    local_trsm((Engine[]){engine_scratch(bulk, false, W.type, W.rows, e->A.columns, W.rows)}, top_of(step),
               PART_UNIT_LOWER, W);
}

/* A[updated rows, columns] -= multipliers W, for columns within one range of the stripe. */
static void update(Elimination *e, const Step *step, Stripe stripe, View W, int side, Range columns)
{
    const Index first = stripe_range(stripe, side).begin;
    if (step->count == 0 || (side == 0 && !e->inverts))
        return;
    lane_phase(e->cx->bulk, PHASE_UPDATE);
    local_gemm_with(
        (Engine[]){engine_scratch(e->cx->bulk, true, W.type, e->A.local.rows, e->A.columns, W.rows)},
        &e->multipliers,
        view_columns(stripe_side(W, stripe, side), range(columns.begin - first, columns.end - first)),
        matrix_sub(e->A, e->updated_rows, columns));
}

static void start_panel(Elimination *e, const Step *step)
{
    Context *cx = e->cx;
    const Index rows = e->A.rows - step->row;
    const View updated =
        matrix_sub(e->A, e->updated_rows, range(e->inverts ? 0 : step->columns.end, e->A.columns));
    const Index units = index_max(local_pivot_units(cx->fast, rows),
                                  room_fair_share(cx->bulk, (double)rows * (double)step_width(step),
                                                  2 * (double)updated.rows * (double)updated.columns));
    room_make(cx->bulk, cx->fast, step->root == e->A.layout.rank ? units : 0);
    panel_take(&e->route, step);
}

static Status finish_panel(Elimination *e, Step *step)
{
    if (step_width(step) > 0) {
        TRY(panel_return(&e->route, step, e->record.is_read_each_step));
        record_keep(&e->record, step);
        exchange_plan(&e->exchange, step);
    }
    room_close(e->cx->bulk, e->cx->fast);
    return STATUS_OK;
}

static Status take_step(Elimination *e, const Step *step, Step *next)
{
    Context *cx = e->cx;
    const bool is_alone = e->A.layout.ranks == 1, looks_ahead = step_width(next) > 0;
    const int stripes = is_alone ? 1 : STRIPES;
    exchange_pack(&e->exchange, step, stripe_of(e, step, next, 0));
    if (!is_alone)
        lane_after(cx->link, cx->bulk);

    for (int number = 0; number < stripes; number++) {
        const Stripe stripe = stripe_of(e, step, next, number);
        exchange_transfer(&e->exchange, step, stripe);
        const View W = exchange_unpack(&e->exchange, step, stripe);
        if (number + 1 < stripes) {
            exchange_pack(&e->exchange, step, stripe_of(e, step, next, number + 1));
            lane_after(cx->link, cx->bulk);
        } else {
            panel_await(&e->route);
        }
        (e->inverts ? settle_inverse : settle_factors)(e, step, stripe, W, number == 0);

        const bool starts_panel = number == 0 && looks_ahead;
        if (starts_panel) {
            update(e, step, stripe, W, 1, next->columns);
            start_panel(e, next);
        }
        /* Alone, the panel waits for no message, and is queued ahead of the update that hides it. */
        if (starts_panel && is_alone)
            panel_factor(&e->route, next);
        update(e, step, stripe, W, 1,
               starts_panel ? range(next->columns.end, stripe.right.end) : stripe.right);
        update(e, step, stripe, W, 0, stripe.left);
        if (starts_panel && !is_alone)
            panel_factor(&e->route, next);
    }
    return finish_panel(e, next);
}

/* Of the steps up to this column, if none were skipped. */
static double operations_before(const Elimination *e, Index column)
{
    const double m = (double)e->A.rows, n = (double)e->A.columns, k = (double)index_min(column, e->A.rows);
    const double real = e->inverts ? 2 * m * n * k : 2 * m * n * k - (m + n) * k * k + 2 * k * k * k / 3;
    return real * type_operations(matrix_type(e->A));
}

static Status take_steps(Elimination *e)
{
    Step step = record_step_after(&e->record, NULL);
    start_panel(e, &step);
    panel_factor(&e->route, &step);
    panel_await(&e->route);
    TRY(finish_panel(e, &step));
    while (step_width(&step) > 0) {
        Step next = record_step_after(&e->record, &step);
        TRY(take_step(e, &step, &next));
        TRY(context_step(e->cx, e->inverts ? "inverse" : "elimination",
                         operations_before(e, step.columns.end), operations_before(e, e->A.columns)));
        step = next;
    }
    return STATUS_OK;
}

static Status run(Context *cx, Matrix A, bool inverts, double threshold, Pivots *pivots)
{
    const Index ranks = A.layout.ranks, block = index_min(A.layout.block, A.columns);
    View *views = allocate(cx->fault, 4 * ranks, sizeof *views);
    Trade *trades = allocate(cx->fault, ranks, sizeof *trades);
    Index *lists = allocate(cx->fault, 2 * block, sizeof *lists);
    Elimination e = {.cx = cx, .A = A, .inverts = inverts, .record = record_create(cx, A, threshold >= 0)};
    Status status = agree(cx);
    if (status == STATUS_OK) {
        e.route = (PanelRoute){cx, A, threshold, views, views + ranks};
        e.exchange = (RowExchange){.cx = cx,
                                   .A = A,
                                   .widest = widest_stripe(ranks, A.columns, block),
                                   .trades = trades,
                                   .sent = views + 2 * ranks,
                                   .received = views + 3 * ranks,
                                   .lists = lists};
        status = take_steps(&e);
    }
    room_close(cx->bulk, cx->fast);
    lane_phase(cx->bulk, PHASE_OTHER);
    if (status == STATUS_OK)
        status = record_read(&e.record, pivots);
    record_destroy(&e.record);
    free(lists);
    free(trades);
    free(views);
    return status;
}

Status eliminate(Context *cx, Matrix A, double threshold, Pivots *pivots)
{
    return run(cx, A, false, threshold, pivots);
}

/* The steps invert A[permutation], whose inverse has the wanted one's columns in that order. */
Status invert(Context *cx, Matrix A, Pivots *pivots)
{
    TRY(run(cx, A, true, NO_THRESHOLD, pivots));
    return matrix_unpermute_columns(cx, A, pivots->permutation);
}

double factoring_bytes(const Context *cx, ScalarType type, Index rows, Index columns, Index block)
{
    const Index width = index_min(block, columns), depth = index_min(width, rows);
    const double panels = 3 * (double)rows * (double)width + 2 * (double)columns * (double)width;
    Workspace packs = WORKSPACE_MEASURED;
    engine_create(&packs, cx->bulk, type, rows, columns + rows / 2, depth);
    return panels * (double)type_size(type) + packs.bytes;
}
