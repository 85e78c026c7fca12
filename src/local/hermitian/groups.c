#include "local/hermitian/groups.h"

#include "device/stop.h"

enum { WIDEST_ITEM = 256 }; /* in reals: its sums and weights stay in the cache */

GroupEngine group_engine_create(Workspace *work, Queue *queue, ScalarType type, Index columns)
{
    const Index b = cpu_band_width(type), padded = round_up(columns, b);
    return (GroupEngine){queue, workspace_take(work, type, GROUP_REALS, padded),
                         workspace_take(work, type, GROUP_REALS, padded),
                         workspace_take(work, type, GROUP_ROWS, b)};
}

void local_reflect_and_weigh(const GroupEngine *engine, View now, View next, View T, View Z)
{
    Queue *queue = engine->queue;
    if (view_is_empty(Z))
        return;
    const Index reals = Z.columns * type_parts(Z.type);
    const Index width = index_min(item_width(queue, reals, CPU_BAND_REALS), WIDEST_ITEM);
    LAUNCH(queue, hermitian_cpu_kernel("reflect_and_weigh", Z.type),
           group_grid(queue, ceil_div(reals, width), 1), VIEW(Z), VIEW(now), VIEW(next), BUFFER(T.buffer),
           BUFFER(engine->sums.buffer), BUFFER(engine->weights.buffer), BUFFER(engine->edge.buffer),
           INDEX(width), BUFFER(device_stop_flag(queue_device(queue))));
}
