#include "local/hermitian/trailing.h"

static Index slice_count(ScalarType type, Index columns)
{
    return ceil_div(columns * type_parts(type), TRAILING_COLUMNS);
}

TrailingEngine trailing_engine_create(Workspace *work, Queue *queue, ScalarType type, Index rows, Index order)
{
    const Index b = cpu_band_width(type);
    return (TrailingEngine){
        queue, workspace_take(work, type, round_up(order, b), 2 * CPU_BAND_REALS),
        workspace_take(work, type, order, CPU_BAND_REALS),
        workspace_take(work, type, slice_count(type, order) * round_up(rows, TRAILING_ROWS), b)};
}

static View right_of(const TrailingEngine *engine, Index columns)
{
    return view_rows(engine->right, range(engine->narrow.rows - columns, engine->right.rows));
}

static Grid rows_grid(const TrailingEngine *engine, View A)
{
    return group_grid(engine->queue, ceil_div(A.rows, PACKED_ROWS), 1);
}

void local_keep_pair(const TrailingEngine *engine, View V, View W, View pair)
{
    LAUNCH(engine->queue, hermitian_cpu_kernel("pack_pair", V.type), rows_grid(engine, V), VIEW(V), VIEW(W),
           VIEW(pair), VIEW(right_of(engine, V.rows)));
}

void local_update_and_multiply(const TrailingEngine *engine, View A, View left, View U, View out)
{
    Queue *queue = engine->queue;
    if (A.rows == 0)
        return;
    LAUNCH(queue, hermitian_cpu_kernel("pack_narrow", A.type), rows_grid(engine, U), VIEW(U),
           BUFFER(engine->narrow.buffer));
    LAUNCH(queue, hermitian_cpu_kernel("update_and_multiply", A.type),
           group_grid(queue, ceil_div(A.rows, TRAILING_ROWS), slice_count(A.type, A.columns)), VIEW(A),
           VIEW(left), VIEW(right_of(engine, A.columns)), BUFFER(engine->narrow.buffer),
           BUFFER(engine->partial.buffer));
    LAUNCH(queue, hermitian_cpu_kernel("gather_products", A.type), rows_grid(engine, A),
           BUFFER(engine->partial.buffer), VIEW(A), VIEW(out));
}
