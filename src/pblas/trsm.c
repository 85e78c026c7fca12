/*   X1 = T11^-1 B1      B2 -= T21 X1
 *
 * An upper triangle takes the same steps backwards. */
#include "pblas/triangular.h"

#include "local/entrywise/entries.h"
#include "local/panel/triangle.h"
#include "pblas/sweep.h"
#include "pblas/trsv.h"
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
    T.matrix = matrix_conjugated(T.matrix);
    return T;
}

typedef struct {
    Sweep sweep;
    Triangular T;
    Matrix B;
    int B_part;
    bool copies_T; /* its panels come before those of X in the slot */
    Engine deep, inner;
    LeftOperand T21; /* of the group that is being applied */
} Substitution;

static Range columns_from(const Substitution *s, Index first)
{
    return range(s->B_part == PART_ALL ? 0 : first, s->B.columns);
}

/* In the columns that its group has. */
static View X1_of(const Substitution *s, const Panel *panels)
{
    const Range columns = columns_from(s, panels->group.begin);
    if (s->B.layout.ranks == 1)
        return matrix_sub(s->B, panels->indices, columns);
    const Index depth = range_size(panels->group), T_entries = s->copies_T ? depth * s->B.rows : 0;
    return view_rows(view_reshaped(panels->slot, T_entries, depth, range_size(columns)),
                     panel_in_group(panels, panels->indices));
}

static View T21_transposed_in_slot(const Substitution *s, const Panel *panels)
{
    return view_sub(view_reshaped(panels->slot, 0, range_size(panels->group), s->B.rows),
                    panel_in_group(panels, panels->indices), sweep_indices_after(&s->sweep, panels));
}

static void place(const Sweep *sweep, Panel *panel)
{
    const Substitution *s = (const Substitution *)sweep;
    if (sweep->layout.ranks > 1 && range_size(sweep_indices_after(sweep, panel)) > 0)
        panel->message = X1_of(s, panel);
    if (s->copies_T)
        panel->sequel = T21_transposed_in_slot(s, panel);
}

static void pack(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Substitution *s = (const Substitution *)sweep;
    if (!view_is_empty(panel->message))
        local_copy(queue, matrix_sub(s->B, panel->indices, columns_from(s, panel->group.begin)),
                   panel->message);
    if (!view_is_empty(panel->sequel))
        local_copy(queue, matrix_sub(s->T.matrix, sweep_indices_after(sweep, panel), panel->indices),
                   view_transposed(panel->sequel));
}

static void solve(Sweep *sweep, Queue *queue, const Panel *panel)
{
    const Substitution *s = (const Substitution *)sweep;
    const View B1 = matrix_sub(s->B, panel->indices, columns_from(s, panel->indices.begin));
    queue_phase(queue, PHASE_SOLVE);
    local_trsm(&s->inner, matrix_sub(s->T.matrix, panel->indices, panel->indices), s->T.part, B1);
    pack(sweep, queue, panel);
}

/* For this rank's share of these rows. */
static LeftOperand T21_for(const Substitution *s, const Panel *panels, Range rows)
{
    if (!s->T.matrix.is_distributed_by_columns)
        return left_operand(matrix_sub(s->T.matrix, rows, panels->indices));
    const Range after = sweep_indices_after(&s->sweep, panels);
    return (LeftOperand){s->copies_T ? view_transposed(T21_transposed_in_slot(s, panels))
                                     : matrix_sub(s->T.matrix, after, panels->indices),
                         row_map(s->B.layout, rows.begin, after.begin), false, false};
}

/* A slice of rows packs X1 again, and one of columns shares T21. */
static void update(Sweep *sweep, const Update *update)
{
    Substitution *s = (Substitution *)sweep;
    const Panel *panels = &update->panels;
    const bool is_upper =
        s->B_part == PART_UPPER && !sweep->runs_backward && s->T.matrix.is_distributed_by_columns;
    const Range all = columns_from(s, panels->group.begin),
                columns = columns_from(s, is_upper ? panels->indices.end : panels->indices.begin);
    const View X1 = view_columns(X1_of(s, panels), range(columns.begin - all.begin, range_size(all)));
    const bool cuts_rows = X1.columns < range_size(layout_local_range(sweep->layout, update->indices)) ||
                           view_is_column_major(s->B.local);
    const Range rows =
        cuts_rows ? update_share(update, sweep->layout, update->indices, WORK_EVEN) : update->indices;
    const View B2 = matrix_sub(s->B, rows, columns);
    const Engine *engine = update->is_deep ? &s->deep : &s->inner;
    LeftOperand fresh = T21_for(s, panels, rows);
    fresh.is_upper = is_upper;
    if (update->is_deep && (cuts_rows || update->slice == 0))
        s->T21 = fresh;

    queue_phase(engine->queue, PHASE_UPDATE);
    if (view_is_column_major(B2) && !s->T.matrix.is_distributed_by_columns)
        local_gemm(engine, fresh.A, X1, B2);
    else
        local_gemm_in_columns(engine, update->is_deep ? &s->T21 : &fresh, X1, B2,
                              cuts_rows
                                  ? range(0, X1.columns)
                                  : update_share(update, LAYOUT_WHOLE, range(0, X1.columns), WORK_EVEN));
}

static double operations(const Sweep *sweep, Index extent)
{
    return (double)((const Substitution *)sweep)->B.columns * (double)extent *
           (double)(2 * sweep->extent - extent);
}

static const Method substitution = {.name = "substitution",
                                    .place = place,
                                    .factor = solve,
                                    .recall = pack,
                                    .apply = update,
                                    .operations = operations};

static Substitution lay_out(Context *cx, Workspace *work, Triangular T, Matrix B, int B_part,
                            bool is_in_slabs)
{
    Substitution s = {sweep_over(cx, &substitution, B), T, B, .B_part = B_part};
    s.sweep.runs_backward = T.part & PART_ABOVE;
    sweep_form_groups(&s.sweep);
    const ScalarType type = matrix_type(B);
    const Index depth = sweep_depth(&s.sweep), inner = sweep_inner_depth(&s.sweep);
    const bool is_by_columns = T.matrix.is_distributed_by_columns;
    s.copies_T = is_by_columns && (B.layout.ranks > 1 || (is_in_slabs && s.sweep.group > 1));
    sweep_lay_out(&s.sweep, work, depth * ((s.copies_T ? B.rows : 0) + (B.layout.ranks > 1 ? B.columns : 0)));
    const bool is_flipped = view_is_column_major(B.local);
    const Index rows = is_flipped ? B.columns : B.local.rows, columns = is_flipped ? B.local.rows : B.columns;
    s.deep = context_is_wide(cx, type, B.rows, index_max(T.rhs, B.columns), depth)
                 ? context_engine(cx, work, cx->bulk, type, rows, columns, depth)
                 : engine_create(work, cx->bulk, type, rows, columns, depth);
    s.inner = inner > 0 ? engine_beside(work, &s.deep, type, inner, inner) : s.deep;
    return s;
}

double pblas_trsm_bytes(Context *cx, Matrix B)
{
    Workspace work = WORKSPACE_MEASURED;
    lay_out(cx, &work, triangular_of(matrix_transposed(B), PART_LOWER), B, PART_ALL, true);
    return work.bytes;
}

static Status sweep_by_slabs_of(Sweep *sweep, Triangular *T)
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
    if (index_max(T.rhs, B.columns) <= THIN_VECTORS)
        return pblas_trsv(cx, T, B);
    Workspace work = workspace_on(cx->device);
    Substitution s = lay_out(cx, &work, T, B, B_part, T.matrix.slabs != NULL);
    const Status status = T.matrix.slabs ? sweep_by_slabs_of(&s.sweep, &s.T) : sweep_run(&s.sweep);
    workspace_release(&work);
    return status;
}
