/* Products in the device's own floating point. */
#include "local/product/packing.h"

#include "dense/geometry.h"
#include "device/stop.h"
#include "local/launch.h"

static Index cpu_slab(const Queue *queue, ScalarType type)
{
    const int bytes = queue_info(queue)->vector_bytes;
    return (Index)CPU_VECTORS(bytes) * bytes / (Index)type_size(type_real(type));
}

/* A group packs a slab on a CPU; on a GPU, GROUP_THREADS entries or, for the tensor cores, pairs. */
static Grid pack_grid(const Queue *queue, Index extent, Index slab, Index depth)
{
    const Index slabs = ceil_div(extent, slab);
    if (queue_family(queue) == FAMILY_CPU)
        return group_grid(queue, ceil_div(slabs, CPU_PACK_SLABS), 1);
    if (queue_family(queue) == FAMILY_TENSOR)
        return group_grid(queue, slabs * slab / TENSOR_SLAB, depth / TENSOR_DEPTH);
    return group_grid(queue, slabs, depth / GPU_DEPTH);
}

/* Resident groups, one to a compute unit, take tiles from a counter. A queue that yields starts with
 * fewer, which stop at the fast queue's signal; a second, full launch takes the tiles that are left.
 * A CPU's driver assigns groups to threads in runs, so there a full launch has one for each tile. */
static void multiply_counted(const Engine *engine, const LeftOperand *left, Index depth, View C)
{
    Queue *queue = engine->queue;
    const Reservation *reservation = queue_reservation(queue);
    const Index units = queue_info(queue)->compute_units;
    const Index tiles =
        ceil_div(C.rows, CPU_TILE_ROWS) * ceil_div(C.columns * type_parts(C.type), CPU_TILE_COLUMNS);
    const Index full = queue_family(queue) == FAMILY_CPU ? tiles : units;
    const bool is_cpu = queue_family(queue) == FAMILY_CPU; /* only its kernel takes the last argument */
    Buffer *stop = is_cpu ? device_stop_flag(queue_device(queue)) : NULL;
    for (int is_yielding = reservation->yields && reservation->units > 0 && full >= units; is_yielding >= 0;
         is_yielding--) {
        const Argument arguments[] = {BUFFER(engine->left.buffer),
                                      BUFFER(engine->right.buffer),
                                      INDEX(depth),
                                      VIEW(C),
                                      ROW_MAP(left->map),
                                      INDEX(left->is_upper),
                                      BUFFER(engine->counter.buffer),
                                      BUFFER(reservation->signal.buffer),
                                      INDEX(is_yielding ? reservation->ticket : 0),
                                      BUFFER(stop)};
        queue_launch(queue, dense_kernel("multiply_packed", C.type),
                     group_grid(queue, is_yielding ? units - reservation->units : full, 1), arguments,
                     COUNT_OF(arguments) - !is_cpu);
    }
}

/* Under a second's work on the slowest GPUs, whose compute units are smaller if they are integrated; on an
 * H100, 25 ms. */
Index tiles_per_launch(const Queue *queue, Index tile_operations)
{
    const Index for_each_unit = (Index)1 << (queue_info(queue)->is_in_host_memory ? 30 : 32);
    return index_max(for_each_unit * queue_info(queue)->compute_units / tile_operations, 1);
}

static void multiply_by_tiles(const Engine *engine, const LeftOperand *left, Index depth, View C)
{
    Queue *queue = engine->queue;
    const Index down = ceil_div(C.rows, GPU_TILE),
                across = ceil_div(C.columns * type_parts(C.type), GPU_TILE);
    const Index most = ceil_div(tiles_per_launch(queue, 2 * depth * GPU_TILE * GPU_TILE), index_max(down, 1));
    for (Index first = 0; first < across; first += most)
        LAUNCH(queue, dense_kernel("multiply_packed", C.type),
               group_grid(queue, down, index_min(most, across - first)), BUFFER(engine->left.buffer),
               BUFFER(engine->right.buffer), INDEX(depth), VIEW(C), ROW_MAP(left->map), INDEX(left->is_upper),
               INDEX(first * GPU_TILE));
}

static void multiply(const Engine *engine, const LeftOperand *left, View B, View C)
{
    Queue *queue = engine->queue;
    const Packing packing = native_packing(queue, C.type);
    const Index columns = C.columns * type_parts(C.type);
    const Index depth = round_up(B.rows * type_parts(C.type), packing.depth_step);
    Buffer *a = engine->left.buffer, *b = engine->right.buffer;
    const bool goes_by_strips = queue_family(queue) == FAMILY_CPU && queue_info(queue)->compute_units == 1;
    /* An upper triangle's first strip has too little work to hide the packing. */
    const bool packs_on_the_way = !left->is_packed && goes_by_strips && !left->is_upper;
    if (!left->is_packed && !packs_on_the_way)
        LAUNCH(queue, dense_kernel("pack_left", C.type), pack_grid(queue, C.rows, packing.left_slab, depth),
               VIEW(left->A), ROW_MAP(left->map), INDEX(C.rows), BUFFER(a), INDEX(depth));
    if (goes_by_strips) {
        LAUNCH(queue, dense_kernel("multiply_by_strips", C.type), group_grid(queue, 1, 1),
               VIEW(packs_on_the_way ? left->A : NO_VIEW), BUFFER(a), BUFFER(b), INDEX(depth), VIEW(B),
               VIEW(C), ROW_MAP(left->map), INDEX(left->is_upper),
               BUFFER(device_stop_flag(queue_device(queue))));
        return;
    }
    LAUNCH(queue, dense_kernel("pack_right", C.type), pack_grid(queue, columns, packing.right_slab, depth),
           VIEW(B), BUFFER(b), INDEX(depth), BUFFER(engine->counter.buffer));

    if (queue_family(queue) == FAMILY_TENSOR || queue_family(queue) == FAMILY_CPU)
        multiply_counted(engine, left, depth, C);
    else
        multiply_by_tiles(engine, left, depth, C);
}

Packing native_packing(const Queue *queue, ScalarType type)
{
    const Index bytes = (Index)type_size(type_real(type));
    if (queue_family(queue) == FAMILY_TENSOR)
        return (Packing){TENSOR_TILE, TENSOR_TILE, TENSOR_DEPTH, sizeof(double), 0, multiply};
    if (queue_family(queue) == FAMILY_CPU)
        return (Packing){CPU_ROWS, cpu_slab(queue, type), 1, bytes, 0, multiply};
    return (Packing){GPU_TILE, GPU_TILE, GPU_DEPTH, bytes, 0, multiply};
}

/* Packing pays once each entry is used often, and there are tiles for most of the device. The tensor
 * family's ring also needs that depth, or its groups would never end. */
bool native_packs(const Queue *queue, View C, Index inner)
{
    const Index rows = C.rows, columns = C.columns * type_parts(C.type), depth = inner * type_parts(C.type);
    const Index units = queue_info(queue)->compute_units;
    if (queue_family(queue) == FAMILY_TENSOR)
        return depth > 128 && index_min(rows, columns) > 128 &&
               ceil_div(rows, TENSOR_TILE) * ceil_div(columns, TENSOR_TILE) >= units;
    return queue_family(queue) == FAMILY_CPU ||
           (rows > GPU_TILE / 2 && ceil_div(rows, GPU_TILE) * ceil_div(columns, GPU_TILE) >= units / 2);
}

/* The tensor family passes real operands through local memory, unless the product is too shallow for that to
 * pay. Its kernels give the same bits. */
void native_multiply_small(Queue *queue, const LeftOperand *left, View B, View C)
{
    const Index columns = C.columns * type_parts(C.type);
    const char *name = "multiply_in_place";
    Grid grid = {{ceil_div(columns, GPU_SMALL_THREADS), ceil_div(C.rows, GPU_SMALL_ROWS)}, GPU_SMALL_THREADS};
    if (queue_family(queue) == FAMILY_TENSOR) {
        grid = (Grid){{ceil_div(columns, TENSOR_SMALL_TILE), ceil_div(C.rows, TENSOR_SMALL_TILE)}, 128};
        const bool is_staged = !type_is_complex(C.type) && B.rows > TENSOR_DEPTH;
        if (is_staged && 2 * grid.groups[0] * grid.groups[1] <= queue_info(queue)->compute_units) {
            name = "multiply_tiny";
            grid = (Grid){{ceil_div(columns, TENSOR_TINY_TILE), ceil_div(C.rows, TENSOR_TINY_TILE)}, 128};
        } else if (is_staged) {
            name = "multiply_small";
        }
    }
    LAUNCH(queue, dense_kernel(name, C.type), grid, VIEW(left->A), VIEW(B), VIEW(C), ROW_MAP(left->map),
           INDEX(left->is_upper));
}
