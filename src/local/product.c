/* Every family has one real kernel. A complex product is the real one of [re im] rows with
 * [re im; -im re] blocks, which the packing forms. */
#include "local/product.h"

#include "local/launch.h"

#include <assert.h>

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

/* The packed reals for that many rows of A, or columns of B. */
static Index left_size(Tiling tiling, ScalarType type, Index rows, Index depth)
{
    return round_up(rows, tiling.left_slab) * round_up(depth * type_parts(type), tiling.depth_step);
}

static Index right_size(Tiling tiling, ScalarType type, Index columns, Index depth)
{
    return round_up(columns * type_parts(type), tiling.right_slab) *
           round_up(depth * type_parts(type), tiling.depth_step);
}

Engine engine_create(Workspace *work, Lane *lane, ScalarType type, Index rows, Index columns, Index depth)
{
    const Tiling tiling = tiling_for(lane, type);
    Engine engine = {.lane = lane};
    engine.right =
        workspace_take(work, tiling.packed, 1, right_size(tiling, type, index_max(columns, 1), depth));
    engine.counter = workspace_take(work, TYPE_INDEX, 1, 1);
    return engine_beside(work, &engine, type, rows, depth);
}

Engine engine_beside(Workspace *work, const Engine *engine, ScalarType type, Index rows, Index depth)
{
    const Tiling tiling = tiling_for(engine->lane, type);
    Engine beside = *engine;
    beside.left = workspace_take(work, tiling.packed, 1, left_size(tiling, type, index_max(rows, 1), depth));
    return beside;
}

static void multiply_piece(const Engine *engine, LeftOperand *left, View B, View C)
{
    Lane *lane = engine->lane;
    const Tiling tiling = tiling_for(lane, C.type);
    const Index columns = C.columns * type_parts(C.type);
    const Index padded = round_up(B.rows * type_parts(C.type), tiling.depth_step);
    const View a = view_reshaped(engine->left, 0, round_up(C.rows, tiling.left_slab), padded);
    const View b = view_reshaped(engine->right, 0, round_up(columns, tiling.right_slab), padded);
    if (!left->is_packed)
        LAUNCH(lane, dense_kernel("pack_left", C.type), pack_grid(lane, a, tiling.left_slab), VIEW(left->A),
               ROW_MAP(left->map), INDEX(C.rows), BUFFER(a.buffer), INDEX(padded));
    left->is_packed = true;
    LAUNCH(lane, dense_kernel("pack_right", C.type), pack_grid(lane, b, tiling.right_slab), VIEW(B),
           BUFFER(b.buffer), INDEX(padded), BUFFER(engine->counter.buffer));

    if (lane_family(lane) == FAMILY_TENSOR)
        multiply_tensor(lane, left, a, b, C, engine->counter);
    else
        LAUNCH(lane, dense_kernel("multiply_packed", C.type),
               group_grid(lane, ceil_div(C.rows, tiling.tile_rows), ceil_div(columns, tiling.tile_columns)),
               BUFFER(a.buffer), BUFFER(b.buffer), INDEX(padded), VIEW(C), ROW_MAP(left->map),
               INDEX(left->is_upper));
}

/* For rows whose left operand fits its room. */
static void multiply_band(const Engine *engine, LeftOperand *left, View B, View C)
{
    const Tiling tiling = tiling_for(engine->lane, C.type);
    const Index slabs = engine->right.columns / right_size(tiling, C.type, 1, B.rows);
    const Index width = slabs * tiling.right_slab / type_parts(C.type);
    assert(width > 0);
    for (Index first = 0; first < C.columns; first += width) {
        const Range columns = range(first, index_min(first + width, C.columns));
        LeftOperand shifted = *left; /* takes the same rows of A, with the diagonal further left */
        shifted.map.origin += first;
        shifted.A.offset += first * left->A.row_stride;
        multiply_piece(engine, &shifted, view_columns(B, columns), view_columns(C, columns));
        left->is_packed = true;
    }
}

void local_gemm_with(const Engine *engine, LeftOperand *left, View B, View C)
{
    Lane *lane = engine->lane;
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
    const Index height = engine->left.columns / left_size(tiling, C.type, 1, B.rows) * tiling.left_slab;
    assert(height > 0);
    if (C.rows <= height) {
        multiply_band(engine, left, B, C);
        return;
    }
    for (Index first = 0; first < C.rows; first += height) {
        LeftOperand band = *left;
        band.map.first += first;
        multiply_band(engine, &band, B, view_rows(C, range(first, index_min(first + height, C.rows))));
    }
}

void local_gemm(const Engine *engine, View A, View B, View C)
{
    const bool is_flipped = view_is_column_major(C);
    LeftOperand left = left_operand(is_flipped ? view_transposed(B) : A);
    local_gemm_with(engine, &left, is_flipped ? view_transposed(A) : B, is_flipped ? view_transposed(C) : C);
}

void local_herk(const Engine *engine, View U, View C, RowMap map)
{
    LeftOperand left = {view_adjoint(U), map, true, false};
    local_gemm_with(engine, &left, U, C);
}

Engine engine_scratch(Lane *lane, bool is_kept, ScalarType type, Index rows, Index columns, Index depth)
{
    Workspace sizes = WORKSPACE_MEASURED;
    const Engine needed = engine_create(&sizes, lane, type, rows, columns, depth);
    return (Engine){
        lane, lane_scratch(lane, is_kept ? "kept left" : "left", needed.left.type, 1, needed.left.columns),
        lane_scratch(lane, "right", needed.right.type, 1, needed.right.columns),
        lane_scratch(lane, "tile counter", TYPE_INDEX, 1, 1)};
}
