/* What the launchers of this folder share. */
#pragma once

#include "local/row_map.h"

static inline const DeviceInfo *queue_info(const Queue *queue)
{
    return device_info(queue_device(queue));
}

static inline Family queue_family(const Queue *queue)
{
    return queue_info(queue)->family;
}

static inline Kernel support_kernel(const char *name, ScalarType type)
{
    return (Kernel){"support", name, type};
}

static inline Kernel dense_kernel(const char *name, ScalarType type)
{
    return (Kernel){"dense", name, type};
}

/* The reals in one scalar. */
static inline Index type_parts(ScalarType type)
{
    return type_is_complex(type) ? 2 : 1;
}

/* Groups of GROUP_THREADS work-items, or of one on a CPU. */
static inline Grid group_grid(const Queue *queue, Index across, Index down)
{
    return (Grid){{across, down}, queue_family(queue) == FAMILY_CPU ? 1 : GROUP_THREADS};
}

/* Work-items that share out a list: one entry each on a GPU, `cpu_share` on a CPU, and more past the limit.
 */
static inline Grid item_grid(const Queue *queue, Index count, Index cpu_share, Index group_limit)
{
    const Index share = queue_family(queue) == FAMILY_CPU ? cpu_share : GROUP_THREADS;
    return group_grid(queue, index_min(ceil_div(count, share), group_limit), 1);
}

/* The grid on which EACH_ROW and EACH_COLUMN cover a matrix. */
Grid entry_grid(const Queue *queue, Index rows, Index columns);

/* Where a recursion over `count` rows or columns divides: near the middle, after whole leaves. */
static inline Index split_point(Index count, Index leaf)
{
    return round_up(ceil_div(count, 2), leaf);
}
