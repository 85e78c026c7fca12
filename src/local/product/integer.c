/* Products from exact 8-bit ones: kernels/integer/residues.h has the scheme. */
#include "local/product/packing.h"

#include "integer/geometry.h"
#include "local/launch.h"

static Index moduli(ScalarType type)
{
    return INTEGER_MODULI(type_is_double(type));
}

static Family integer_family(const Queue *queue)
{
    return queue_info(queue)->integer_family;
}

static Index tile_columns(const Queue *queue)
{
    return integer_family(queue) == FAMILY_TENSOR ? INTEGER_WGMMA_COLUMNS : INTEGER_SLAB;
}

/* On so many compute units. The plain kernel has none. */
static Index resident_groups(const Queue *queue, Index units, Index rows, Index real_columns)
{
    const Index each = integer_family(queue) == FAMILY_TENSOR ? 1
                       : integer_family(queue) == FAMILY_MMA  ? 2
                                                              : 0;
    return index_min(units * each,
                     ceil_div(rows, INTEGER_SLAB) * ceil_div(real_columns, tile_columns(queue)));
}

Index integer_stash_bytes(const Queue *queue, ScalarType type, Index rows, Index columns)
{
    const Index tiles_each = integer_family(queue) == FAMILY_TENSOR ? 2 : 1;
    return resident_groups(queue, queue_info(queue)->compute_units, rows, columns * type_parts(type)) *
           tiles_each * moduli(type) * INTEGER_SLAB * tile_columns(queue);
}

/* The tensor family runs on one chip, where the depths were timed and the side estimated. The mma family's
 * cards differ too much for that: see local/product/rates.h. */
Gain integer_gain(const Queue *queue, ScalarType type)
{
    if (integer_family(queue) == FAMILY_TENSOR)
        return (Gain){type_is_double(type) ? 1024 : 512, 8192};
    return integer_family(queue) == FAMILY_MMA ? queue_info(queue)->gains[type] : GAIN_NEVER;
}

/* Each doubling speeds the product by a tenth, and lengthens the panels, which only the tensor family hides.
 */
Index integer_lone_block(const Queue *queue, ScalarType type, Index order)
{
    const Index reals = order * type_parts(type);
    const Index deepest = integer_family(queue) == FAMILY_TENSOR ? 4096
                          : integer_family(queue) == FAMILY_MMA  ? 2048
                                                                 : 0;
    const Index depth = reals >= 49152 ? 4096 : reals >= 24576 ? 2048 : reals >= 16384 ? 1024 : 0;
    return index_min(depth, deepest) / type_parts(type);
}

/* A group's panels stay narrow, so it can be deeper: up to an eighth of the order. */
Index integer_block(const Queue *queue, ScalarType type, Index order)
{
    const Index lone = integer_lone_block(queue, type, order);
    const bool doubles =
        integer_family(queue) == FAMILY_TENSOR && lone * type_parts(type) < 4096 && 16 * lone <= order;
    return doubles ? 2 * lone : lone;
}

static Index padded_depth(View B)
{
    return round_up(B.rows * type_parts(B.type), INTEGER_DEPTH);
}

static void pack(const Engine *engine, View band, RowMap map, Index count, bool is_right, Index depth)
{
    LAUNCH(engine->queue, ((Kernel){"integer", "pack_residues", band.type}),
           group_grid(engine->queue, ceil_div(count, INTEGER_PACK_VECTORS), 1), VIEW(band), ROW_MAP(map),
           INDEX(count), INDEX(is_right), BUFFER(is_right ? engine->right.buffer : engine->left.buffer),
           INDEX(depth), BUFFER(engine->counter.buffer));
}

static Grid product_grid(const Engine *engine, Index units, View C)
{
    const Queue *queue = engine->queue;
    const Index columns = C.columns * type_parts(C.type);
    const Index resident = resident_groups(queue, units, C.rows, columns);
    if (resident == 0)
        return group_grid(queue, ceil_div(C.rows, INTEGER_PLAIN_ROWS), ceil_div(columns, INTEGER_SLAB));
    const Index stashes = (Index)view_bytes(engine->stash) / integer_stash_bytes(queue, C.type, 1, 1);
    return (Grid){{index_min(resident, stashes), 1},
                  integer_family(queue) == FAMILY_TENSOR ? INTEGER_WGMMA_THREADS : INTEGER_MMA_THREADS};
}

/* Packed vectors, from that slab on. */
typedef struct {
    Buffer *buffer;
    Index slab;
} Packed;

/* A queue that yields launches twice, as it does for a native product. */
static void launch_product(const Engine *engine, const LeftOperand *left, Packed a, Packed b, Index depth,
                           View C)
{
    Queue *queue = engine->queue;
    const Reservation *reservation = queue_reservation(queue);
    const Index units = queue_info(queue)->compute_units;
    for (int is_yielding = reservation->yields && reservation->units > 0; is_yielding >= 0; is_yielding--) {
        const Grid grid = product_grid(engine, is_yielding ? units - reservation->units : units, C);
        /* The plain kernel takes no tiles from the counter, so it cannot stop halfway. */
        if (!is_yielding || engine->stash.columns > 0)
            LAUNCH(queue, ((Kernel){"integer", "multiply_residues", C.type}), grid, BUFFER(a.buffer),
                   INDEX(a.slab), BUFFER(b.buffer), INDEX(b.slab), INDEX(depth),
                   INDEX(index_min(engine->zero_rows * type_parts(C.type), depth - 1)), VIEW(C),
                   ROW_MAP(left->map), INDEX(left->is_upper), BUFFER(engine->stash.buffer),
                   BUFFER(engine->counter.buffer), BUFFER(reservation->signal.buffer),
                   INDEX(is_yielding ? reservation->ticket : 0));
    }
}

static void restart_count(const Engine *engine, ScalarType type)
{
    LAUNCH(engine->queue, ((Kernel){"integer", "restart_count", type}), ((Grid){{1, 1}, 1}),
           BUFFER(engine->counter.buffer));
}

/* The slabs of C's columns that one launch takes. Beside sparing a watchdog, an H100 forms a large product up
 * to a tenth faster in several launches, presumably because its groups start each in step, and so find each
 * other's operands in the cache. */
static Index slabs_per_launch(const Queue *queue, Index depth, View C)
{
    enum { LAUNCH_SIDE = 8192 };
    if (integer_family(queue) == FAMILY_CPU)
        return ceil_div(C.columns * type_parts(C.type), INTEGER_SLAB);
    if (integer_family(queue) != FAMILY_GPU)
        return LAUNCH_SIDE / INTEGER_SLAB * index_max(LAUNCH_SIDE / C.rows, 1);
    return tiles_per_launch(queue, 2 * moduli(C.type) * depth * C.rows * INTEGER_SLAB);
}

static void multiply_residues(const Engine *engine, const LeftOperand *left, Packed a, Packed b, Index depth,
                              View C)
{
    const Index parts = type_parts(C.type);
    const Index width = slabs_per_launch(engine->queue, depth, C) * INTEGER_SLAB / parts;
    LeftOperand shifted = *left;
    for (Index first = 0; first < C.columns; first += width) {
        if (first > 0)
            restart_count(engine, C.type);
        launch_product(engine, &shifted, a, b, depth,
                       view_columns(C, range(first, index_min(first + width, C.columns))));
        shifted.map.origin += width;
        b.slab += width * parts / INTEGER_SLAB;
    }
}

static void multiply(const Engine *engine, const LeftOperand *left, View B, View C)
{
    const Index depth = padded_depth(B);
    if (!left->is_packed)
        pack(engine, left->A, left->map, C.rows, false, depth);
    pack(engine, view_transposed(B), MAP_IDENTITY, C.columns * type_parts(C.type), true, depth);
    multiply_residues(engine, left, (Packed){engine->left.buffer, 0}, (Packed){engine->right.buffer, 0},
                      depth, C);
}

void integer_herk(const Engine *engine, const SharedOperand *shared, Index first, View C, RowMap map)
{
    const View U = shared->U;
    const Index depth = padded_depth(U), parts = type_parts(U.type);
    const LeftOperand left = {view_adjoint(view_columns(U, range(first, U.columns))), map, true, false};
    const Packed right = {engine->right.buffer, first * parts / INTEGER_SLAB};
    /* One rank's real rows are the very vectors that are packed on the right. */
    const bool is_symmetric = parts == 1 && map.layout.ranks == 1 && map.first == map.origin;
    if (!shared->is_packed)
        pack(engine, view_transposed(U), MAP_IDENTITY, U.columns * parts, true, depth);
    if (!is_symmetric)
        pack(engine, left.A, map, C.rows, false, depth);
    else if (shared->is_packed)
        restart_count(engine, U.type);
    multiply_residues(engine, &left, is_symmetric ? right : (Packed){engine->left.buffer, 0}, right, depth,
                      C);
}

Packing integer_packing(const Queue *queue, ScalarType type)
{
    return (Packing){INTEGER_SLAB, tile_columns(queue), INTEGER_DEPTH,
                     moduli(type), sizeof(int32_t),     multiply};
}
