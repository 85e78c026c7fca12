#include "local/hermitian/trailing.h"

#include "device/stop.h"
#include "local/entrywise/entries.h"

static Index slice_count(ScalarType type, Index columns)
{
    return ceil_div(columns * type_parts(type), TRAILING_COLUMNS);
}

TrailingEngine trailing_engine_create(Workspace *work, Queue *queue, ScalarType type, Layout layout,
                                      Index order)
{
    const Index b = cpu_band_width(type), rows = layout_rows_before(layout, order);
    const Index most = round_up(layout_rows_before(layout_of_rank(layout, 0), order), b);
    const TrailingEngine engine = {
        queue,
        layout,
        order,
        .left = workspace_take(work, type, rows + CPU_ROWS, 2 * b),
        .right = workspace_take(work, type, round_up(order, b), 2 * (Index)CPU_BAND_REALS),
        .shares = workspace_take(work, type, layout.ranks * most, 2 * b),
        .columns = workspace_take(work, type, b, (ceil_div(order, b) + 1) * b),
        .expanded = workspace_take(work, type, type_is_complex(type) ? 2 * order : 0, b),
        .partial = workspace_take(work, type, slice_count(type, order) * round_up(rows, TRAILING_ROWS), b),
        .parts = workspace_take(work, type, ceil_div(order, PANEL_ROWS) * b, b),
        .totals = workspace_take(work, type, 3 * b, b)};
    if (work->device) {
        local_fill(queue, engine.left, MASK_ALL, 0);
        local_fill(queue, engine.shares, MASK_ALL, 0);
    }
    return engine;
}

static Range last_rows(const TrailingEngine *engine, Index rank, Index rows)
{
    return layout_local_range(layout_of_rank(engine->layout, rank),
                              range(engine->order - rows, engine->order));
}

View trailing_share(const TrailingEngine *engine, Index rank, Index rows)
{
    const Index most = engine->shares.rows / engine->layout.ranks;
    return view_rows(view_rows(engine->shares, range(rank * most, (rank + 1) * most)),
                     last_rows(engine, rank, rows));
}

static View right_for(const TrailingEngine *engine, View V)
{
    return view_rows(engine->right, range(engine->order - V.rows, engine->right.rows));
}

static Grid panel_grid(const TrailingEngine *engine, Index rows)
{
    return group_grid(engine->queue, ceil_div(rows, PANEL_ROWS), 1);
}

void local_factor_panel(const TrailingEngine *engine, View V, View T, View R)
{
    LAUNCH(engine->queue, hermitian_cpu_kernel("factor_panel", V.type), group_grid(engine->queue, 1, 1),
           VIEW(V), VIEW(T), VIEW(R), BUFFER(engine->columns.buffer));
}

void local_update_and_multiply(const TrailingEngine *engine, View A, View V, View T, bool is_first)
{
    Queue *queue = engine->queue;
    const Index rank = engine->layout.rank;
    const View left =
        view_sub(engine->left, last_rows(engine, rank, V.rows), range(0, is_first ? 0 : 2 * V.columns));
    if (A.rows == 0)
        return;
    if (type_is_complex(A.type))
        LAUNCH(queue, hermitian_cpu_kernel("expand_reflectors", A.type), panel_grid(engine, V.rows), VIEW(V),
               BUFFER(engine->expanded.buffer));
    LAUNCH(queue, hermitian_cpu_kernel("update_and_multiply", A.type),
           group_grid(queue, ceil_div(A.rows, TRAILING_ROWS), slice_count(A.type, A.columns)), VIEW(A),
           VIEW(left), VIEW(right_for(engine, V)), VIEW(type_is_complex(A.type) ? engine->expanded : V),
           BUFFER(engine->partial.buffer), BUFFER(device_stop_flag(queue_device(queue))));
    LAUNCH(queue, hermitian_cpu_kernel("gather_products", A.type), panel_grid(engine, A.rows),
           BUFFER(engine->partial.buffer), VIEW(A), VIEW(T), VIEW(trailing_share(engine, rank, V.rows)));
}

#define PANEL(engine, V)                                                                                     \
    VIEW(V), VIEW((engine)->shares), LAYOUT((engine)->layout), INDEX((engine)->order - (V).rows)

void local_form_pair(const TrailingEngine *engine, View V, View T, bool advances)
{
    Queue *queue = engine->queue;
    LAUNCH(queue, hermitian_cpu_kernel("weigh_products", V.type), panel_grid(engine, V.rows),
           PANEL(engine, V), VIEW(right_for(engine, V)), BUFFER(engine->parts.buffer));
    LAUNCH(queue, hermitian_cpu_kernel("total_products", V.type), group_grid(queue, 1, 1), PANEL(engine, V),
           VIEW(T), BUFFER(engine->parts.buffer), BUFFER(engine->totals.buffer));
    LAUNCH(queue, hermitian_cpu_kernel("form_pairs", V.type), panel_grid(engine, V.rows), PANEL(engine, V),
           BUFFER(engine->totals.buffer), VIEW(engine->left), VIEW(right_for(engine, V)), INDEX(advances));
}
