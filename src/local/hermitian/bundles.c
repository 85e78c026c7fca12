#include "local/hermitian/bundles.h"

#include "device/stop.h"

enum { MOST_WINDOWS = 16, ITEMS_PER_CORE = 4 };

View bundles_take(Workspace *work, ScalarType type, Index order)
{
    const Index b = cpu_band_width(type), count = ceil_div(index_min(order, WINDOW_SWEEPS), BUNDLE);
    return workspace_take(work, type, ceil_div(index_min(order, MOST_WINDOWS * WINDOW_SWEEPS), b),
                          count * BUNDLE_ENTRIES(b));
}

/* A work-item reads each bundle from memory once, so it likes many strips. */
static Index item_columns(const Queue *queue, View Z)
{
    const DeviceInfo *info = queue_info(queue);
    const Index strip =
        (Index)CPU_VECTORS(info->vector_bytes) * info->vector_bytes / (Index)type_size(Z.type);
    const Index items = info->compute_units > 1 ? (Index)ITEMS_PER_CORE * info->compute_units : 1;
    return round_up(ceil_div(Z.columns, items), strip);
}

void local_apply_steps(Queue *queue, View bundles, View kept, Range steps, View Z)
{
    if (Z.columns == 0)
        return;
    const Index count = ceil_div(kept.rows, BUNDLE), width = item_columns(queue, Z);
    const View reached = view_rows(Z, range(1 + steps.begin * cpu_band_width(Z.type), Z.rows));
    LAUNCH(queue, hermitian_cpu_kernel("form_bundles", Z.type), group_grid(queue, count, 1), VIEW(kept),
           INDEX(steps.begin), INDEX(range_size(steps)), BUFFER(bundles.buffer));
    LAUNCH(queue, hermitian_cpu_kernel("apply_bundles", Z.type),
           group_grid(queue, ceil_div(Z.columns, width), 1), BUFFER(bundles.buffer), INDEX(count),
           INDEX(range_size(steps)), VIEW(reached), INDEX(width),
           BUFFER(device_stop_flag(queue_device(queue))));
}
