#include "local/panel/triangle.h"

#include "dense/geometry.h"
#include "local/entrywise/entries.h"
#include "local/launch.h"

static bool uses_tensor_cores(const Queue *queue, ScalarType type)
{
    return queue_family(queue) == FAMILY_TENSOR && !type_is_complex(type);
}

static Index leaf_order(const Queue *queue, ScalarType type)
{
    if (uses_tensor_cores(queue, type))
        return TENSOR_BAND;
    return queue_family(queue) == FAMILY_CPU ? CPU_TRIANGLE : GPU_TRIANGLE(type_size(type));
}

Index triangle_depth(const Queue *queue, ScalarType type, Index order)
{
    return index_min(order, split_point(order, leaf_order(queue, type)));
}

/* For each compute unit: so many rounds of narrow groups take as long as one of wide groups. */
enum { PORTABLE_NARROW_SHARE = 4 * GPU_NARROW_COLUMNS, TENSOR_NARROW_SHARE = 3 * NARROW_COLUMNS };

Index triangle_narrow_columns(const Queue *queue)
{
    return (Index)(queue_family(queue) == FAMILY_TENSOR ? TENSOR_NARROW_SHARE : PORTABLE_NARROW_SHARE) *
           queue_info(queue)->compute_units;
}

/* Beside an update, the fast queue has only its reservation. */
static Index units_at_hand(Queue *queue)
{
    const Reservation *reservation = queue_reservation(queue);
    return reservation->units > 0 && !reservation->yields ? reservation->units
                                                          : queue_info(queue)->compute_units;
}

static View rows_reversed(View view)
{
    view.offset += (view.rows - 1) * view.row_stride;
    view.row_stride = -view.row_stride;
    return view;
}

/* The two kernels give the same bits. The wide one needs T packed, for which the engine's buffer serves. */
static void substitute_on_tensor_cores(const Engine *engine, View T, Argument is_unit, View B)
{
    Queue *queue = engine->queue;
    const Index bands = ceil_div(T.rows, TENSOR_BAND);
    const View packed =
        view_dense(engine->right.buffer, B.type, SOLVE_STAGES(bands), (Index)SOLVE_STAGE * TENSOR_BAND);
    if (B.columns <= TENSOR_NARROW_SHARE * units_at_hand(queue) ||
        view_bytes(packed) > view_bytes(engine->right)) {
        LAUNCH(queue, dense_kernel("narrow_substitution", B.type),
               ((Grid){{ceil_div(B.columns, NARROW_COLUMNS), 1}, 32 * NARROW_WARPS}), VIEW(T), is_unit,
               VIEW(B));
        return;
    }
    LAUNCH(queue, dense_kernel("pack_triangle", B.type),
           ((Grid){{bands * TENSOR_BAND / 8, bands}, 4 * TENSOR_BAND}), VIEW(T), BUFFER(packed.buffer));
    LAUNCH(queue, dense_kernel("substitute", B.type),
           ((Grid){{ceil_div(B.columns, TENSOR_SOLVE_COLUMNS), 1}, 2 * TENSOR_SOLVE_COLUMNS}), VIEW(T),
           is_unit, VIEW(B), BUFFER(packed.buffer));
}

static void substitute(const Engine *engine, View T, int part, View B)
{
    Queue *queue = engine->queue;
    /* An upper triangle is a lower one read backwards. */
    if (part & PART_ABOVE) {
        T = view_transposed(rows_reversed(view_transposed(rows_reversed(T))));
        B = rows_reversed(B);
    }
    const Argument is_unit = INDEX((part & PART_UNIT) != 0);
    if (uses_tensor_cores(queue, B.type)) {
        substitute_on_tensor_cores(engine, T, is_unit, B);
        return;
    }
    const bool is_cpu = queue_family(queue) == FAMILY_CPU;
    if (!is_cpu && B.columns <= (Index)PORTABLE_NARROW_SHARE * queue_info(queue)->compute_units) {
        LAUNCH(queue, dense_kernel("narrow_substitution", B.type),
               ((Grid){{ceil_div(B.columns, GPU_NARROW_COLUMNS), 1}, GPU_SOLVE_THREADS}), VIEW(T), is_unit,
               VIEW(B));
        return;
    }
    const Grid grid = {{ceil_div(B.columns, is_cpu ? CPU_SOLVE_COLUMNS : GPU_SOLVE_THREADS), 1},
                       is_cpu ? 1 : GPU_SOLVE_THREADS};
    LAUNCH(queue, dense_kernel("substitute", B.type), grid, VIEW(T), is_unit, VIEW(B));
}

/* The real kernels of the tensor cores and of CPUs pass over several leaves, which beats the recursion up to
 * this order. */
static Index whole_order(const Queue *queue, View B)
{
    if (uses_tensor_cores(queue, B.type))
        return TENSOR_WHOLE_ORDER;
    return (queue_family(queue) == FAMILY_CPU && !type_is_complex(B.type) ? 8 : 1) *
           leaf_order(queue, B.type);
}

void local_trsm(const Engine *engine, View T, int part, View B)
{
    Queue *queue = engine->queue;
    if (view_is_empty(B))
        return;
    if (T.rows <= whole_order(queue, B)) {
        substitute(engine, T, part, B);
        return;
    }
    const Range head = range(0, split_point(T.rows, leaf_order(queue, B.type))),
                tail = range(head.end, T.rows);
    const Range first = part & PART_BELOW ? head : tail, second = part & PART_BELOW ? tail : head;
    local_trsm(engine, view_sub(T, first, first), part, view_rows(B, first));
    local_gemm(engine, view_sub(T, second, first), view_rows(B, first), view_rows(B, second));
    local_trsm(engine, view_sub(T, second, second), part, view_rows(B, second));
}

/* The engine's packing buffer holds the kernel's mail and counts. */
static void factor_tiles(const Engine *engine, View rows, Index block, Index first_row, View mark)
{
    Queue *queue = engine->queue;
    const Index down = ceil_div(rows.rows, CHOLESKY_TILE), across = ceil_div(rows.columns, CHOLESKY_TILE);
    const Index tiles = down * across - down * (down - 1) / 2;
    const Index words = index_min(round_up(rows.rows, 8), (across - 1) * CHOLESKY_TILE) * CHOLESKY_TILE;
    const View mail = view_dense(engine->right.buffer, rows.type, 1,
                                 words * (Index)(sizeof(uint64_t) / type_size(rows.type)) + 1 + across);
    assert(view_bytes(mail) <= view_bytes(engine->right));
    local_fill(queue, mail, MASK_ALL, 0);
    /* Two groups to a compute unit do more, but each takes longer, and the tiles wait for each other. */
    const bool is_crowded = tiles > 16 * units_at_hand(queue) || across > units_at_hand(queue);
    const Index groups = index_min(tiles, (is_crowded ? 2 : 1) * queue_info(queue)->compute_units);
    LAUNCH(queue, dense_kernel("factor_tiles", rows.type), ((Grid){{groups, 1}, CHOLESKY_THREADS}),
           VIEW(rows), INDEX(block), INDEX(first_row), BUFFER(mark.buffer), BUFFER(mail.buffer),
           INDEX(words));
}

void local_cholesky_rows(const Engine *engine, View rows, Index first_row, View mark)
{
    Queue *queue = engine->queue;
    const Index leaf = leaf_order(queue, rows.type);
    if (view_is_empty(rows))
        return;
    if (rows.rows <= whole_order(queue, rows) && uses_tensor_cores(queue, rows.type)) {
        factor_tiles(engine, rows, rows.rows, first_row, mark);
        return;
    }
    if (rows.rows <= whole_order(queue, rows)) {
        const View A11 = view_columns(rows, range(0, rows.rows));
        LAUNCH(queue, dense_kernel("factor_triangle", rows.type), group_grid(queue, 1, 1), VIEW(A11),
               INDEX(first_row), BUFFER(mark.buffer));
        local_trsm(engine, view_adjoint(A11), PART_LOWER, view_columns(rows, range(rows.rows, rows.columns)));
        return;
    }
    const Range head = range(0, split_point(rows.rows, leaf)), right = range(head.end, rows.columns);
    const View lower_rows = view_sub(rows, range(head.end, rows.rows), right);
    local_cholesky_rows(engine, view_rows(rows, head), first_row, mark);
    local_herk(engine, view_sub(rows, head, right), lower_rows, MAP_IDENTITY);
    local_cholesky_rows(engine, lower_rows, first_row + head.end, mark);
}

bool local_cholesky_at_once(const Engine *engine, View A, Index block, View mark)
{
    enum { LARGEST_ORDER = 8192 }; /* beyond it, the packed products of a sweep are quicker */
    const bool is_able = uses_tensor_cores(engine->queue, A.type) && A.rows <= LARGEST_ORDER &&
                         block <= whole_order(engine->queue, A) && block % CHOLESKY_TILE == 0 &&
                         block < engine->integer_depth;
    if (is_able)
        factor_tiles(engine, A, block, 0, mark);
    return is_able;
}

void local_subtract_rows(Queue *queue, View from, RowMap map, View to)
{
    LAUNCH(queue, dense_kernel("subtract_rows", to.type), item_grid(queue, to.rows, to.rows + 1, 1024),
           VIEW(from), ROW_MAP(map), VIEW(to));
}
