/* Every family has one real kernel. A complex product is the real one of [re im] rows with
 * [re im; -im re] blocks, which the packing forms. */
#include "local/product.h"

#include "local/launch.h"

/* In real entries. */
typedef struct {
    Index left_slab, right_slab, depth_step, tile_rows, tile_columns;
    ScalarType packed;
} Tiling;

static Tiling tiling_for(const Lane *lane, ScalarType type)
{
    const DeviceInfo *info = lane_info(lane);
    const ScalarType real = type_real(type);
    if (info->family == FAMILY_TENSOR)
        return (Tiling){TENSOR_TILE, TENSOR_TILE, TENSOR_DEPTH, TENSOR_TILE, TENSOR_TILE, TYPE_FLOAT64};
    if (info->family == FAMILY_GPU)
        return (Tiling){GPU_TILE, GPU_TILE, GPU_DEPTH, GPU_TILE, GPU_TILE, real};
    const Index width = (Index)CPU_VECTORS(info->vector_bytes) * info->vector_bytes / (Index)type_size(real);
    return (Tiling){CPU_ROWS, width, 1, CPU_TILE_ROWS, CPU_TILE_COLUMNS, real};
}

/* A group packs a slab on a CPU; on a GPU, GROUP_THREADS entries or, for the tensor cores, pairs. */
static Grid pack_grid(const Lane *lane, View packed, Index slab)
{
    if (lane_family(lane) == FAMILY_CPU)
        return group_grid(lane, ceil_div(packed.rows / slab, CPU_PACK_SLABS), 1);
    if (lane_family(lane) == FAMILY_TENSOR)
        return group_grid(lane, packed.rows / TENSOR_SLAB, packed.columns / TENSOR_DEPTH);
    return group_grid(lane, packed.rows / slab, packed.columns / GPU_DEPTH);
}

/* Packing pays once each entry is used often, and there are tiles for most of the device. */
static bool is_small(const Lane *lane, Index rows, Index columns, Index depth)
{
    const Index tiles = ceil_div(rows, TENSOR_TILE) * ceil_div(columns, TENSOR_TILE);
    return lane_family(lane) == FAMILY_TENSOR &&
           (depth <= 128 || index_min(rows, columns) <= 128 || tiles < lane_info(lane)->compute_units);
}

/* Resident groups, one to a multiprocessor, take tiles from a counter. A lane that yields starts with
 * fewer, which stop at the fast lane's signal; a second, full launch takes the tiles that are left. */
static void multiply_tensor(Lane *lane, const LeftOperand *left, View a, View b, View C, View counter)
{
    const Room *room = lane_room(lane);
    const Index units = lane_info(lane)->compute_units;
    for (int is_yielding = room->yields && room->units > 0; is_yielding >= 0; is_yielding--)
        LAUNCH(lane, dense_kernel("multiply_packed", C.type),
               group_grid(lane, is_yielding ? units - room->units : units, 1), BUFFER(a.buffer),
               BUFFER(b.buffer), INDEX(a.columns), VIEW(C), ROW_MAP(left->map), INDEX(left->is_upper),
               BUFFER(counter.buffer), BUFFER(room->signal.buffer), INDEX(is_yielding ? room->ticket : 0));
}

void local_gemm_with(Lane *lane, LeftOperand *left, View B, View C)
{
    if (view_is_empty(C) || B.rows == 0)
        return;
    const Index columns = C.columns * type_parts(C.type), depth = B.rows * type_parts(C.type);
    if (is_small(lane, C.rows, columns, depth)) {
        const Grid grid = {{ceil_div(columns, TENSOR_SMALL_TILE), ceil_div(C.rows, TENSOR_SMALL_TILE)}, 128};
        LAUNCH(lane, dense_kernel("multiply_in_place", C.type), grid, VIEW(left->A), VIEW(B), VIEW(C),
               ROW_MAP(left->map), INDEX(left->is_upper));
        return;
    }

    const Tiling tiling = tiling_for(lane, C.type);
    const Index padded = round_up(depth, tiling.depth_step);
    const View a =
        lane_scratch(lane, left->scratch, tiling.packed, round_up(C.rows, tiling.left_slab), padded);
    const View b = lane_scratch(lane, "right", tiling.packed, round_up(columns, tiling.right_slab), padded);
    const View counter = lane_scratch(lane, "tile counter", TYPE_INDEX, 1, 1);
    if (!left->is_packed)
        LAUNCH(lane, dense_kernel("pack_left", C.type), pack_grid(lane, a, tiling.left_slab), VIEW(left->A),
               ROW_MAP(left->map), INDEX(C.rows), BUFFER(a.buffer), INDEX(padded));
    left->is_packed = true;
    LAUNCH(lane, dense_kernel("pack_right", C.type), pack_grid(lane, b, tiling.right_slab), VIEW(B),
           BUFFER(b.buffer), INDEX(padded), BUFFER(counter.buffer));

    if (lane_family(lane) == FAMILY_TENSOR)
        multiply_tensor(lane, left, a, b, C, counter);
    else
        LAUNCH(lane, dense_kernel("multiply_packed", C.type),
               group_grid(lane, ceil_div(C.rows, tiling.tile_rows), ceil_div(columns, tiling.tile_columns)),
               BUFFER(a.buffer), BUFFER(b.buffer), INDEX(padded), VIEW(C), ROW_MAP(left->map),
               INDEX(left->is_upper));
}

void local_gemm(Lane *lane, View A, View B, View C)
{
    LeftOperand left = {"left", A, MAP_IDENTITY, false, false};
    local_gemm_with(lane, &left, B, C);
}

void local_herk(Lane *lane, View U, View C, RowMap map)
{
    LeftOperand left = {"left", view_adjoint(U), map, true, false};
    local_gemm_with(lane, &left, U, C);
}

double local_product_bytes(const Lane *lane, ScalarType type, Index rows, Index columns, Index depth)
{
    const double parts = (double)type_parts(type);
    return ((double)rows + parts * (double)columns) * parts * (double)depth *
           (double)type_size(tiling_for(lane, type).packed);
}
