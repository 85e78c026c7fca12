/*   P [A11; A21] = [L11; L21] U11      U12 = L11^-1 A12      A22 -= L21 U12
 *
 * The echelon forms take the same steps, and skip the columns that have no pivot. */
#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"

/* Puts one row for each of the panel's columns where that column's pivot row now stands. */
static void place(Queue *queue, const Panel *panel, PivotPanel parts, View rows, View columns)
{
    local_move_rows(queue, rows.rows, rows_in_order(rows),
                    rows_listed(view_rows(columns, range(panel->pivots.begin, columns.rows)),
                                panel_list(parts, PLAN_TARGET)));
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    Pivoting *p = (Pivoting *)sweep;
    const PivotPanel parts = pivoting_search(p, queue, panel);
    local_transpose_back(queue, parts.transposed,
                         matrix_sub(p->A, range(panel->pivots.begin, p->A.rows), panel->indices),
                         MAP_IDENTITY);
    place(queue, panel, parts, panel_triangles(parts), matrix_sub(p->A, range(0, p->A.rows), panel->indices));
}

static void solve(Pivoting *p, const Panel *panel, Piece piece)
{
    Queue *bulk = p->sweep.cx->bulk;
    pivoting_take_rows(p, panel, piece);
    queue_phase(bulk, PHASE_SOLVE);
    local_trsm(&p->solve, panel_triangles(p->applied), PART_UNIT_LOWER, piece.W);
    queue_phase(bulk, PHASE_SWAP);
    place(bulk, panel, p->applied, piece.W, piece.A);
}

static void apply(Sweep *sweep, const Panel *panel, Range columns)
{
    Pivoting *p = (Pivoting *)sweep;
    Range local = layout_local_range(sweep->layout, columns);
    while (range_size(local) > 0 && range_size(panel->pivots) > 0) {
        const Piece piece = pivoting_next_solved(p, panel, &local, solve);
        const View U12 = piece.W, A22 = view_rows(piece.A, range(panel->pivots.end, piece.A.rows));
        queue_phase(sweep->cx->bulk, PHASE_UPDATE);
        local_gemm_with(&p->update, &p->multipliers, U12, A22);
    }
}

/* Earlier multipliers move with their rows. */
static void revisit(Sweep *sweep, const Panel *panel, Range columns)
{
    Pivoting *p = (Pivoting *)sweep;
    Range local =
        layout_local_range(sweep->layout, range_intersection(columns, range(0, panel->indices.begin)));
    while (range_size(local) > 0 && range_size(panel->pivots) > 0) {
        const Piece piece = pivoting_next_piece(p, panel, &local);
        pivoting_take_rows(p, panel, piece);
        place(sweep->cx->bulk, panel, p->applied, piece.W, piece.A);
    }
}

/* If no column is skipped. */
static double operations(const Sweep *sweep, Index extent)
{
    const Matrix A = ((const Pivoting *)sweep)->A;
    const double m = (double)A.rows, n = (double)A.columns, k = (double)index_min(extent, A.rows);
    return 2 * m * n * k - (m + n) * k * k + 2 * k * k * k / 3;
}

static const Method elimination = {.name = "elimination",
                                   .measure = pivoting_measure,
                                   .factor = factor,
                                   .recall = pivoting_recall,
                                   .units = pivoting_units,
                                   .receive = pivoting_receive,
                                   .apply = apply,
                                   .revisit = revisit,
                                   .operations = operations};

Status eliminate(Context *cx, Matrix A, double threshold, Pivots *pivots)
{
    return pivoting_run(cx, &elimination, A, threshold, false, pivots);
}
