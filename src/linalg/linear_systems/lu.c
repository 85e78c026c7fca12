/*   P [A11; A21] = [L11; L21] U11      U12 = L11^-1 (P A)12      A22 = (P A)22 - L21 U12
 *
 * The echelon forms take the same steps, and skip the columns that have no pivot. */
#include "linalg/linear_systems/pivoting.h"

#include "local/entrywise/moves.h"
#include "local/panel/triangle.h"

/* Puts one row for each of the panel's columns where that column's pivot row now stands. */
static void put_pivot_rows(Queue *queue, PivotPanel panel, View rows, Submatrix A)
{
    local_move_rows(queue, rows.rows, rows_in_order(rows),
                    rows_listed(submatrix_view(A), panel_list(panel, PLAN_TARGET)));
}

static void factor(Sweep *sweep, Queue *queue, const Panel *panel)
{
    Pivoting *p = (Pivoting *)sweep;
    const Submatrix A11_A21 = submatrix(p->A, range(panel->pivots.begin, p->A.rows), panel->indices);

    const PivotPanel LU = pivoting_search(p, queue, panel);
    local_transpose_back(queue, LU.transposed, submatrix_view(A11_A21), MAP_IDENTITY);
    put_pivot_rows(queue, LU, panel_triangles(LU), A11_A21);
}

static void solve(Pivoting *p, const Panel *panel, Piece piece)
{
    const View L11 = panel_triangles(p->applied), U12 = piece.W;
    const Submatrix A12_A22 = submatrix(p->A, range(panel->pivots.begin, p->A.rows), piece.columns);

    local_trsm(&p->solve, L11, PART_UNIT_LOWER, U12);
    queue_phase(p->solve.queue, PHASE_SWAP);
    put_pivot_rows(p->solve.queue, p->applied, U12, A12_A22);
}

static void update(Pivoting *p, const Panel *panel, Piece piece)
{
    LeftOperand *L21 = &p->multipliers;
    const View U12 = piece.W;
    const Submatrix A22 = submatrix(p->A, range(panel->pivots.end, p->A.rows), piece.columns);

    local_gemm_with(&p->update, L21, U12, submatrix_view(A22));
}

/*   [L10; L20] = P [L10; L20]   */
static void permute_earlier_columns(Sweep *sweep, const Panel *panel, Range columns)
{
    Pivoting *p = (Pivoting *)sweep;
    Range rest = range_intersection(columns, range(0, panel->indices.begin));
    for (Piece piece; pivoting_next_piece(p, panel, &rest, &piece);) {
        const Submatrix L10_L20 = submatrix(p->A, range(panel->pivots.begin, p->A.rows), piece.columns);
        pivoting_take_rows(p, panel, piece);
        put_pivot_rows(sweep->cx->bulk, p->applied, piece.W, L10_L20);
    }
}

/* If no column is skipped. */
static double operations(const Sweep *sweep, Index extent)
{
    const Matrix A = ((const Pivoting *)sweep)->A;
    const double m = (double)A.rows, n = (double)A.columns, k = (double)index_min(extent, A.rows);
    return 2 * m * n * k - (m + n) * k * k + 2 * k * k * k / 3;
}

static const Elimination lu = {.method = {.name = "elimination",
                                          .measure = pivoting_measure,
                                          .factor = factor,
                                          .recall = pivoting_recall,
                                          .units = pivoting_units,
                                          .receive = pivoting_receive,
                                          .apply = pivoting_apply,
                                          .revisit = permute_earlier_columns,
                                          .operations = operations},
                               .solve = solve,
                               .update = update};

Status eliminate(Context *cx, Matrix A, double threshold, Pivots *pivots)
{
    return pivoting_run(cx, &lu, A, threshold, pivots);
}
