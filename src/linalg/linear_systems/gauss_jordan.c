/*   M = [A01 U11^-1; -U11^-1; L21]      W = L11^-1 (the pivot rows)      A = (A without those rows) - M W
 *
 * The panel's own columns start again from the identity's, and so become the inverse's. M and W come from
 * substitution, since multiplying by an inverted pivot block loses accuracy. */
#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/entries.h"
#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"
#include "matrix/permute.h"

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    Pivoting *p = (Pivoting *)sweep;
    const PivotPanel parts = pivoting_search(p, queue, panel);
    const View M11 = view_columns(parts.transposed, panel->pivots);
    local_fill(queue, M11, MASK_ALL, 0);
    local_fill(queue, M11, MASK_OF(PART_DIAGONAL), -1);
    local_trsm(&p->search.engine, view_transposed(panel_triangles(parts)), PART_LOWER,
               view_columns(parts.transposed, range(0, panel->pivots.end)));

    /* The ones stand in the pivot rows, which have yet to be exchanged. */
    const View A1 = matrix_sub(p->A, range(0, p->A.rows), panel->indices);
    local_fill(queue, A1, MASK_ALL, 0);
    local_move_rows(
        queue, A1.columns, rows_in_order(p->identity),
        rows_listed(view_rows(A1, range(panel->pivots.begin, A1.rows)), panel_list(parts, PLAN_SOURCE)));
}

static void solve(Pivoting *p, const Panel *panel, Piece piece)
{
    Queue *bulk = p->sweep.cx->bulk;
    pivoting_take_rows(p, panel, piece);
    queue_phase(bulk, PHASE_SOLVE);
    local_fill(bulk, view_rows(piece.A, panel->pivots), MASK_ALL, 0);
    local_trsm(&p->solve, panel_triangles(p->applied), PART_UNIT_LOWER, piece.W);
}

/* For the panel's own columns, where U11^-1 meets L11^-1. If both have dominant diagonals, an integer product
 * errs by their size in every entry. */
static void redo_pivot_block(Pivoting *p, const Panel *panel, Piece piece, Range columns)
{
    const View block = view_sub(piece.A, panel->pivots, columns);
    local_fill(p->sweep.cx->bulk, block, MASK_ALL, 0);
    local_gemm(&p->pivot_block, view_rows(p->multipliers.A, panel->pivots), view_columns(piece.W, columns),
               block);
}

static void apply(Sweep *sweep, const Panel *panel, Range columns)
{
    Pivoting *p = (Pivoting *)sweep;
    for (Range local = layout_local_range(sweep->layout, columns); range_size(local) > 0;) {
        const Index first = local.begin;
        const Piece piece = pivoting_next_solved(p, panel, &local, solve);
        queue_phase(sweep->cx->bulk, PHASE_UPDATE);
        local_gemm_with(&p->update, &p->multipliers, piece.W, piece.A);
        const Range own =
            range_intersection(layout_local_range(sweep->layout, panel->indices), range(first, local.begin));
        if (range_size(own) > 0 && piece.W.rows >= p->update.integer_depth)
            redo_pivot_block(p, panel, piece, range(own.begin - first, own.end - first));
    }
}

static double operations(const Sweep *sweep, Index extent)
{
    return 2 * (double)sweep->extent * (double)sweep->extent * (double)extent;
}

static const Method gauss_jordan = {.name = "inverse",
                                    .measure = pivoting_measure,
                                    .factor = factor,
                                    .units = pivoting_units,
                                    .receive = pivoting_receive,
                                    .apply = apply,
                                    .revisit = apply,
                                    .operations = operations};

/* The sweep inverts A[permutation], whose inverse has the wanted one's columns in that order. */
Status invert(Context *cx, Matrix A, Pivots *pivots)
{
    TRY(pivoting_run(cx, &gauss_jordan, A, NO_THRESHOLD, true, pivots));
    return matrix_unpermute_columns(cx, A, pivots->permutation);
}
