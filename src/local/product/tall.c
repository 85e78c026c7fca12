#include "local/product/tall.h"

#include "local/entrywise/entries.h"
#include "local/launch.h"

enum {
    INNER_PRODUCT_TILE = 4,
    LEAST_CHUNK = 128,
    PARTIAL_ENTRIES = 1 << 21, /* enough tiles to fill any GPU */
    DEEPEST_ON_CPU = 256,
    DEEPEST_ON_GPU = 2048,
    TALLEST = 8192
};

TallEngine tall_engine_create(Workspace *work, Queue *queue, ScalarType type, Index height, Index rows,
                              Index width, bool is_thrifty)
{
    const bool is_cpu = queue_family(queue) == FAMILY_CPU;
    const Index depth =
        index_min(is_thrifty ? rows : index_max(height / 16, 32), is_cpu ? DEEPEST_ON_CPU : DEEPEST_ON_GPU);
    const Index partial = index_min(ceil_div(height, LEAST_CHUNK) * rows * width, PARTIAL_ENTRIES);
    return (TallEngine){engine_create(work, queue, type, index_min(height, TALLEST), width, depth), depth,
                        workspace_take(work, type, 1, is_cpu ? 0 : index_max(partial, rows * width))};
}

void tall_engine_prepare(Queue *queue, ScalarType type)
{
    device_prepare(queue_device(queue), "dense", type);
    if (queue_family(queue) != FAMILY_CPU)
        device_prepare(queue_device(queue), "inner_products", type);
}

void local_tall_subtract(const TallEngine *tall, View A, View B, View C)
{
    for (Index first = 0; first < B.rows; first += tall->depth) {
        const Range some = range(first, index_min(first + tall->depth, B.rows));
        local_gemm(&tall->engine, view_columns(A, some), view_rows(B, some), C);
    }
}

void local_tall_negated(const TallEngine *tall, View A, View B, View C)
{
    local_fill(tall->engine.queue, C, MASK_ALL, 0);
    local_tall_subtract(tall, A, B, C);
}

void local_inner_products(const TallEngine *tall, View X, View Y, View C)
{
    Queue *queue = tall->engine.queue;
    if (view_is_empty(C))
        return;
    if (queue_family(queue) == FAMILY_CPU) {
        local_tall_negated(tall, view_adjoint(X), Y, C);
        local_scale_and_shift(queue, C, MAP_IDENTITY, -1, 0);
        return;
    }
    const Index entries = C.rows * C.columns;
    const Index chunk = index_max(ceil_div(X.rows, tall->partial.columns / entries), LEAST_CHUNK);
    const View partial = view_reshaped(tall->partial, 0, ceil_div(X.rows, chunk), entries);
    const Index tiles =
        ceil_div(C.rows, INNER_PRODUCT_TILE) * ceil_div(C.columns, INNER_PRODUCT_TILE) * partial.rows;
    LAUNCH(queue, ((Kernel){"inner_products", "multiply_chunks", C.type}),
           group_grid(queue, ceil_div(tiles, GROUP_THREADS), 1), VIEW(X), VIEW(Y), INDEX(chunk),
           VIEW(partial));
    LAUNCH(queue, ((Kernel){"inner_products", "add_chunks", C.type}),
           group_grid(queue, ceil_div(entries, GROUP_THREADS), 1), VIEW(partial), VIEW(C));
}
