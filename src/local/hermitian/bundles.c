#include "local/hermitian/bundles.h"

#include "device/stop.h"

enum { MOST_WINDOWS = 16 };

View bundles_take(Workspace *work, ScalarType type, Index order)
{
    const Index b = cpu_band_width(type), count = ceil_div(index_min(order, WINDOW_SWEEPS), BUNDLE);
    return workspace_take(work, type, ceil_div(index_min(order, MOST_WINDOWS * WINDOW_SWEEPS), b),
                          count * BUNDLE_ENTRIES(b));
}

static Index strip_columns(const Queue *queue, ScalarType type)
{
    const Index bytes = queue_info(queue)->vector_bytes;
    return CPU_VECTORS(bytes) * bytes / (Index)type_size(type);
}

void local_apply_steps(Queue *queue, View bundles, View kept, Range steps, View Z)
{
    if (Z.columns == 0)
        return;
    const Index count = ceil_div(kept.rows, BUNDLE),
                width = item_width(queue, Z.columns, strip_columns(queue, Z.type));
    const View reached = view_rows(Z, range(1 + steps.begin * cpu_band_width(Z.type), Z.rows));
    LAUNCH(queue, hermitian_cpu_kernel("form_bundles", Z.type), group_grid(queue, count, 1), VIEW(kept),
           INDEX(steps.begin), INDEX(range_size(steps)), BUFFER(bundles.buffer));
    LAUNCH(queue, hermitian_cpu_kernel("apply_bundles", Z.type),
           group_grid(queue, ceil_div(Z.columns, width), 1), BUFFER(bundles.buffer), INDEX(count),
           INDEX(range_size(steps)), VIEW(reached), INDEX(width),
           BUFFER(device_stop_flag(queue_device(queue))));
}
