/* What the launchers of this folder share. */
#pragma once

#include "local/row_map.h"

static inline const DeviceInfo *lane_info(const Lane *lane)
{
    return device_info(lane_device(lane));
}

static inline Family lane_family(const Lane *lane)
{
    return lane_info(lane)->family;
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
static inline Grid group_grid(const Lane *lane, Index across, Index down)
{
    return (Grid){{across, down}, lane_family(lane) == FAMILY_CPU ? 1 : GROUP_THREADS};
}

/* Work-items that share out a list: one entry each on a GPU, `cpu_share` on a CPU, and more past the limit.
 */
static inline Grid item_grid(const Lane *lane, Index count, Index cpu_share, Index group_limit)
{
    const Index share = lane_family(lane) == FAMILY_CPU ? cpu_share : GROUP_THREADS;
    return group_grid(lane, index_min(ceil_div(count, share), group_limit), 1);
}

/* The grid on which EACH_ROW and EACH_COLUMN cover a matrix. */
Grid entry_grid(const Lane *lane, Index rows, Index columns);

/* Where a recursion over `count` rows or columns divides: near the middle, after whole leaves. */
static inline Index split_point(Index count, Index leaf)
{
    return round_up(ceil_div(count, 2), leaf);
}
