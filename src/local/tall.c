#include "local/tall.h"

#include "local/entries.h"
#include "local/launch.h"

enum {
    OVERLAP_TILE = 4,
    LEAST_CHUNK = 128,
    PARTIAL_ENTRIES = 1 << 21, /* enough tiles to fill any GPU */
    DEEPEST_ON_CPU = 256,
    DEEPEST_ON_GPU = 2048,
    TALLEST = 8192
};

TallEngine tall_engine_create(Workspace *work, Lane *lane, ScalarType type, Index height, Index rows,
                              Index width, bool is_thrifty)
{
    const bool is_cpu = lane_family(lane) == FAMILY_CPU;
    const Index depth =
        index_min(is_thrifty ? rows : index_max(height / 16, 32), is_cpu ? DEEPEST_ON_CPU : DEEPEST_ON_GPU);
    const Index partial = index_min(ceil_div(height, LEAST_CHUNK) * rows * width, PARTIAL_ENTRIES);
    return (TallEngine){engine_create(work, lane, type, index_min(height, TALLEST), width, depth), depth,
                        workspace_take(work, type, 1, is_cpu ? 0 : index_max(partial, rows * width))};
}

void tall_engine_prepare(Lane *lane, ScalarType type)
{
    device_prepare(lane_device(lane), "dense", type);
    if (lane_family(lane) != FAMILY_CPU)
        device_prepare(lane_device(lane), "overlap", type);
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
    local_fill(tall->engine.lane, C, MASK_ALL, 0);
    local_tall_subtract(tall, A, B, C);
}

void local_overlap(const TallEngine *tall, View X, View Y, View C)
{
    Lane *lane = tall->engine.lane;
    if (view_is_empty(C))
        return;
    if (lane_family(lane) == FAMILY_CPU) {
        local_tall_negated(tall, view_adjoint(X), Y, C);
        local_scale_and_shift(lane, C, MAP_IDENTITY, -1, 0);
        return;
    }
    const Index entries = C.rows * C.columns;
    const Index chunk = index_max(ceil_div(X.rows, tall->partial.columns / entries), LEAST_CHUNK);
    const View partial = view_reshaped(tall->partial, 0, ceil_div(X.rows, chunk), entries);
    const Index tiles = ceil_div(C.rows, OVERLAP_TILE) * ceil_div(C.columns, OVERLAP_TILE) * partial.rows;
    LAUNCH(lane, ((Kernel){"overlap", "multiply_chunks", C.type}),
           group_grid(lane, ceil_div(tiles, GROUP_THREADS), 1), VIEW(X), VIEW(Y), INDEX(chunk),
           VIEW(partial));
    LAUNCH(lane, ((Kernel){"overlap", "add_chunks", C.type}),
           group_grid(lane, ceil_div(entries, GROUP_THREADS), 1), VIEW(partial), VIEW(C));
}
