/*   X1 = T11^-1 B1      B2 -= T21 X1
 *
 * An upper triangle takes the same steps backwards. */
#include "pblas/trsm_steps.h"

#include "local/entrywise/entries.h"
#include "local/panel/triangle.h"
#include "local/reduction/thin.h"
#include "pblas/update.h"
#include "runtime/engines.h"

Triangular triangular_transposed(Triangular T)
{
    T.matrix = matrix_transposed(T.matrix);
    T.part ^= PART_ABOVE | PART_BELOW;
    return T;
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
    Triangular T;
    Matrix B;
    int B_part;
    Engine engine;
    View spare;
} Substitution;

static PanelPair T21_and_X1(const Sweep *sweep, const Panel *panel)
{
    const Substitution *s = (const Substitution *)sweep;
    const Range columns = range(s->B_part == PART_ALL ? 0 : panel->indices.begin, s->B.columns);
    const Submatrix T21 = submatrix(s->T.matrix, sweep_indices_after(sweep, panel), panel->indices);
    const Submatrix X1 = submatrix(s->B, panel->indices, columns);
    return (PanelPair){T21, X1, PART_ALL, panel->message};
}

static void solve(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Substitution *s = (const Substitution *)sweep;
    const PanelPair pair = T21_and_X1(sweep, panel);
    solve_diagonal_block(&s->engine, s->T, panel->indices, submatrix_view(pair.B1), s->spare);
    pair_pack(queue, pair);
}

static void update(Sweep *sweep, const Panel *panel, Range rows)
{
    const Substitution *s = (const Substitution *)sweep;
    const PanelPair pair = T21_and_X1(sweep, panel);
    const Submatrix B2 = submatrix(s->B, rows, pair.B1.columns);
    if (s->B_part == PART_UPPER && !sweep->runs_backward && s->T.matrix.is_distributed_by_columns)
        pblas_local_gemm_upper(&s->engine, pair, B2);
    else
        pblas_local_gemm(&s->engine, pair, B2, is_thin(s->T, s->B.columns));
}

static Index measure(const Sweep *sweep, const Panel *panel)
{
    return pair_entries(T21_and_X1(sweep, panel));
}

static void recall(Sweep *sweep, Queue *queue, const Panel *panel)
{
    pair_pack(queue, T21_and_X1(sweep, panel));
}

static double operations(const Sweep *sweep, Index extent)
{
    return (double)((const Substitution *)sweep)->B.columns * (double)extent *
           (double)(2 * sweep->extent - extent);
}

static const Method substitution = {.name = "substitution",
                                    .measure = measure,
                                    .factor = solve,
                                    .recall = recall,
                                    .apply = update,
                                    .operations = operations};

static Substitution lay_out(Context *cx, Workspace *work, Triangular T, Matrix B, int B_part)
{
    Substitution s = {sweep_over(cx, &substitution, B), T, B, .B_part = B_part};
    s.sweep.runs_backward = T.part & PART_ABOVE;
    const ScalarType type = matrix_type(B);
    const Index width = sweep_width(&s.sweep);
    const bool sends_T = T.matrix.is_distributed_by_columns;
    sweep_lay_out(&s.sweep, work, B.layout.ranks > 1 ? width * (B.columns + (sends_T ? B.rows : 0)) : 0);
    const Index height = is_thin(T, B.columns) && !sends_T ? width : B.local.rows;
    const bool is_flipped = view_is_column_major(B.local);
    const Index rows = is_flipped ? B.columns : height, columns = is_flipped ? height : B.columns;
    s.engine = context_is_wide(cx, type, B.rows, index_max(T.rhs, B.columns), width)
                   ? context_engine(cx, work, cx->bulk, type, rows, columns, width)
                   : engine_create(work, cx->bulk, type, rows, columns, width);
    s.spare = workspace_take(work, type, width, THIN_VECTORS);
    return s;
}

double pblas_trsm_bytes(Context *cx, Matrix B)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, triangular_of(matrix_transposed(B), PART_LOWER), B, PART_ALL);
    return work.bytes;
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

Status pblas_trsm(Context *cx, Triangular T, Matrix B, int B_part)
{
    if (T.matrix.is_distributed_by_columns && is_thin(T, B.columns))
        return solve_by_fan_in(cx, T, B);
    Workspace work = workspace_on(cx->device);
    Substitution s = lay_out(cx, &work, T, B, B_part);
    const Status status = T.matrix.slabs ? sweep_by_slabs_of(&s.sweep, &s.T) : sweep_run(&s.sweep);
    workspace_release(&work);
    return status;
}
