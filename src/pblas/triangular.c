/*   a solve:  X1 = T11^-1 B1      B2 -= T21 X1            a product:  C -= A1 B1
 *
 * Either way a block of rows on the right meets a block of columns on the left. The first is the message. The
 * second is every rank's own where the left matrix is distributed by rows, and travels too where it is not.
 */
#include "pblas/triangular_steps.h"

#include "local/entrywise/entries.h"
#include "local/panel/triangle.h"
#include "local/reduction/thin.h"
#include "pblas/sweep.h"
#include "runtime/engines.h"

#include <math.h>

Triangular triangular_transposed(Triangular T)
{
    const int rhs = PART_ABOVE | PART_BELOW;
    return (Triangular){matrix_transposed(T.matrix), (T.part & rhs) == rhs ? T.part : T.part ^ rhs,
                        T.inverses, T.rhs};
}

Triangular triangular_conjugated(Triangular T)
{
    return (Triangular){matrix_conjugated(T.matrix), T.part, view_conjugated(T.inverses), T.rhs};
}

void triangular_invert_blocks(Context *cx, Workspace *work, Triangular *T)
{
    if (T->matrix.slabs)
        return;
    const Triangular by_rows = T->matrix.is_distributed_by_columns ? triangular_transposed(*T) : *T;
    const Matrix A = by_rows.matrix;
    const Index width = index_min(A.layout.block, A.rows);
    T->inverses = workspace_take(work, matrix_type(A), A.local.rows, width);
    Workspace packs = workspace_on(cx->device);
    const Engine engine = engine_create(&packs, cx->bulk, matrix_type(A), width, width, width);
    local_invert_diagonal_blocks(&engine, A.local, A.layout, by_rows.part, T->inverses);
    workspace_release(&packs);
}

static bool is_thin(Triangular T, Index columns)
{
    return index_max(T.rhs, columns) <= THIN_VECTORS;
}

void solve_diagonal_block(const Engine *engine, Triangular T, Range block, View B1, View spare)
{
    Queue *queue = engine->queue;
    queue_phase(queue, PHASE_SOLVE);
    if (view_is_empty(T.inverses)) {
        (is_thin(T, B1.columns) ? local_trsv : local_trsm)(engine, matrix_sub(T.matrix, block, block), T.part,
                                                           B1);
        return;
    }
    const View given = view_reshaped(spare, 0, B1.rows, B1.columns);
    const View inverse = view_sub(T.inverses, layout_local_range(T.matrix.layout, block), range(0, B1.rows));
    local_copy(queue, B1, given);
    local_apply(queue, inverse, MASK_ALL, T.matrix.is_distributed_by_columns ? FOR_COLUMNS : FOR_ROWS,
                view_transposed(given), view_transposed(B1));
}

typedef struct {
    Sweep sweep;
    Triangular left, right;
    Matrix C;
    bool masks_right;
    Engine engine;
    View spare;
} Update;

static Range columns_of(const Update *u, const Panel *panel)
{
    return range(u->right.part & PART_BELOW ? 0 : panel->indices.begin, u->C.columns);
}

/* The rows in which the panel's columns of the left matrix count, apart from a triangle's diagonal block. */
static Range rows_of(const Update *u, const Panel *panel)
{
    if (u->left.part == PART_ALL)
        return range(0, u->C.rows);
    return u->left.part & PART_BELOW ? range(panel->indices.end, u->C.rows) : range(0, panel->indices.begin);
}

static bool sends_left(const Update *u)
{
    return u->left.matrix.is_distributed_by_columns && u->sweep.layout.ranks > 1;
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    const Update *u = (const Update *)sweep;
    const Index rows = range_size(rows_of(u, panel));
    if (!u->masks_right && (sweep->layout.ranks == 1 || rows == 0))
        return 0;
    return range_size(panel->indices) * (range_size(columns_of(u, panel)) + (sends_left(u) ? rows : 0));
}

static View right_in_message(const Update *u, const Panel *panel)
{
    return view_reshaped(panel->message, 0, range_size(panel->indices), range_size(columns_of(u, panel)));
}

static View left_in_message(const Update *u, const Panel *panel)
{
    const View right = right_in_message(u, panel);
    return view_transposed(
        view_reshaped(panel->message, right.rows * right.columns, right.rows, range_size(rows_of(u, panel))));
}

static void send(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Update *u = (const Update *)sweep;
    const Range columns = columns_of(u, panel);
    const View rows = matrix_sub(u->right.matrix, panel->indices, columns), sent = right_in_message(u, panel);
    if (view_is_empty(panel->message))
        return;
    local_copy(queue, rows, sent);
    if (u->masks_right)
        local_copy_part(queue, sent, MASK_OF(u->right.part), sent);
    if (sends_left(u))
        local_copy(queue, matrix_sub(u->left.matrix, rows_of(u, panel), panel->indices),
                   left_in_message(u, panel));
}

static void subtract(Sweep *sweep, const Panel *panel, Range rows)
{
    const Update *u = (const Update *)sweep;
    const Range columns = columns_of(u, panel), reached = rows_of(u, panel);
    const bool is_own = sweep_owns(sweep, panel);
    const View C = matrix_sub(u->C, rows, columns);
    const View X = is_own && !u->masks_right ? matrix_sub(u->right.matrix, panel->indices, columns)
                                             : right_in_message(u, panel);
    queue_phase(u->engine.queue, PHASE_UPDATE);
    if (u->left.matrix.is_distributed_by_columns) {
        LeftOperand left = left_operand(is_own ? matrix_sub(u->left.matrix, reached, panel->indices)
                                               : left_in_message(u, panel));
        left.map = row_map(sweep->layout, rows.begin, reached.begin);
        local_gemm_with(&u->engine, &left, X, C);
    } else if (is_thin(u->left, u->C.columns)) { /* not worth packing for */
        local_subtract_applied(u->engine.queue, matrix_sub(u->left.matrix, rows, panel->indices), MASK_ALL,
                               FOR_ROWS, view_transposed(X), view_transposed(C));
    } else {
        local_gemm(&u->engine, matrix_sub(u->left.matrix, rows, panel->indices), X, C);
    }
}

static void solve(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Update *u = (const Update *)sweep;
    solve_diagonal_block(&u->engine, u->left, panel->indices,
                         matrix_sub(u->C, panel->indices, columns_of(u, panel)), u->spare);
    send(sweep, queue, panel);
}

static void multiply_diagonal_block(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Update *u = (const Update *)sweep;
    const Range block = panel->indices;
    const View A11 = view_reshaped(u->spare, 0, range_size(block), range_size(block));
    send(sweep, queue, panel);
    if (range_size(range_intersection(block, sweep->reached)) == 0)
        return;
    local_copy(queue, matrix_sub(u->left.matrix, block, block), A11);
    local_copy_part(queue, A11, MASK_OF(u->left.part), A11);
    local_gemm(&u->engine, A11, right_in_message(u, panel), matrix_sub(u->C, block, columns_of(u, panel)));
}

static double solve_operations(const Sweep *sweep, Index extent)
{
    return (double)((const Update *)sweep)->C.columns * (double)extent * (double)(2 * sweep->extent - extent);
}

static double product_operations(const Sweep *sweep, Index extent)
{
    return 2 * (double)((const Update *)sweep)->C.columns * (double)extent * (double)sweep->extent;
}

static const Method substitution = {.name = "substitution",
                                    .measure = measure,
                                    .factor = solve,
                                    .recall = send,
                                    .apply = subtract,
                                    .operations = solve_operations};

static const Method whole_product = {.name = "product",
                                     .measure = measure,
                                     .factor = send,
                                     .apply = subtract,
                                     .revisit = subtract,
                                     .operations = product_operations};

static const Method trapezoid_product = {.name = "product",
                                         .measure = measure,
                                         .factor = multiply_diagonal_block,
                                         .apply = subtract,
                                         .operations = product_operations};

static Update lay_out(Context *cx, Workspace *work, const Method *method, Triangular left, Triangular right,
                      Matrix C)
{
    Update u = {sweep_over(cx, method, C), left, right, C, .masks_right = method == &trapezoid_product};
    u.sweep.panel_extent = right.matrix.rows;
    u.sweep.runs_backward = !(left.part & PART_BELOW);
    const ScalarType type = matrix_type(C);
    const Index width = sweep_width(&u.sweep);
    const bool has_messages = C.layout.ranks > 1 || u.masks_right;
    sweep_lay_out(&u.sweep, work, has_messages ? width * (C.columns + (sends_left(&u) ? C.rows : 0)) : 0);
    const Index height =
        is_thin(left, C.columns) && !left.matrix.is_distributed_by_columns ? width : C.local.rows;
    const bool is_flipped = view_is_column_major(C.local);
    const Index rows = is_flipped ? C.columns : height, columns = is_flipped ? height : C.columns;
    /* The products serve checks and refinement, which stay native. */
    u.engine =
        method == &substitution && context_is_wide(cx, type, C.rows, index_max(left.rhs, C.columns), width)
            ? context_engine(cx, work, cx->bulk, type, rows, columns, width)
            : engine_create(work, cx->bulk, type, rows, columns, width);
    u.spare = workspace_take(work, type, width, u.masks_right ? width : THIN_VECTORS);
    return u;
}

double triangular_bytes(Context *cx, Matrix B)
{
    Workspace work = WORKSPACE_MEASURED;
    const Matrix C = matrix_by_rows(B);
    lay_out(cx, &work, &trapezoid_product, triangular_of(matrix_transposed(C), PART_LOWER),
            triangular_of(C, PART_UPPER), C);
    Workspace solving = WORKSPACE_MEASURED;
    lay_out(cx, &solving, &substitution, triangular_of(matrix_transposed(C), PART_LOWER),
            triangular_of(C, PART_ALL), C);
    return fmax(work.bytes, solving.bytes);
}

Status sweep_by_slabs_of(Sweep *sweep, Triangular *T)
{
    SlabIterator iterator = slab_iterator(sweep->cx, T->matrix);
    iterator.part = (T->part & PART_ALL) | PART_DIAGONAL;
    iterator.runs_backward = sweep->runs_backward;
    iterator.task = sweep->method->name;
    iterator.all_operations = sweep->method->operations ? sweep->method->operations(sweep, sweep->extent) *
                                                              type_operations(sweep->type)
                                                        : 1;
    while (slab_next(&iterator)) {
        T->matrix = iterator.slab.matrix;
        (T->matrix.is_distributed_by_columns ? sweep_panels_of : sweep_slab)(sweep, iterator.slab.indices);
    }
    return agree(sweep->cx);
}

static Status run(Context *cx, const Method *method, Triangular left, Triangular right, Matrix C)
{
    Workspace work = workspace_on(cx->device);
    Update u = lay_out(cx, &work, method, left, right, C);
    const Status status = left.matrix.slabs ? sweep_by_slabs_of(&u.sweep, &u.left) : sweep_run(&u.sweep);
    workspace_release(&work);
    return status;
}

Status pblas_trsm(Context *cx, Triangular T, Matrix B, int B_part)
{
    if (T.matrix.is_distributed_by_columns && is_thin(T, B.columns))
        return solve_by_fan_in(cx, T, B);
    return run(cx, &substitution, T, triangular_of(B, B_part), B);
}

Status subtract_product(Context *cx, Triangular A, Triangular B, Matrix C)
{
    const Method *method = A.part == PART_ALL ? &whole_product : &trapezoid_product;
    if (C.is_distributed_by_columns)
        return run(cx, method, triangular_transposed(B), triangular_transposed(A), matrix_transposed(C));
    return run(cx, method, A, B, C);
}

Status subtract_product_from_slab(Context *cx, Triangular A, Triangular B, Slab C)
{
    const Triangular left = triangular_transposed(B), right = triangular_transposed(A);
    Workspace work = workspace_on(cx->device);
    Update u = lay_out(cx, &work, &trapezoid_product, left, right, matrix_transposed(C.matrix));
    SlabIterator outer = slab_iterator(cx, left.matrix);
    outer.rows = C.indices;
    outer.share = 0.5;
    while (slab_next(&outer)) {
        u.left.matrix = outer.slab.matrix;
        u.sweep.reached = outer.slab.indices;
        SlabIterator inner = slab_iterator(cx, right.matrix);
        inner.rows.end = index_min(inner.rows.end, outer.slab.indices.end);
        while (slab_next(&inner)) {
            u.right.matrix = inner.slab.matrix;
            sweep_panels_of(&u.sweep, inner.slab.indices);
        }
    }
    workspace_release(&work);
    return agree(cx);
}
