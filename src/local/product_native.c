/* Products in the device's own floating point. */
#include "local/packing.h"

#include "device/stop.h"
#include "local/launch.h"

static Index cpu_slab(const Lane *lane, ScalarType type)
{
    const int bytes = lane_info(lane)->vector_bytes;
    return (Index)CPU_VECTORS(bytes) * bytes / (Index)type_size(type_real(type));
}

/* A group packs a slab on a CPU; on a GPU, GROUP_THREADS entries or, for the tensor cores, pairs. */
static Grid pack_grid(const Lane *lane, Index lines, Index slab, Index depth)
{
    const Index slabs = ceil_div(lines, slab);
    if (lane_family(lane) == FAMILY_CPU)
        return group_grid(lane, ceil_div(slabs, CPU_PACK_SLABS), 1);
    if (lane_family(lane) == FAMILY_TENSOR)
        return group_grid(lane, slabs * slab / TENSOR_SLAB, depth / TENSOR_DEPTH);
    return group_grid(lane, slabs, depth / GPU_DEPTH);
}

/* Resident groups, one to a compute unit, take tiles from a counter. A lane that yields starts with
 * fewer, which stop at the fast lane's signal; a second, full launch takes the tiles that are left.
 * A CPU's driver deals groups out in runs, so there a full launch has one for each tile. */
static void multiply_counted(const Engine *engine, const LeftOperand *left, Index depth, View C)
{
    Lane *lane = engine->lane;
    const Room *room = lane_room(lane);
    const Index units = lane_info(lane)->compute_units;
    const Index tiles =
        ceil_div(C.rows, CPU_TILE_ROWS) * ceil_div(C.columns * type_parts(C.type), CPU_TILE_COLUMNS);
    const Index full = lane_family(lane) == FAMILY_CPU ? tiles : units;
    const bool is_cpu = lane_family(lane) == FAMILY_CPU; /* only its kernel takes the last argument */
    Buffer *stop = is_cpu ? device_stop_flag(lane_device(lane)) : NULL;
    for (int is_yielding = room->yields && room->units > 0 && full >= units; is_yielding >= 0;
         is_yielding--) {
        const Argument arguments[] = {BUFFER(engine->left.buffer),
                                      BUFFER(engine->right.buffer),
                                      INDEX(depth),
                                      VIEW(C),
                                      ROW_MAP(left->map),
                                      INDEX(left->is_upper),
                                      BUFFER(engine->counter.buffer),
                                      BUFFER(room->signal.buffer),
                                      INDEX(is_yielding ? room->ticket : 0),
                                      BUFFER(stop)};
        lane_launch(lane, dense_kernel("multiply_packed", C.type),
                    group_grid(lane, is_yielding ? units - room->units : full, 1), arguments,
                    COUNT_OF(arguments) - !is_cpu);
    }
}

/* Under a second's work on the slowest GPUs, whose compute units are smaller if they are integrated; on an
 * H100, 25 ms. */
Index tiles_per_launch(const Lane *lane, Index tile_operations)
{
    const Index for_each_unit = (Index)1 << (lane_info(lane)->is_in_host_memory ? 30 : 32);
    return index_max(for_each_unit * lane_info(lane)->compute_units / tile_operations, 1);
}

static void multiply_by_tiles(const Engine *engine, const LeftOperand *left, Index depth, View C)
{
    Lane *lane = engine->lane;
    const Index down = ceil_div(C.rows, GPU_TILE),
                across = ceil_div(C.columns * type_parts(C.type), GPU_TILE);
    const Index most = ceil_div(tiles_per_launch(lane, 2 * depth * GPU_TILE * GPU_TILE), index_max(down, 1));
    for (Index first = 0; first < across; first += most)
        LAUNCH(lane, dense_kernel("multiply_packed", C.type),
               group_grid(lane, down, index_min(most, across - first)), BUFFER(engine->left.buffer),
               BUFFER(engine->right.buffer), INDEX(depth), VIEW(C), ROW_MAP(left->map), INDEX(left->is_upper),
               INDEX(first * GPU_TILE));
}

static void multiply(const Engine *engine, const LeftOperand *left, View B, View C)
{
    Lane *lane = engine->lane;
    const Packing packing = native_packing(lane, C.type);
    const Index columns = C.columns * type_parts(C.type);
    const Index depth = round_up(B.rows * type_parts(C.type), packing.depth_step);
    Buffer *a = engine->left.buffer, *b = engine->right.buffer;
    if (!left->is_packed)
        LAUNCH(lane, dense_kernel("pack_left", C.type), pack_grid(lane, C.rows, packing.left_slab, depth),
               VIEW(left->A), ROW_MAP(left->map), INDEX(C.rows), BUFFER(a), INDEX(depth));
    if (lane_family(lane) == FAMILY_CPU && lane_info(lane)->compute_units == 1) {
        LAUNCH(lane, dense_kernel("multiply_by_strips", C.type), group_grid(lane, 1, 1), BUFFER(a), BUFFER(b),
               INDEX(depth), VIEW(B), VIEW(C), ROW_MAP(left->map), INDEX(left->is_upper),
               BUFFER(device_stop_flag(lane_device(lane))));
        return;
    }
    LAUNCH(lane, dense_kernel("pack_right", C.type), pack_grid(lane, columns, packing.right_slab, depth),
           VIEW(B), BUFFER(b), INDEX(depth), BUFFER(engine->counter.buffer));

    if (lane_family(lane) == FAMILY_TENSOR || lane_family(lane) == FAMILY_CPU)
        multiply_counted(engine, left, depth, C);
    else
        multiply_by_tiles(engine, left, depth, C);
}

Packing native_packing(const Lane *lane, ScalarType type)
{
    const Index bytes = (Index)type_size(type_real(type));
    if (lane_family(lane) == FAMILY_TENSOR)
        return (Packing){TENSOR_TILE, TENSOR_TILE, TENSOR_DEPTH, sizeof(double), 0, multiply};
    if (lane_family(lane) == FAMILY_CPU)
        return (Packing){CPU_ROWS, cpu_slab(lane, type), 1, bytes, 0, multiply};
    return (Packing){GPU_TILE, GPU_TILE, GPU_DEPTH, bytes, 0, multiply};
}

/* Packing pays once each entry is used often, and there are tiles for most of the device. The tensor
 * family's ring also needs that depth, or its groups would never end. */
static bool is_worth_packing(const Lane *lane, Index rows, Index columns, Index depth)
{
    const Index units = lane_info(lane)->compute_units;
    if (lane_family(lane) == FAMILY_TENSOR)
        return depth > 128 && index_min(rows, columns) > 128 &&
               ceil_div(rows, TENSOR_TILE) * ceil_div(columns, TENSOR_TILE) >= units;
    return lane_family(lane) == FAMILY_CPU ||
           (rows > GPU_TILE / 2 && ceil_div(rows, GPU_TILE) * ceil_div(columns, GPU_TILE) >= units / 2);
}

bool native_multiply_small(Lane *lane, const LeftOperand *left, View B, View C)
{
    const Index columns = C.columns * type_parts(C.type);
    if (is_worth_packing(lane, C.rows, columns, B.rows * type_parts(C.type)))
        return false;
    const Grid grid =
        lane_family(lane) == FAMILY_TENSOR
            ? (Grid){{ceil_div(columns, TENSOR_SMALL_TILE), ceil_div(C.rows, TENSOR_SMALL_TILE)}, 128}
            : (Grid){{ceil_div(columns, GPU_SMALL_THREADS), ceil_div(C.rows, GPU_SMALL_ROWS)},
                     GPU_SMALL_THREADS};
    LAUNCH(lane, dense_kernel("multiply_in_place", C.type), grid, VIEW(left->A), VIEW(B), VIEW(C),
           ROW_MAP(left->map), INDEX(left->is_upper));
    return true;
}
