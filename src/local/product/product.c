/* Every family has one real kernel for each arithmetic. A complex product is the real one of [re im] rows
 * with [re im; -im re] blocks, which the packing forms. Here a product is cut to fit its engine's buffers. */
#include "local/product/product.h"

#include "integer/geometry.h"
#include "local/entrywise/entries.h"
#include "local/launch.h"
#include "local/product/packing.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

const char *arithmetic_name(Arithmetic arithmetic)
{
    static const char *const names[] = {"auto", "native", "integer"};
    return names[arithmetic];
}

/* For tests of the other rules of `auto`, where no device gains by integers. */
static bool prefers_integer(void)
{
    const char *setting = getenv("ECHELON_PREFER_INTEGER");
    return setting && strcmp(setting, "1") == 0;
}

/* The least inner dimension of an integer product, in an engine for that depth. */
static Index integer_depth(const Queue *queue, Arithmetic arithmetic, ScalarType type, Index depth)
{
    if (arithmetic == ARITHMETIC_NATIVE)
        return INT64_MAX;
    const Index gainful = integer_gain(queue, type).depth / type_parts(type);
    return arithmetic == ARITHMETIC_INTEGER || prefers_integer() ? index_min(gainful, depth) : gainful;
}

bool integer_is_faster(const Queue *queue, ScalarType type, Index rows, Index columns, Index depth)
{
    if (prefers_integer())
        return true;
    const Gain gain = integer_gain(queue, type);
    return depth * type_parts(type) >= gain.depth && index_min(rows, columns) * type_parts(type) >= gain.side;
}

static Index integer_depth_limit(ScalarType type)
{
    return INTEGER_DEPTH_LIMIT / type_parts(type);
}

/* Of one packed row of A, or column of B. */
static Index vector_bytes(Packing packing, ScalarType type, Index depth)
{
    return round_up(depth * type_parts(type), packing.depth_step) * packing.entry_bytes +
           packing.header_bytes;
}

static Index packed_bytes(Packing packing, ScalarType type, bool is_right, Index extent, Index depth)
{
    return round_up(index_max(extent, 1), is_right ? packing.right_slab : packing.left_slab) *
           vector_bytes(packing, type, depth);
}

static View take_bytes(Workspace *work, Index bytes)
{
    return workspace_take(work, TYPE_INDEX, 1, ceil_div(bytes, sizeof(Index)));
}

/* A buffer for so many real vectors, in whichever arithmetic a depth up to `depth` takes, and natively. */
static View take_vectors(Workspace *work, const Engine *engine, ScalarType type, bool is_right, Index extent,
                         Index depth)
{
    const Index native = packed_bytes(native_packing(engine->queue, type), type, is_right, extent, depth);
    const Index integer = packed_bytes(integer_packing(engine->queue, type), type, is_right, extent,
                                       index_min(depth, integer_depth_limit(type)));
    return take_bytes(work, depth >= engine->integer_depth ? index_max(native, integer) : native);
}

Engine engine_create_in(Workspace *work, Queue *queue, Arithmetic arithmetic, ScalarType type, Index rows,
                        Index columns, Index depth)
{
    Engine engine = {.queue = queue, .integer_depth = integer_depth(queue, arithmetic, type, depth)};
    engine.right = take_vectors(work, &engine, type, true, columns * type_parts(type), depth);
    engine.counter = workspace_take(work, TYPE_INDEX, 1, 1);
    if (depth >= engine.integer_depth)
        engine.stash =
            take_bytes(work, integer_stash_bytes(queue, type, index_max(rows, 1), index_max(columns, 1)));
    return engine_beside(work, &engine, type, rows, depth);
}

Engine engine_create(Workspace *work, Queue *queue, ScalarType type, Index rows, Index columns, Index depth)
{
    return engine_create_in(work, queue, ARITHMETIC_NATIVE, type, rows, columns, depth);
}

Engine engine_beside(Workspace *work, const Engine *engine, ScalarType type, Index rows, Index depth)
{
    Engine beside = *engine;
    beside.left = take_vectors(work, engine, type, false, rows, depth);
    return beside;
}

Engine engine_as_native(Engine engine)
{
    engine.integer_depth = INT64_MAX;
    return engine;
}

/* The vectors that a buffer holds, in whole slabs. */
static Index capacity(View workspace, Packing packing, ScalarType type, bool is_right, Index depth)
{
    const Index slabs = (Index)view_bytes(workspace) / packed_bytes(packing, type, is_right, 1, depth);
    assert(slabs > 0);
    return slabs * (is_right ? packing.right_slab : packing.left_slab);
}

/* For rows whose left operand fits its buffer. */
static void multiply_band(const Engine *engine, Packing packing, LeftOperand *left, View B, View C)
{
    const Index width = capacity(engine->right, packing, C.type, true, B.rows) / type_parts(C.type);
    const Index diagonal = layout_global_row(left->map.layout, left->map.first) - left->map.origin;
    for (Index first = left->is_upper ? index_max(diagonal, 0) : 0; first < C.columns; first += width) {
        const Range columns = range(first, index_min(first + width, C.columns));
        LeftOperand shifted = *left; /* takes the same rows of A, with the diagonal further left */
        shifted.map.origin += first;
        shifted.A.offset += first * left->A.row_stride;
        packing.multiply(engine, &shifted, view_columns(B, columns), view_columns(C, columns));
        left->is_packed = true;
    }
}

static void multiply_packed(const Engine *engine, Packing packing, LeftOperand *left, View B, View C)
{
    const Index height = capacity(engine->left, packing, C.type, false, B.rows);
    if (C.rows <= height) {
        multiply_band(engine, packing, left, B, C);
        return;
    }
    for (Index first = 0; first < C.rows; first += height) {
        LeftOperand band = *left;
        band.map.first += first;
        multiply_band(engine, packing, &band, B,
                      view_rows(C, range(first, index_min(first + height, C.rows))));
    }
}

static void multiply_integer(const Engine *engine, LeftOperand *left, View B, View C)
{
    const Packing packing = integer_packing(engine->queue, C.type);
    const Index limit = integer_depth_limit(C.type);
    if (B.rows <= limit) {
        multiply_packed(engine, packing, left, B, C);
        return;
    }
    Engine plain = *engine;
    plain.zero_rows = 0;
    for (Index first = 0; first < B.rows; first += limit) {
        const Range inner = range(first, index_min(first + limit, B.rows));
        LeftOperand part = *left;
        part.A = view_columns(left->A, inner);
        multiply_packed(&plain, packing, &part, view_rows(B, inner), C);
    }
}

void local_gemm_with(const Engine *engine, LeftOperand *left, View B, View C)
{
    if (view_is_empty(C) || B.rows == 0)
        return;
    if (B.rows >= engine->integer_depth)
        multiply_integer(engine, left, B, C);
    else if (native_packs(engine->queue, C, B.rows))
        multiply_packed(engine, native_packing(engine->queue, C.type), left, B, C);
    else
        native_multiply_small(engine->queue, left, B, C);
}

void local_gemm(const Engine *engine, View A, View B, View C)
{
    const bool is_flipped = view_is_column_major(C);
    LeftOperand left = left_operand(is_flipped ? view_transposed(B) : A);
    local_gemm_with(engine, &left, is_flipped ? view_transposed(A) : B, is_flipped ? view_transposed(C) : C);
}

/* A packed product has read a column before it writes there. For one that packs nothing, the packing buffer
 * holds a copy. */
void local_gemm_in_place(const Engine *engine, View A, View C)
{
    View copy = engine->right;
    copy.type = C.type;
    const Index width = (Index)(view_bytes(engine->right) / type_size(C.type)) / C.rows;
    const bool packs = C.rows >= engine->integer_depth || native_packs(engine->queue, C, C.rows);
    if (packs)
        local_gemm(engine, A, C, C);
    for (Index first = 0; first < C.columns && !packs; first += width) {
        const View piece = view_columns(C, range(first, index_min(first + width, C.columns)));
        copy = view_reshaped(copy, 0, piece.rows, piece.columns);
        local_copy(engine->queue, piece, copy);
        native_multiply_small(engine->queue, &(LeftOperand){A, MAP_IDENTITY, false, false}, copy, piece);
    }
}

void local_herk(const Engine *engine, View U, View C, RowMap map)
{
    LeftOperand left = {view_adjoint(U), map, true, false};
    local_gemm_with(engine, &left, U, C);
}

/* Whether U can stay packed, and be entered at that column. */
static bool is_shareable(const Engine *engine, View U, Index first, Index rows)
{
    if (U.rows < engine->integer_depth || U.rows > integer_depth_limit(U.type) ||
        first * type_parts(U.type) % INTEGER_SLAB != 0)
        return false;
    const Packing packing = integer_packing(engine->queue, U.type);
    return capacity(engine->left, packing, U.type, false, U.rows) >= rows &&
           capacity(engine->right, packing, U.type, true, U.rows) >=
               U.columns * type_parts(U.type) + INTEGER_SLAB;
}

void local_herk_with(const Engine *engine, SharedOperand *shared, Index first, View C, RowMap map)
{
    if (view_is_empty(C) || shared->U.rows == 0)
        return;
    const bool is_shared = is_shareable(engine, shared->U, first, C.rows);
    if (is_shared)
        integer_herk(engine, shared, first, C, map);
    else
        local_herk(engine, view_columns(shared->U, range(first, shared->U.columns)), C, map);
    shared->is_packed = is_shared;
}
